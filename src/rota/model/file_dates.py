"""The business dates of a schedule with `each_file`. One takes files for as long as it is open.

Such a schedule's `fired_until` says up to when its dates have been closed.
"""

from datetime import date

from rota.model.planning import Standing
from rota.model.timetable import Timetable
from rota.timing.ticks import TICK, on_tick


def date_at(timetable: Timetable, instant: float) -> date:
    return timetable.firing(instant).date


def begins(timetable: Timetable, day: date) -> float:
    return on_tick(timetable.span_of(day, day)[0] + TICK)


def ends(timetable: Timetable, day: date) -> float:
    return on_tick(timetable.span_of(day, day)[1] + TICK)


def is_open(each: Standing, day: date) -> bool:
    """Whether a file can still get this date."""
    return each.schedule.each_file is not None and (
        each.fired_until is None or each.fired_until < ends(each.timetable, day)
    )


def is_expected(timetable: Timetable, day: date) -> bool:
    """On a day that its calendar closes, files run as usual but none is expected."""
    return timetable.schedule.calendar is None or timetable.calendar.is_open(day)
