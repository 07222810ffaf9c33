"""Which days are business days."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from rota.errors import InvalidError
from rota.timing.words import WEEKDAYS

_LONGEST_CLOSURE = 3660
_BLOCK = 128  # days whose open ones are listed together, so that a long count takes few steps


class Weekend(NamedTuple):
    until: date  # the last day on which it held
    days: frozenset[int]


@dataclass(frozen=True)
class BusinessDays:
    weekend: frozenset[int] = frozenset({5, 6})  # Monday is 0
    closed: Mapping[date, str] = field(default_factory=dict)  # with each day's name
    open: frozenset[date] = frozenset()  # whatever else says that they are closed
    known_until: date = date.max
    earlier_weekends: tuple[Weekend, ...] = ()  # in order, where a country has changed its own

    def weekend_on(self, day: date) -> frozenset[int]:
        for each in self.earlier_weekends:
            if day <= each.until:
                return each.days
        return self.weekend

    def first_of_week(self, day: date) -> date:
        """A week begins after its weekend, so on Sunday where Friday and Saturday are off."""
        weekend = self.weekend_on(day)
        start = next((n for n in range(7) if n not in weekend and (n - 1) % 7 in weekend), 0)
        return day - timedelta((day.weekday() - start) % 7)

    def is_open(self, day: date) -> bool:
        if day in self.open:
            return True
        return day not in self.closed and day.weekday() not in self.weekend_on(day)

    def why_closed(self, day: date) -> str:
        return self.closed.get(day) or ("closed" if day in self.closed else WEEKDAYS[day.weekday()])

    def nearest(self, day: date, direction: int) -> date:
        """The day itself if it is open, or else the next open one that way."""
        for distance in range(_LONGEST_CLOSURE):
            if self.is_open(found := day + timedelta(distance * direction)):
                return found
        raise InvalidError(f"the calendar has no business day within ten years of {day}")

    def add(self, day: date, count: int) -> date:
        if abs(count) > 100_000:
            raise InvalidError("at most 100,000 business days can be added")
        direction = 1 if count >= 0 else -1
        for _ in range(abs(count)):
            day = self.nearest(day + timedelta(direction), direction)
        return day

    @cached_property
    def covered(self) -> range:
        """Days as ordinals. One with no working week covers only the years of its open days."""
        if len(self.weekend) < len(WEEKDAYS) or self.earlier_weekends:
            first, last = date.min, date.max
        elif self.open:
            first, last = date(min(self.open).year, 1, 1), date(max(self.open).year, 12, 31)
        else:
            return range(1, 1)
        return range(first.toordinal(), last.toordinal() + 1)

    def nth_open(self, start: int, nth: int, direction: int) -> int | None:
        """Counts that way from the ordinal `start`, which is the first if it is open."""
        covered = self.covered
        start = max(start, covered.start) if direction > 0 else min(start, covered.stop - 1)
        while start in covered:
            block = start // _BLOCK
            days = self._open_in(block)
            if direction > 0:
                ahead, start = days[bisect_left(days, start) :], (block + 1) * _BLOCK
            else:
                ahead, start = days[: bisect_right(days, start)][::-1], block * _BLOCK - 1
            if nth <= len(ahead):
                return ahead[nth - 1]
            nth -= len(ahead)
        return None

    def _open_in(self, block: int) -> list[int]:
        if block not in self._blocks:
            days = (n for n in range(block * _BLOCK, (block + 1) * _BLOCK) if n in self.covered)
            self._blocks[block] = [n for n in days if self.is_open(date.fromordinal(n))]
        return self._blocks[block]

    @cached_property
    def _blocks(self) -> dict[int, list[int]]:
        return {}


MONDAY_TO_FRIDAY = BusinessDays()
