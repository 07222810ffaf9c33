"""A period's firings summed up, in a time that does not grow with how often a rule fires."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from rota.errors import InvalidError
from rota.model.blackouts import InForce
from rota.model.planning import (
    MAX_FIRINGS,
    Standing,
    as_planned,
    bounds,
    counted,
    fate,
    firings_of,
)
from rota.model.timetable import Firing, period
from rota.model.views import Planned
from rota.timing.rules import nth_after
from rota.timing.ticks import TICK


class Tally(NamedTuple):
    """Firings of one schedule on one day that follow each other and have the same outcome."""

    first: Planned
    firings: int


def tally(
    schedules: Sequence[Standing], blackouts: Sequence[InForce], first: date, last: date, above: int
) -> list[Tally]:
    """In order of time. Up to `above` firings in a row are given one by one."""
    found = (t for each in schedules for t in _of_schedule(each, blackouts, first, last, above))
    tallies = list(islice(found, MAX_FIRINGS + 1))
    if len(tallies) > MAX_FIRINGS:
        raise InvalidError(
            f"even summed up, the period has more than {MAX_FIRINGS:,} firings; "
            "choose a day, or one job"
        )
    return sorted(tallies, key=lambda each: (each.first.time.timestamp(), each.first.schedule))


def _of_schedule(
    each: Standing, blackouts: Sequence[InForce], first: date, last: date, above: int
) -> Iterator[Tally]:
    timetable = each.timetable
    blackouts = [one for one in blackouts if one.applies_to(timetable.schedule.job)]
    after, until = bounds(each, first, last)
    if timetable.rule.count_between(after, until) <= (last - first).days + 1:
        # Most schedules fire at most once a day, and summing up would only slow them down.
        for firing in firings_of(each, blackouts, first, last):
            yield Tally(as_planned(each, firing), 1)
        return
    earlier, stop = counted(each, after)
    if earlier:
        if timetable.rule.count_between(after, until) <= earlier:
            return
        after = nth_after(timetable.rule, after, until, earlier)
    left = sys.maxsize if stop is None else stop - earlier
    while left > 0 and (time := timetable.next_after(after)) is not None and time <= until:
        firing = fate(each, timetable.firing(time), blackouts)
        after = max(time, min(until, _next_change(each, firing, blackouts) - TICK))
        size = min(left, 1 + timetable.rule.count_between(time, after))
        left -= size
        if size > above:
            yield Tally(as_planned(each, firing), size)
        else:
            for one in islice(timetable.between(time - TICK, after), size):
                yield Tally(as_planned(each, firing._replace(time=one.time)), 1)


def _next_change(each: Standing, firing: Firing, blackouts: Sequence[InForce]) -> float:
    """The first later instant at which a firing could have another outcome than this one."""
    timetable, schedule, time = each.timetable, each.timetable.schedule, firing.time
    is_mixed = schedule.calendar and 0 < len(schedule.holiday_rules) < len(schedule.when)
    if is_mixed or firing.skip == "too_late":  # these are decided one firing at a time
        return time
    day = datetime.fromtimestamp(time, timetable.zone).date()
    edges: list[float | None] = [period(timetable, day, day)[1] + TICK]
    edges += [edge for bounds_of_filter in schedule.filters for edge in bounds_of_filter]
    if each.paused and each.fired_until:
        edges.append(each.fired_until + TICK)
    for blackout in blackouts:
        edges += [blackout.windows.starts.next_after(time), blackout.windows.end_of(time)]
    return min((edge for edge in edges if edge is not None and edge > time), default=time)
