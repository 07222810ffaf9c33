"""Where a schedule stands once it is added or changed. The engine and foresight both ask here."""

import math
from typing import NamedTuple

from rota.model.firing import GRACE
from rota.model.runs import RunRow
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.timing.calendars import BusinessDays
from rota.timing.ticks import TICK, on_tick


class Place(NamedTuple):
    timetable: Timetable
    fired_until: float
    fired: int = 0


def first_place(
    schedule: Schedule, calendar: BusinessDays, now: float, last_run: RunRow | None = None
) -> Place:
    """`last_run` is that of a schedule of the same name, which has been removed."""
    timetable = Timetable(schedule, now := on_tick(now), calendar)
    until = now - TICK
    if _starts_now(timetable, now):
        until = max(timetable.first - TICK, min(last_run.due, now) if last_run else 0)
    return _counted(Place(timetable, until))


def next_place(
    was: Place, schedule: Schedule, calendar: BusinessDays, now: float, last_run: RunRow | None
) -> Place:
    """A new rule has no past. `last_run` matters only to a fixed delay."""
    old, anchor = was.timetable.schedule, was.timetable.anchor
    timetable, until = Timetable(schedule, anchor, calendar), max(was.fired_until, on_tick(now))
    if old.timing == schedule.timing:
        return Place(timetable, until if schedule.calendar else was.fired_until, was.fired)
    if timetable.delay:
        anchor = _next_delayed(was, timetable.delay, until, last_run)
    elif was.timetable.delay:  # its anchor was its next firing
        anchor = min(anchor - was.timetable.delay, until) if was.fired else until + TICK
    elif timetable.next_after(until) is None and _has_count(schedule) and not _has_count(old):
        anchor = until + TICK  # or its COUNT would have run out before it was written
    timetable = Timetable(schedule, anchor, calendar)
    if old.start != schedule.start and _starts_now(timetable, now):
        until = max(was.fired_until, timetable.first - TICK)
    place = Place(timetable, until, was.fired)
    # The firings that it has made stay counted, whatever its new rule would have made.
    return place if old.count and old.start == schedule.start else _counted(place)


def _has_count(schedule: Schedule) -> bool:
    return any("count" in text.lower() for text in schedule.when)


def _starts_now(timetable: Timetable, now: float) -> bool:
    """A `start` of "now" has just passed by the time that it is stored."""
    return now - GRACE <= timetable.first <= now and not timetable.delay


def _next_delayed(was: Place, delay: float, now: float, last_run: RunRow | None) -> float:
    """An anchor that is no later than `now` waits for the end of a run."""
    old, ended = was.timetable, -math.inf
    if old.delay and was.fired and old.anchor > was.fired_until:
        ended = old.anchor - old.delay  # the run itself may be gone
    elif last_run and last_run.finished is None:
        return now
    elif last_run or was.fired:
        ended = (last_run and last_run.finished) or was.fired_until
    return max(now + TICK, ended + delay)


def _counted(place: Place) -> Place:
    """A `count` runs from `start`, however long ago that was."""
    timetable, schedule = place.timetable, place.timetable.schedule
    if not schedule.count or not schedule.start or schedule.trigger or timetable.delay:
        return place
    fired = timetable.rule.count_between(timetable.first - TICK, place.fired_until)
    return place._replace(fired=fired)
