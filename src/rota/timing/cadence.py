"""How often rules fire: at most once on a date, or in a week, month, quarter or year."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import lru_cache

from rota.timing import rules
from rota.timing.offsets import has_offset, split_offsets
from rota.timing.periods import Period, first_day
from rota.timing.zones import zone

_LONGEST_FIRST: tuple[Period, ...] = ("year", "quarter", "month", "week", "date")
_SAMPLE = 16  # firings, which is enough to see a fortnight of dates or a year of months
_SAMPLE_FROM = datetime(2024, 1, 1, tzinfo=UTC).timestamp()


@lru_cache(maxsize=20_000)
def cadence_of(texts: tuple[str, ...]) -> Period | None:
    """The longest period in which the rules fire at most once. `at` rules are left out."""
    repeating = [text for text in texts if rules.moment_of(text) is None]
    if not repeating or any(map(rules.is_delay, repeating)):
        return None
    days = _sample(repeating)
    if days is not None and any(map(has_offset, repeating)):
        # An offset can move the firings of two months into one, and each still is its own month's.
        bare, offsets = zip(*map(split_offsets, repeating), strict=True)
        days = _sample(bare) if len(set(offsets)) == 1 else []
    if days is None:
        return None
    if len(days) < 2:
        return "date"
    return next(
        each for each in _LONGEST_FIRST if len({first_day(each, day) for day in days}) == len(days)
    )


def _sample(texts: Sequence[str]) -> list[date] | None:
    """The days of some firings in a row. None if a day has two."""
    rule = rules.parse_rules(texts, zone("UTC"), _SAMPLE_FROM)
    days: list[date] = []
    instant = rule.next_after(_SAMPLE_FROM - 1)
    while instant is not None and len(days) < _SAMPLE:
        day = datetime.fromtimestamp(instant, UTC).date()
        if day in days:
            return None
        days.append(day)
        instant = rule.next_after(instant)
    return days
