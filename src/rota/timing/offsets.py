"""Offsets, such as "+ 2 business days", which move a rule's days and keep its times of day.

Days are ordinals here, so that a count may pass the first or last date without overflowing.
No offset changes the order of two days, so the days that land on one day are always a range.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from rota.errors import InvalidError
from rota.timing.calendars import BusinessDays
from rota.timing.clock_changes import DAY
from rota.timing.patterns import LAST_DAY, Pattern, midnight_of, ordinal_of

MAX_OFFSETS = 4
MAX_DAYS = 366
HOW_TO_WRITE = 'An offset goes at the very end, written like "+ 2 business days" or "- 1 day".'
_OFFSET = re.compile(r" ([+-]) ?([0-9]+) (business |working )?days?$")
_ATTEMPT = re.compile(r" [+-]( |$)|\+ ?[0-9]+ ?[a-z]| -[0-9]+ [a-z]")


class Offset(NamedTuple):
    direction: int  # apart from `days`, since "+ 0" and "- 0" business days differ
    days: int
    business: bool

    def landing(self, day: int, calendar: BusinessDays) -> int | None:
        """None if it would have to count days that the calendar does not cover."""
        if not self.business:
            return day + self.direction * self.days
        start = day + self.direction * min(self.days, 1)
        if start not in calendar.covered:
            return None
        return calendar.nth_open(start, max(self.days, 1), self.direction)

    def first_source(self, day: int, calendar: BusinessDays) -> int:
        """The first day that lands on this one or later, or else past the calendar's end."""
        if not self.business:
            return day - self.direction * self.days
        nth, leaves_its_day = max(self.days, 1), min(self.days, 1)
        if self.direction > 0:
            found = calendar.nth_open(day - 1, nth, -1)
            return (calendar.covered.start if found is None else found + 1) - leaves_its_day
        found = calendar.nth_open(day, nth, 1)
        return (calendar.covered.stop if found is None else found) + leaves_its_day

    def describe(self) -> str:
        if self.business and not self.days:
            return f"to the {'next' if self.direction > 0 else 'previous'} business day if closed"
        unit = ("business day" if self.business else "day") + ("" if self.days == 1 else "s")
        return f"{self.days} {unit} {'later' if self.direction > 0 else 'earlier'}"


@lru_cache(maxsize=2048)
def split_offsets(written: str) -> tuple[str, tuple[Offset, ...]]:
    """The rule without its offsets, in lower case, and the offsets from left to right."""
    text = " ".join(written.lower().split())
    found: list[Offset] = []
    while match := _OFFSET.search(text):
        if len(found) == MAX_OFFSETS:
            raise InvalidError(f"a rule can have at most {MAX_OFFSETS} offsets")
        if int(match[2]) > MAX_DAYS:
            raise InvalidError(f"an offset can be at most {MAX_DAYS} days")
        found.insert(0, Offset(1 if match[1] == "+" else -1, int(match[2]), bool(match[3])))
        text = text[: match.start()]
    return text, tuple(found)


def has_offset(written: str) -> bool:
    """It can be asked of a rule that has not been checked yet."""
    return bool(_OFFSET.search(" ".join(written.lower().split())))


def attempts_offset(text: str) -> bool:
    """For a rule that cannot be read: whether a misspelt or misplaced offset may be the cause."""
    return bool(_ATTEMPT.search(text))


class Shift(NamedTuple):
    """Offsets taken one after the other, by a calendar."""

    offsets: tuple[Offset, ...]
    calendar: BusinessDays

    def landing(self, day: int) -> int | None:
        for offset in self.offsets:
            if (found := offset.landing(day, self.calendar)) is None:
                return None
            day = found
        return day

    def first_source(self, day: int) -> int:
        for offset in reversed(self.offsets):
            day = offset.first_source(day, self.calendar)
        return day

    def sources(self, day: int) -> range:
        """The days that land on this one."""
        first, stop = self.first_source(day), self.first_source(day + 1)
        return range(max(first, 1), min(stop, LAST_DAY + 1))


class Shifted(Pattern):
    """A pattern on other days. A time that two of its days bring to one day is there once."""

    def __init__(self, pattern: Pattern, shift: Shift) -> None:
        self._pattern, self._shift = pattern, shift
        self.wildcard = pattern.wildcard
        self._times = lru_cache(maxsize=8)(self._gather)

    def times_on(self, day: date) -> Sequence[int]:
        return self._times(day.toordinal())

    def first_from(self, wall: int) -> int | None:
        # It jumps to the next landing, since a sparse calendar can leave years with none.
        day = ordinal_of(wall)
        if (times := self._times(day)) and times[-1] >= wall % DAY:
            return midnight_of(day) + times[bisect_left(times, wall % DAY)]
        source = self._pattern.first_from(midnight_of(self._shift.first_source(day + 1)))
        landing = None if source is None else self._shift.landing(ordinal_of(source))
        if landing is None or landing > LAST_DAY:
            return None
        return midnight_of(landing) + self._times(landing)[0]

    def describe(self) -> str:
        moves = ", then ".join(each.describe() for each in self._shift.offsets)
        return f"{self._pattern.describe()}, moved {moves}"

    def _gather(self, day: int) -> Sequence[int]:
        found: list[Sequence[int]] = []
        for source in self._shift.sources(day):
            if (times := self._pattern.bounded_times_on(source)) and times not in found:
                found.append(times)
        return found[0] if len(found) == 1 else sorted(set().union(*found))
