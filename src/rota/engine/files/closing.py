"""Closes the dates of a schedule with `each_file`, so that what follows them can go on."""

from datetime import date, timedelta

from rota.engine.change import Change
from rota.engine.dates import firings, orders
from rota.engine.dates.graph import Link, graph_of
from rota.engine.gates.bypass import BypassGate
from rota.engine.schedules.create_run import new_scheduled_run
from rota.model import file_dates
from rota.model.conditions import LOOK_BACK
from rota.model.listing import some_of
from rota.model.runs import RunRow
from rota.model.statuses import SkipReason
from rota.model.timetable import Firing, Timetable
from rota.store.schedules import ScheduleRow


def close_dates(change: Change, row: ScheduleRow, first: date, timetable: Timetable) -> int:
    """Those from `first` on that are over by its `fired_until`. Gives how many."""
    open_date = file_dates.date_at(timetable, row.fired_until)
    count = min((open_date - first).days, LOOK_BACK)
    for back in range(count, 0, -1):
        close(change, row, timetable, open_date - timedelta(back))
    return max(0, count)


def close(change: Change, row: ScheduleRow, timetable: Timetable, day: date) -> None:
    """A date that has had no file gets a run that says so, unless none was expected."""
    dates, job, text = change.dates, row.job, day.isoformat()
    dates.forget_dues()
    dates.stir(job, text)
    record = dates.record(job, text)
    is_bypassed = record.orders.has_unused_bypass and not record.orders.skip
    fired = record.firings.get(row.name)
    if fired and not (is_bypassed and fired.skip):
        return
    if not file_dates.is_expected(timetable, day) and not is_bypassed:
        return
    firing = Firing(file_dates.ends(timetable, day), day)
    run = new_scheduled_run(change, row, timetable.schedule, "schedule", day, firing.time)
    if is_bypassed:
        firings.note(change, row.name, timetable, firing, run)
        _bypass(change, run)
    elif order := record.orders.skip:
        _skip(change, run, timetable, firing, "operator", order.told("skipped it"))
    else:
        _skip(change, run, timetable, firing, "no_file", timetable.schedule.each_file or "")
        _tell_if_needed(change, run)


def _skip(
    change: Change, run: RunRow, timetable: Timetable, firing: Firing, why: SkipReason, detail: str
) -> None:
    firings.note(change, run.schedule or "", timetable, firing._replace(skip=why), run)
    change.end(run, "skipped", why, detail)
    change.dates.forget_dues()


def _bypass(change: Change, run: RunRow) -> None:
    """It has no file to run with, so it must never wait at a gate and then be let go."""
    change.dates.note_new_run(run)
    orders.pass_on(change, run, uses_up=True)
    verdict = BypassGate().enter(change, run)
    assert verdict is not None
    change.end(run, verdict.status, verdict.reason, verdict.message)


def _tell_if_needed(change: Change, run: RunRow) -> None:
    dates = change.dates
    if not dates.due(run.job, run.date).excuse:  # Another run gives the date its result.
        return
    links = graph_of(change).links_to(change, run.job)
    needy = {link.job for link in links if _needs_it_every_date(link)}
    # One that its own rule does not run on this date loses nothing.
    if jobs := sorted(job for job in needy if not dates.due_by_rule(job, run.date).excuse):
        dates.edit(run.job, run.date).dropped = run.id
        note = f"No file came for {run.date}, so {some_of(jobs, 5)} will not run for that date."
        change.event("run.dropped", run, note=note, dates=1)


def _needs_it_every_date(link: Link) -> bool:
    is_required = link.entry is None or link.entry.is_required
    return link.by != "trigger" and link.needs_success and is_required
