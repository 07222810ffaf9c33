"""Turns due schedules into runs. A firing's record and the schedule's advance commit together."""

import math
from datetime import UTC, datetime

from rota.engine.change import Change
from rota.engine.files import closing
from rota.engine.isolation import set_aside
from rota.engine.isolation.attend import attend, batch_size
from rota.engine.schedules import triggers
from rota.engine.schedules.create_run import is_busy, record_firing
from rota.errors import RotaError
from rota.model import file_dates
from rota.model.firing import due_firings, gathered
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable, judge
from rota.model.triggers import TIME
from rota.store import runs, schedules, signals
from rota.store.schedules import ScheduleRow
from rota.timing.ticks import TICK, on_tick

_BATCH = 500
_MAX_RUNS = 5000  # a catch-up can make many runs for one schedule


def fire_due(change: Change) -> None:
    rows = schedules.due(change.tx, batch_size(change, _BATCH))
    change.catalog.preload(row.definition for row in rows)
    busy = set(runs.first_of_schedules(change.tx, [row.name for row in rows]))
    _preload_dates(change, rows)
    made = 0
    for row in rows:
        if made < _MAX_RUNS:
            made += attend(change, _advance, row, row.name in busy) or 0
    schedules.update_progress(change.tx, rows)


def _preload_dates(change: Change, rows: list[ScheduleRow]) -> None:
    """A business date is mostly today's or yesterday's, somewhere."""
    days = {datetime.fromtimestamp(change.now + hours * 3600, UTC).date() for hours in (-12, 0, 12)}
    if len(rows) > 1:
        change.dates.preload((row.job, day.isoformat()) for row in rows for day in days)


def catch_up(change: Change, row: ScheduleRow) -> None:
    """Account for what is due, before the schedule is changed. The caller stores the row."""
    if row.next_at is not None and row.next_at <= change.now:
        attend(change, _advance, row, is_busy(change, row.name))


def timetable_of(change: Change, row: ScheduleRow) -> Timetable:
    return change.catalog.timetable(row)


def aim(change: Change, row: ScheduleRow, timetable: Timetable) -> None:
    """Point the schedule's row at its next firing, or finish it."""
    schedule = timetable.schedule
    spent = schedule.count is not None and row.fired >= schedule.count
    coming = None if spent else timetable.next_after(row.fired_until)
    if repeat := next(timetable.repeats_between(row.fired_until, coming or math.inf), None):
        coming = None if spent else repeat.time
    if schedule.each_file:
        coming = file_dates.ends(timetable, file_dates.date_at(timetable, row.fired_until))
    goes_on = coming is not None or schedule.follows
    if timetable.delay and row.fired_until >= on_tick(max(row.anchor, timetable.first)):
        # Its fixed delay has fired, and the next firing is not known until that run has ended.
        coming, goes_on = None, not spent
    elif not goes_on and not spent and schedule.condition and change.now <= timetable.last:
        goes_on = _can_still_trigger(change, row, schedule)
        coming = timetable.last + TICK if goes_on and schedule.end else None
    row.next_at, row.error = coming, None
    if goes_on and row.state == "finished":
        row.state = "paused" if schedule.paused else "active"
    elif not goes_on and row.state == "active":  # a paused one finishes as it is resumed
        if schedule.trigger:
            triggers.give_up_ticks(change, row, timetable, schedule.trigger)
        row.state = "finished"
        change.event("schedule.finished", job=row.job, schedule=row.name)


def restart_delays(change: Change, names: list[str]) -> None:
    """A fixed delay counts from the end of the schedule's last run."""
    for row in schedules.without_next(change.tx, names):
        attend(change, _restart_delay, row)


def _restart_delay(change: Change, row: ScheduleRow) -> None:
    try:
        timetable = timetable_of(change, row)
    except RotaError as error:
        set_aside.schedule(change, row, str(error))
        return
    if timetable.schedule.trigger is None and timetable.delay and not is_busy(change, row.name):
        row.anchor = max(change.now, row.fired_until) + timetable.delay
        aim(change, row, timetable_of(change, row))
        schedules.update(change.tx, [row])
        change.wake_nodes_at(row.next_at)


def _can_still_trigger(change: Change, row: ScheduleRow, schedule: Schedule) -> bool:
    assert schedule.condition is not None
    others = schedule.condition.names - {TIME}
    without_tick = schedule.condition.support(others, overrule=True) is not None
    return without_tick or bool(signals.heard_of(change.tx, row.name, TIME))


def _close_dates(change: Change, row: ScheduleRow, timetable: Timetable) -> int:
    first = file_dates.date_at(timetable, row.fired_until)
    row.fired_until = max(row.fired_until, change.now)
    aim(change, row, timetable)
    schedules.update_progress(change.tx, [row])  # The dates must count as over from here on.
    return closing.close_dates(change, row, first, timetable)


def _advance(change: Change, row: ScheduleRow, busy: bool) -> int:
    try:
        timetable = timetable_of(change, row)
        schedule = timetable.schedule
        left = (
            max(0, schedule.count - row.fired) if schedule.count and not schedule.trigger else None
        )
        due = due_firings(timetable, row.fired_until, change.now, left)
        blackouts = change.catalog.blackouts()
        change.catalog.job(row.job)
    except (RotaError, ValueError, OverflowError) as error:
        # Nothing has changed yet. So even a client's edit, which may be the cure, can go on.
        set_aside.schedule(change, row, str(error))
        return 0
    if schedule.each_file:
        return _close_dates(change, row, timetable)
    was_broken = row.error is not None
    repeats = list(timetable.repeats_between(row.fired_until, change.now))
    for firing in repeats:
        record_firing(change, row, timetable, firing, "schedule")
    if schedule.trigger is not None:
        triggers.ticks(change, row, timetable, gathered(due))
    else:
        paused = row.state == "paused"
        for firing in gathered([judge(each, row.job, paused, blackouts) for each in due]):
            busy |= not record_firing(change, row, timetable, firing, "schedule", busy).ended
            row.fired += firing.series
    row.fired_until = max([row.fired_until, *(each.time for each in (*due[-1:], *repeats))])
    aim(change, row, timetable)
    if was_broken and row.next_at is None:
        change.freed_schedules.add(row.name)  # its last run may have ended while it was set aside
    return len(due)
