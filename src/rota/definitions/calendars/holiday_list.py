"""What the readers of calendar files have in common: their result, and how far a list reaches."""

import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from rota.timing.calendars import BusinessDays

# A movable feast can fall this much earlier than in the year before.
_DRIFT = timedelta(days=45)


class Reading(NamedTuple):
    days: BusinessDays
    warnings: list[str]


def tidy(text: str) -> str:
    """Texts that look alike become equal, however their accents and spaces were saved."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def names_by_day(holidays: Iterable[tuple[date, str]]) -> dict[date, str]:
    names: dict[date, set[str]] = {}
    for day, name in holidays:
        names.setdefault(day, set()).add(tidy(name)[:200])
    return {day: "; ".join(sorted(filter(None, each))) for day, each in names.items()}


def closures_by_year(days: Iterable[date]) -> dict[int, list[date]]:
    """The last day of each unbroken run of days, under the year in which the run begins."""
    years: dict[int, list[date]] = {}
    ends: list[date] = []
    for day in sorted(set(days)):
        if ends and (day - ends[-1]).days == 1:
            ends[-1] = day
        else:
            ends = years.setdefault(day.year, [])
            ends.append(day)
    return years


def reach(days: Iterable[date]) -> date:
    """The last day for which a list of holidays can be taken to be whole.

    That is the end of its last year, unless the year before shows that it stops part of the way
    through, as a financial year does, or that it has no more than a stray date or two.
    """
    years = closures_by_year(days)
    year, ends = years.popitem()
    while years:
        earlier_year, earlier_ends = years.popitem()
        if earlier_year == year - 1:
            usual_end = earlier_ends[-1] - date(earlier_year, 1, 1)
            if usual_end - (ends[-1] - date(year, 1, 1)) > _DRIFT:
                return ends[-1]
        if 2 * len(ends) >= len(earlier_ends):
            break
        year, ends = earlier_year, earlier_ends
    return max(date(year, 12, 31), ends[-1])
