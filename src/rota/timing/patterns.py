"""Rules on the wall clock: which days, at which times of day, placed in a time zone."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date
from zoneinfo import ZoneInfo

from rota.timing.clock_changes import DAY, EPOCH, LAST_INSTANT, windows

_EPOCH_DAY = EPOCH.toordinal()
LAST_DAY = date.max.toordinal() - 2
_REMEMBERED = 8
_CYCLE = 146_097  # the calendar repeats after this many days, 400 years


def midnight_of(ordinal: int) -> int:
    """The wall time at which the day begins."""
    return (ordinal - _EPOCH_DAY) * DAY


def ordinal_of(wall: int) -> int:
    return wall // DAY + _EPOCH_DAY


class Pattern(ABC):
    """A set of wall times."""

    wildcard = False
    horizon = _CYCLE  # with this many empty days in a row, none will follow
    first_wall: float = -math.inf
    last_wall: float = math.inf

    @abstractmethod
    def times_on(self, day: date) -> Sequence[int]:
        """The day's times as seconds after midnight, in order; often none."""

    @abstractmethod
    def describe(self) -> str: ...

    def bounded_times_on(self, ordinal: int) -> Sequence[int]:
        """As `times_on`, without those before `first_wall` or after `last_wall`."""
        midnight, times = midnight_of(ordinal), self.times_on(date.fromordinal(ordinal))
        low, high = self.first_wall - midnight, self.last_wall - midnight
        if low <= 0 and high >= DAY:
            return times
        return times[bisect_left(times, low) : bisect_right(times, high)]

    def first_from(self, wall: int) -> int | None:
        number, second = divmod(int(max(wall, self.first_wall)), DAY)
        first = max(number + _EPOCH_DAY, 1)
        last = min(LAST_DAY, first + self.horizon)
        if self.last_wall < math.inf:
            last = min(last, int(self.last_wall // DAY) + _EPOCH_DAY)
        for ordinal in range(first, last + 1):
            times = self.times_on(date.fromordinal(ordinal))
            if times and times[-1] >= second:
                found = midnight_of(ordinal) + times[bisect_left(times, second)]
                return found if found <= self.last_wall else None
            second = 0
        return None

    def count(self, low: int, high: int) -> int:
        """How many wall times lie from `low` up to `high`."""
        low, high = int(max(low, self.first_wall)), int(min(high, self.last_wall + 1))
        total = 0
        if low < high:
            for number in range(low // DAY, -(-high // DAY)):
                times = self.times_on(date.fromordinal(number + _EPOCH_DAY))
                midnight = number * DAY
                total += bisect_left(times, high - midnight) - bisect_left(times, low - midnight)
        return total


class WallRule:
    """A pattern as instants."""

    def __init__(self, pattern: Pattern, zone: ZoneInfo) -> None:
        self.pattern = pattern
        self._zone = zone
        self._answers: dict[int, float | None] = {}  # schedules that share it ask the same

    def next_after(self, instant: float) -> float | None:
        begin, answers = math.floor(instant) + 1, self._answers
        if begin not in answers:
            if len(answers) >= _REMEMBERED:
                answers = self._answers = {}
            answers[begin] = self._first_from(begin)
        return answers[begin]

    def _first_from(self, begin: int) -> float | None:
        # No zone is a whole day from UTC, so a wall time is within a day of its instant.
        while begin < LAST_INSTANT and (near := self.pattern.first_from(begin - DAY)) is not None:
            begin = max(begin, near - DAY)
            end = begin + 2 * DAY
            for window in windows(self._zone, begin, end, wildcard=self.pattern.wildcard):
                wall = self.pattern.first_from(window.low)
                if wall is not None and wall < window.high:
                    return float(window.instant(wall))
            begin = end
        return None

    def count_between(self, after: float, until: float) -> int:
        begin, end = math.floor(after) + 1, math.floor(until) + 1
        total = 0
        for window in windows(self._zone, begin, end, wildcard=self.pattern.wildcard):
            # Whatever a gap jumped over fires as one with the first reading after it.
            even = min(max(window.low, window.opens + 1), window.high)
            total += min(1, self.pattern.count(window.low, even))
            total += self.pattern.count(even, window.high)
        return total

    def describe(self) -> str:
        return self.pattern.describe()


def times_of_day(
    hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]
) -> tuple[int, ...]:
    return tuple(h * 3600 + m * 60 + s for h in hours for m in minutes for s in seconds)
