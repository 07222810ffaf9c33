"""Turns due schedules into runs. A firing's record and the schedule's advance commit together."""

from rota.engine import creation
from rota.engine.admission import admit
from rota.engine.change import Change, fit
from rota.errors import RotaError
from rota.model.expressions import render
from rota.model.firing import Firing, Timetable, due_firings
from rota.model.runs import Cause, Record
from rota.model.schedules import Schedule
from rota.model.values import bind
from rota.store import runs, schedules
from rota.store.schedules import Cursor

_BATCH = 500
_MAX_RUNS = 5000  # a catch-up can make many runs for one schedule
_RETRY = 60.0
_OVERRIDES = ("retries", "retry_delay", "keep", "log_level")


def fire_due(change: Change) -> None:
    cursors = schedules.due(change.tx, _BATCH)
    change.catalog.preload(cursor.definition for cursor in cursors)
    change.write_runs()
    busy = set(runs.first_of_schedules(change.tx, [cursor.name for cursor in cursors]))
    made = 0
    for cursor in cursors:
        if made < _MAX_RUNS:
            made += _advance(change, cursor, cursor.name in busy)
    schedules.update(change.tx, cursors)


def catch_up(change: Change, cursor: Cursor) -> None:
    """Account for what is due, before the schedule is changed. The caller stores the cursor."""
    if cursor.next_at is not None and cursor.next_at <= change.now:
        _advance(change, cursor, is_busy(change, cursor.name))


def is_busy(change: Change, schedule: str) -> bool:
    change.write_runs()
    return bool(runs.first_of_schedules(change.tx, [schedule]))


def timetable_of(change: Change, cursor: Cursor) -> Timetable:
    return Timetable(change.catalog.version(Schedule, cursor.definition), cursor.anchor)


def aim(change: Change, cursor: Cursor, timetable: Timetable) -> None:
    """Point the cursor at its next firing, or finish it."""
    cursor.next_at, cursor.error = timetable.next_after(cursor.fired_until), None
    if cursor.next_at is None and cursor.state != "finished":
        cursor.state = "finished"
        change.event("schedule.finished", job=cursor.job, schedule=cursor.name)


def _advance(change: Change, cursor: Cursor, busy: bool) -> int:
    try:
        timetable = timetable_of(change, cursor)
        first = timetable.next_after(cursor.fired_until) if cursor.error else cursor.next_at
        firings = [] if first is None else due_firings(timetable, first, change.now)
        change.catalog.job(cursor.job)
    except Exception as error:
        # Whatever is wrong with this schedule, the others must go on.
        if cursor.error is None:
            change.event("schedule.broken", job=cursor.job, schedule=cursor.name, note=str(error))
        cursor.next_at, cursor.error = change.now + _RETRY, fit(str(error))
        return 0
    for firing in firings:
        busy |= not fire(change, cursor, timetable.schedule, firing, "schedule", busy).ended
        cursor.fired_until = firing.time
    aim(change, cursor, timetable)
    return len(firings)


def fire(
    change: Change, cursor: Cursor, schedule: Schedule, firing: Firing, cause: Cause, busy: bool
) -> Record:
    """Record one firing. `busy` says that the schedule's last run is unfinished."""
    job = change.catalog.job(cursor.job)
    run = creation.new_run(
        change, job, cause, cursor.owner, day=firing.date, due=firing.time, schedule=cursor.name
    )
    run.count = firing.series
    if over := {key: value for key in _OVERRIDES if (value := getattr(schedule, key)) is not None}:
        run.state["over"] = over
    overlaps = busy and schedule.overlap != "allow"
    if firing.skip or (overlaps and schedule.overlap == "skip" and not firing.caught_up):
        change.end(run, "skipped", firing.skip or "overlap")
        return run
    try:
        given = render(schedule.params, {"date": firing.date, "params": {}})
        creation.fill(run, job.spec, bind(job.spec.params, given, job.spec.timezone))
    except RotaError as error:
        change.end(run, "failed", message=str(error))
        return run
    if overlaps:
        run.state["in_turn"] = True
    admit(change, run)
    return run
