"""Sets of days as the bits of a number, so that a whole estate's can be compared quickly."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache, lru_cache, reduce
from itertools import groupby
from operator import or_

# Longer than the 28 years after which dates and weekdays repeat. The first is a Monday.
FIRST, LAST = date(2010, 1, 4), date(2059, 12, 31)
COUNT = (LAST - FIRST).days + 1
EVERY_DAY = (1 << COUNT) - 1
# A set that has been moved is wrong near the ends, so comparisons leave out a year at each.
_MIDDLE = (1 << (COUNT - 732)) - 1 << 366


@cache
def _dates() -> list[date]:
    return [FIRST + timedelta(number) for number in range(COUNT)]


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def covers(days: int, others: int) -> bool:
    return not others & ~days & _MIDDLE


def same(days: int, others: int) -> bool:
    return not (days ^ others) & _MIDDLE


def of_dates(dates: Iterable[date]) -> int:
    return union(1 << (day - FIRST).days for day in dates if FIRST <= day <= LAST)


def between(first: date, last: date) -> int:
    start, end = max((first - FIRST).days, 0), min((last - FIRST).days + 1, COUNT)
    return (1 << (end - start)) - 1 << start if start < end else 0


def dates_in(days: int) -> list[date]:
    return [day for day, bit in zip(_dates(), f"{days:b}"[::-1], strict=False) if bit == "1"]


@lru_cache(maxsize=256)
def _by(key: Callable[[date], int]) -> dict[int, int]:
    found: dict[int, int] = {}
    for number, day in enumerate(_dates()):
        found[key(day)] = found.get(key(day), 0) | 1 << number
    return found


def _month(day: date) -> int:
    return day.month


def _day_of_month(day: date) -> int:
    return day.day


def weekday(number: int) -> int:
    """Monday is 0."""
    return _by(date.weekday)[number]


def month(number: int) -> int:
    return _by(_month)[number]


def day_of_month(number: int) -> int:
    """-1 is the last."""
    return _by(_day_of_month).get(number, 0) if number > 0 else nth(EVERY_DAY, number)


def nth(days: int, number: int, week_start: int | None = None) -> int:
    """That one of the days in each month, or in each week from `week_start`. -1 is the last."""
    return _ranks(days, week_start).get(number, 0)


@lru_cache(maxsize=256)
def _ranks(days: int, week_start: int | None) -> dict[int, int]:
    def period(day: date) -> object:
        if week_start is None:
            return day.year, day.month
        return ((day - FIRST).days - week_start) // 7

    found: dict[int, int] = {}
    for _, members in groupby(dates_in(days), period):
        bits = [1 << (day - FIRST).days for day in members]
        for place, bit in enumerate(bits):
            for rank in (place + 1, place - len(bits)):
                found[rank] = found.get(rank, 0) | bit
    return found


def shifted(days: int, by: int) -> int:
    return (days << by if by >= 0 else days >> -by) & EVERY_DAY


def rolled(days: int, open_: int, direction: int) -> int:
    """Each day itself if it is open, or else the nearest open one that way."""
    if direction < 0:
        return _mirrored(rolled(_mirrored(days), _mirrored(open_), 1))
    # Adding a closed day to the closed days carries a bit to the first open day after it.
    closed = EVERY_DAY & ~open_
    return (days | (days & closed) + closed) & open_


def moved(days: int, open_: int, count: int) -> int:
    """By that many open days. From a closed day, the nearest open one is the first."""
    direction = 1 if count > 0 else -1
    for _ in range(abs(count)):
        days = rolled(shifted(days, direction), open_, direction)
    return days


def _mirrored(days: int) -> int:
    return int(f"{days:0{COUNT}b}"[::-1], 2)
