"""Where a schedule stands once it is added or changed. The engine and foresight both ask here."""

from typing import NamedTuple

from rota.model.firing import GRACE
from rota.model.runs import Record
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.timing.calendars import BusinessDays
from rota.timing.ticks import TICK, on_tick


class Place(NamedTuple):
    timetable: Timetable
    fired_until: float
    fired: int = 0


def first_place(schedule: Schedule, calendar: BusinessDays, now: float) -> Place:
    timetable = Timetable(schedule, now := on_tick(now), calendar)
    begins = timetable.first if _starts_now(timetable, now) else now
    return _counted(Place(timetable, begins - TICK))


def next_place(
    was: Place, schedule: Schedule, calendar: BusinessDays, now: float, last_run: Record | None
) -> Place:
    """A new rule has no past. `last_run` matters only to a fixed delay."""
    old, timetable = was.timetable.schedule, Timetable(schedule, was.timetable.anchor, calendar)
    until = max(was.fired_until, now := on_tick(now))
    if old.timing == schedule.timing:
        return Place(timetable, until if schedule.calendar else was.fired_until, was.fired)
    if timetable.delay:
        timetable = Timetable(schedule, _next_delayed(timetable.delay, until, last_run), calendar)
    elif old.start != schedule.start and _starts_now(timetable, now):
        until = max(was.fired_until, timetable.first - TICK)
    elif old.when != schedule.when and timetable.next_after(until) is None:
        # Its COUNT ran out before it was written.
        timetable = Timetable(schedule, until + TICK, calendar)
    return _counted(Place(timetable, until, was.fired))


def _starts_now(timetable: Timetable, now: float) -> bool:
    """A `start` of "now" has just passed by the time that it is stored."""
    return now - GRACE <= timetable.first <= now and not timetable.delay


def _next_delayed(delay: float, now: float, last_run: Record | None) -> float:
    if last_run is None:
        return now + TICK
    # One that is not later than `fired_until` waits for the run's end.
    return now if last_run.finished is None else max(now + TICK, last_run.finished + delay)


def _counted(place: Place) -> Place:
    """A `count` runs from `start`, however long ago that was."""
    timetable, schedule = place.timetable, place.timetable.schedule
    if not schedule.count or not schedule.start or schedule.trigger or timetable.delay:
        return place
    fired = timetable.rule.count_between(timetable.first - TICK, place.fired_until)
    return place._replace(fired=fired)
