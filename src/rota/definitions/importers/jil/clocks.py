"""Which run of another job a condition means, judged from when the two jobs start.

AutoSys tests a job's last status, whenever that came about. Rota tests the result for a date.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from rota.definitions.importers.days import covers, shifted, union
from rota.definitions.importers.jil.conditions import Test
from rota.definitions.importers.jil.times import Times
from rota.definitions.importers.rules import DAY
from rota.timing.zones import zone

# A job that waits for others may well start this long after its box.
_SAME_NIGHT = 6 * 60


class Clock(NamedTuple):
    """When a job's work begins. Times are minutes from the start of its date in UTC."""

    days: int
    first: int
    last: int
    starts: int  # on each of its days
    is_exact: bool = True  # or else it starts at some time after this


def minutes_east(timezone: str) -> int:
    """Of UTC, on one fixed day. The hour of summer time seldom changes which run is meant."""
    offset = zone(timezone).utcoffset(datetime(2030, 1, 15))
    return int(offset.total_seconds()) // 60 if offset else 0


def clock_of(times: Times) -> Clock:
    east = minutes_east(times.timezone)
    first, last = times.minutes[0] - east, times.minutes[-1] - east
    return Clock(times.days, first, last, len(times.minutes))


def either(clocks: Sequence[Clock]) -> Clock:
    return Clock(
        union(each.days for each in clocks),
        min(each.first for each in clocks),
        max(each.last for each in clocks),
        max(each.starts for each in clocks),
    )


def last_of_the_night(clocks: Sequence[Clock]) -> int:
    """The time after which the longest part of the day passes before another of them."""
    times = sorted({each.last for each in clocks})
    pauses = zip(times, [*times[1:], times[0] + DAY], strict=True)
    return max(pauses, key=lambda pause: (pause[1] - pause[0], pause[0]))[0]


class Link(Enum):
    SAME_DATE = auto()
    PREVIOUS_DATE = auto()
    LATEST_DATE = auto()  # the same date if the job is due on it, and else its previous one
    STATUS = auto()  # however its latest run of the date ended, with more still to come


def link(test: Test, own: Clock, theirs: Clock) -> Link | None:
    """None if no one link is right on every day."""
    gap, back = own.first - theirs.last, test.look_back
    if not -DAY <= gap < DAY:
        return None
    if back is None and not own.days & theirs.days:
        return Link.PREVIOUS_DATE
    if gap < 0 and theirs.first <= own.last:
        # The starts of the two are mingled.
        is_known = theirs.first <= own.first and covers(theirs.days, own.days)
        return Link.STATUS if is_known and not (back == 0 and own.starts > 1) else None
    if gap < 0 and not _waits_for_tonight(back, own, gap):
        is_fresh = back is None or covers(_reach(theirs.days, back - gap, since=1), own.days)
        is_new = back == 0 and covers(theirs.days, own.days)
        return Link.PREVIOUS_DATE if is_fresh or is_new else None
    if (back and back < own.last - theirs.last) or (back == 0 and own.starts > 1):
        return None
    if covers(theirs.days, own.days):
        return Link.SAME_DATE
    if back is None or (back and covers(_reach(theirs.days, back - gap, since=0), own.days)):
        return Link.LATEST_DATE
    # On the days that the other job lacks, its last run is too old, and this one does not start.
    is_too_old = back < DAY + gap if back else covers(own.days, theirs.days)
    return Link.SAME_DATE if is_too_old and own.days & theirs.days else None


def _reach(days: int, minutes: int, since: int) -> int:
    """The days on which one of these days is at most that long ago, and at least `since` days."""
    return union(shifted(days, ago) for ago in range(since, max(minutes // DAY, since) + 1))


def _waits_for_tonight(back: int | None, own: Clock, gap: int) -> bool:
    """Whether a job waits for one that starts after it, or goes by that one's run before."""
    if not own.is_exact and gap > -_SAME_NIGHT:
        return True
    if back is None:
        return False
    return back < DAY + gap if back else gap > -DAY // 2
