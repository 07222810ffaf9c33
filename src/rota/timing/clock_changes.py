"""The one rule for clock changes: how times on a wall clock become instants.

A fixed time in a gap fires once, at the first instant after the gap; in a fold it fires once, the
first time. A wildcard fires at every real instant whose wall time matches. No size of shift is
assumed.

An instant is seconds since the epoch. A wall time is what the local clock reads, as seconds since
it read 1970-01-01 00:00.
"""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
SECOND = timedelta(seconds=1)

# The instants that every zone can write as a datetime.
FIRST_INSTANT = (datetime.min - EPOCH) // SECOND + DAY
LAST_INSTANT = (datetime.max - EPOCH) // SECOND - DAY


class Window(NamedTuple):
    """The wall times from `low` up to `high`, which fire while the clock runs evenly."""

    low: int
    high: int
    opens: int  # the clock's first reading; wall times below it were jumped over
    offset: int

    def instant(self, wall: int) -> int:
        return max(wall, self.opens) - self.offset


def windows(zone: ZoneInfo, begin: int, end: int, *, wildcard: bool) -> Iterator[Window]:
    """The wall times that fire from the instant `begin` up to `end`, in order of firing."""
    for since, until, before, offset in _stretches(zone, begin - DAY, end):
        first = max(since, begin)
        if first >= until:
            continue
        low = opens = first + offset
        if not wildcard:
            # Fixed times go on from the reading that the clock had reached when it changed,
            # which takes in a gap and leaves out the second pass of a fold.
            reached = since + before
            low = reached if first == since else max(opens, reached)
        yield Window(low, until + offset, opens, offset)


def place(naive: datetime, zone: ZoneInfo) -> datetime:
    """The moment at which a fixed wall time fires."""
    wall = (naive - EPOCH) // SECOND
    around = windows(zone, wall - DAY, wall + DAY, wildcard=False)
    window = next(window for window in around if wall < window.high)
    if wall < window.opens:
        naive = EPOCH + window.opens * SECOND
    return naive.replace(tzinfo=zone, fold=0)


def _stretches(zone: ZoneInfo, begin: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each stretch with one offset: its start, its end, the offset before it and its own."""
    since = begin
    before = offset = _offset(zone, begin)
    # zoneinfo does not list its changes, so look once a day: no zone changes more often.
    for probe in range(begin, end, DAY):
        last = min(probe + DAY, end)
        if _offset(zone, last) != offset:
            change = _change(zone, probe, last)
            yield since, change, before, offset
            since, before, offset = change, offset, _offset(zone, change)
    yield since, end, before, offset


def _change(zone: ZoneInfo, first: int, last: int) -> int:
    old = _offset(zone, first)
    return first + bisect_left(range(first, last), True, key=lambda at: _offset(zone, at) != old)


def _offset(zone: ZoneInfo, instant: int) -> int:
    local = datetime.fromtimestamp(max(FIRST_INSTANT, min(instant, LAST_INSTANT)), zone)
    return int((local.utcoffset() or timedelta()).total_seconds())
