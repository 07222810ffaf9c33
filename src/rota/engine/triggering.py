"""What a schedule's trigger does with a signal, or with the schedule's own tick."""

from datetime import date
from itertools import groupby

from rota.engine.change import Change
from rota.engine.openings import open_deadline
from rota.engine.scheduled_runs import is_busy, record_firing
from rota.model.runs import Record
from rota.model.timetable import Firing, Timetable, judge
from rota.model.triggers import TIME, answer
from rota.store import signals
from rota.store.schedules import Cursor


def ticks(change: Change, cursor: Cursor, timetable: Timetable, due: list[Firing]) -> None:
    """Once a tick goes unanswered so do the rest of its date, and they share one record."""
    for (day, skip), group in groupby(due, lambda each: (each.date, each.skip)):
        row = list(group)
        for number, each in enumerate(row):
            tick(change, cursor, timetable, each)
            left = len(row) - number - 1
            if not skip and left > 1 and signals.heard_of(change.tx, cursor.name, TIME):
                signals.forget(change.tx, cursor.name, [(day.isoformat(), TIME)])
                unmet = Firing(row[-2].time, day, "unmet", timetable.schedule.trigger)
                unmet = unmet._replace(series=left, since=each.time)
                record_firing(change, cursor, timetable, unmet, "schedule", False)
                tick(change, cursor, timetable, row[-1])
                break


def tick(change: Change, cursor: Cursor, timetable: Timetable, firing: Firing) -> None:
    if firing.skip:
        firing = judge(firing, cursor.job, cursor.state == "paused", ())
        record_firing(change, cursor, timetable, firing, "schedule", False)
        return
    give_up_ticks(change, cursor, timetable, timetable.schedule.trigger)
    day = firing.date.isoformat()
    if not hear(change, cursor, timetable, TIME, day, firing) and cursor.state == "active":
        open_deadline(change, cursor.job, cursor.name, day, firing.time)


def give_up_ticks(
    change: Change, cursor: Cursor, timetable: Timetable, trigger: str | None
) -> None:
    """Record a tick that the rest of its trigger never answered."""
    for day, at in signals.heard_of(change.tx, cursor.name, TIME):
        signals.forget(change.tx, cursor.name, [(day, TIME)])
        unmet = Firing(at, date.fromisoformat(day), "unmet", trigger)
        record_firing(change, cursor, timetable, unmet, "schedule", False)


def hear(
    change: Change,
    cursor: Cursor,
    timetable: Timetable,
    name: str,
    day: str,
    tick: Firing | None = None,
) -> Record | None:
    """The run that records the firing, if this signal made one. The caller stores the cursor."""
    schedule = timetable.schedule
    assert schedule.condition is not None
    if schedule.count is not None and cursor.fired >= schedule.count:
        return None
    signals.hear(change.tx, cursor.name, day, name, tick.time if tick else change.now)
    heard: dict[str, set[str]] = {"": set()}
    for each, signal, _ in signals.heard(change.tx, cursor.name, ["", day] if day else None):
        heard.setdefault(each, set()).add(signal)
    # An undated signal counts for whichever date it completes first.
    for each in [*filter(None, heard), *([] if day else [""])]:
        if found := answer(schedule.condition, heard[each] | heard[""]):
            used = [(each if signal in heard[each] else "", signal) for signal in found.used]
            signals.forget(change.tx, cursor.name, used)
            dated = any(when for when, _ in used)
            firing = tick or timetable.firing(
                change.now, date.fromisoformat(each) if dated else None
            )
            if firing.skip == "holiday" and TIME in found.used:
                firing = firing._replace(skip=None, detail=None)  # its tick has met the calendar
            if found.vetoed and not firing.skip:
                vetoes = sorted(found.used & schedule.condition.negated)
                firing = firing._replace(skip="vetoed", detail=f"by {', '.join(vetoes)}")
            firing = judge(firing, cursor.job, cursor.state == "paused", change.catalog.blackouts())
            cursor.fired += 1
            busy = is_busy(change, cursor.name)
            return record_firing(
                change, cursor, timetable, firing, "schedule" if tick else "signal", busy
            )
    return None
