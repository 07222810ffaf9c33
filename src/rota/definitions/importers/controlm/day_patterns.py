"""A set of days as the patterns that a schedule's rules can say."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from rota.definitions.importers import days
from rota.definitions.importers.controlm.calendars import Calendar
from rota.definitions.importers.rules import (
    DAY_NAMES,
    clock_time,
    cron_rules,
    field,
    time_groups,
    weekday_field,
)
from rota.timing.words import ordinal

_WEEK = tuple(range(7))
_MONTH_DAYS = (*range(1, 32), *range(-1, -32, -1))
_TIMES_IN_A_RULE = 100


class ByDate(NamedTuple):
    """The days that are in all three."""

    months: tuple[int, ...]
    month_days: tuple[int, ...]  # -1 is the last; none stands for all
    weekdays: tuple[int, ...]

    def rules(self, minutes: Collection[int]) -> list[str]:
        months, numbers = field(self.months, 12), self.month_days
        if not numbers:
            return cron_rules(minutes, f"* {months} {weekday_field(self.weekdays)}")
        if self.weekdays == _WEEK and numbers[0] > 0:
            return cron_rules(minutes, f"{field(numbers, 31)} {months} *")
        if self.weekdays == _WEEK:
            ends = ("L" if number == -1 else f"L{number + 1}" for number in numbers)
            return [
                f"0 {rule}" for end in ends for rule in cron_rules(minutes, f"{end} {months} ?")
            ]
        parts = {
            "BYMONTH": self.months if len(self.months) < 12 else (),
            "BYMONTHDAY": numbers,
            "BYDAY": [DAY_NAMES[number][:2].upper() for number in self.weekdays],
        }
        return [
            _recurrence(parts | {"BYHOUR": hours, "BYMINUTE": within, "BYSECOND": [0]})
            for within, hours in time_groups(minutes)
        ]


def _recurrence(parts: dict[str, Collection[object]]) -> str:
    listed = (f"{key}={','.join(map(str, values))}" for key, values in parts.items() if values)
    return ";".join(["FREQ=MONTHLY", *listed])


class ByCalendar(NamedTuple):
    rank: int  # -1 is the last, and 0 stands for every business day
    period: Literal["week", "month"] = "month"

    def rules(self, minutes: Collection[int]) -> list[str]:
        day = (
            f"{ordinal(self.rank)} business day of {self.period}"
            if self.rank
            else "every business day"
        )
        times = [clock_time(minute) for minute in sorted(minutes)]
        return [
            f"{day} at {', '.join(times[at : at + _TIMES_IN_A_RULE])}"
            for at in range(0, len(times), _TIMES_IN_A_RULE)
        ]


class _Atom(NamedTuple):
    months: tuple[int, ...]
    number: int
    weekday: int | None
    days: int


def _needed(atoms: list[_Atom]) -> list[_Atom]:
    """Without those that later ones cover, as the last day of the month covers the 31st."""
    kept, later = [], 0
    for atom in reversed(atoms):
        if not days.covers(later, atom.days):
            kept.append(atom)
            later |= atom.days
    return kept[::-1]


def _atoms() -> Iterator[tuple[int, int | None, int]]:
    """A day of the month or 0, a weekday or None, and their days. The simplest come first."""
    yield from ((0, number, days.weekday(number)) for number in _WEEK)
    yield from ((number, None, days.day_of_month(number)) for number in _MONTH_DAYS)
    for number in _MONTH_DAYS:
        yield from (
            (number, each, days.day_of_month(number) & days.weekday(each)) for each in _WEEK
        )


@lru_cache(maxsize=4096)
def by_date(wanted: int) -> list[ByDate] | None:
    """None if the days do not follow from the date and the weekday alone."""
    chosen, covered = list[_Atom](), 0
    for number, weekday, bits in _atoms():
        if days.covers(covered, wanted):
            break
        if days.covers(covered, bits & wanted):
            continue
        months = tuple(n for n in range(1, 13) if days.covers(wanted, bits & days.month(n)))
        bits &= days.union(map(days.month, months))
        if not days.covers(covered, bits):
            covered |= bits
            if len(months) < 12:  # February does not belong in a rule for the 31st.
                months = tuple(n for n in months if bits & days.month(n))
            chosen.append(_Atom(months, number, weekday, bits))
    if not days.covers(covered, wanted):
        return None
    found: dict[tuple[tuple[int, ...], int], list[int]] = defaultdict(list)
    for months, number, weekday, _ in _needed(chosen):
        found[months, number] += _WEEK if weekday is None else [weekday]
    merged: dict[tuple[tuple[int, ...], tuple[int, ...], int], list[int]] = defaultdict(list)
    for (months, number), weekdays in found.items():
        merged[months, tuple(weekdays), (number > 0) - (number < 0)] += [number] if number else []
    return [ByDate(months, tuple(numbers), week) for (months, week, _), numbers in merged.items()]


def by_calendar(wanted: int, calendar: Calendar) -> list[ByCalendar] | None:
    """None if the days are not just so many business days from the ends of weeks and months."""
    found, covered = [], 0
    atoms = sorted(_business_atoms(calendar), key=lambda atom: -atom[1].bit_count())
    for pattern, bits in atoms:
        if days.covers(wanted, bits) and not days.covers(covered, bits):
            found.append(pattern)
            covered |= bits
    return found if days.covers(covered, wanted) else None


def _business_atoms(calendar: Calendar) -> Iterable[tuple[ByCalendar, int]]:
    yield ByCalendar(0), calendar.days
    yield from ((ByCalendar(rank), days.nth(calendar.days, rank)) for rank in _MONTH_DAYS)
    # Rota's week begins after the weekend, which with these two is on Monday.
    if calendar.weekend in ({5, 6}, {6}):
        for rank in (*range(1, 8), *range(-1, -8, -1)):
            yield ByCalendar(rank, "week"), days.nth(calendar.days, rank, 0)
