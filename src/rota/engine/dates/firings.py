"""Puts each firing on its job date's record."""

from collections.abc import Iterator

from msgspec import structs

from rota.engine.change import Change
from rota.model.job_dates import NOT_ITS_FIRING, Excuse, Fired, skipped
from rota.model.runs import RunRow
from rota.model.timetable import Firing, Timetable

_MAX_DATES = 2600  # of a row of skipped firings, since job dates are kept for seven years


def note(
    change: Change, schedule: str, timetable: Timetable, firing: Firing, run: RunRow | None
) -> None:
    """`run` is None for a tick that waits for the rest of its trigger."""
    if firing.skip in NOT_ITS_FIRING:
        return
    job = timetable.schedule.job
    for each in _one_for_each_date(timetable, firing):
        day = each.date.isoformat()
        has_rule = bool(timetable.schedule.when) and each.by_rule
        is_first = not change.dates.record(job, day).firings
        origin = each.time if has_rule else change.dates.origin(job, day)
        record = change.dates.edit(job, day)
        if is_first:
            record.origin = origin
        earlier = record.firings.get(schedule)
        period = timetable.period_of_firing(each) if has_rule else None
        if timetable.schedule.follows:  # It may be given a rule before the day is out.
            period = f"date {day}"
        fired = earlier or Fired(each.time)
        fired = structs.replace(fired, period=fired.period or period)
        has_a_run = earlier is not None and earlier.run is not None and earlier.skip is None
        if not firing.skip:
            fired = structs.replace(fired, run=run and run.id, skip=None, excuse=None)
        elif not has_a_run:
            fired = structs.replace(fired, run=run and run.id, excuse=None)
            fired = fired if fired.status else skipped(fired, firing.skip)
        record.firings[schedule] = fired
        if firing.skip:  # It may have been the last that the date's result was waiting for.
            change.dates.stir(job, day)


def _one_for_each_date(timetable: Timetable, firing: Firing) -> Iterator[Firing]:
    if firing.since is not None:
        since = max(firing.since, firing.time - _MAX_DATES * 86400)
        earlier = timetable.first_of_each_date(since, firing.time)
        yield from (each for each in earlier if each.date != firing.date)
    yield firing


def excuse(change: Change, run: RunRow, why: Excuse) -> None:
    """The run is about to be skipped, because its date turns out not to be due."""
    record = change.dates.edit(run.job, run.date)
    schedule = record.schedule_of(run) or ""
    if (fired := record.firings.get(schedule)) and fired.status is None and fired.run == run.id:
        record.firings[schedule] = structs.replace(fired, excuse=why)
