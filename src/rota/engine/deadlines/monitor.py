"""Keeps watch on deadlines. Each is one row, so each of its two events is sent once."""

import math
from collections.abc import Sequence
from datetime import datetime

from rota.engine.change import Change
from rota.engine.deadlines.create import new_deadline, open_deadline
from rota.engine.deadlines.forecast import Forecast
from rota.engine.isolation.attend import attend, batch_size
from rota.errors import UnreadableError
from rota.model.jobs import Job
from rota.model.runs import RunRow
from rota.model.schedules import Schedule
from rota.model.triggers import SENT, TIME
from rota.store import deadlines, schedules, signals
from rota.store.deadlines import DeadlineRow
from rota.store.transactions import Transaction
from rota.timing.zones import zone

_BATCH = 200
_SOONEST, _LATEST = 10.0, 300.0  # between two forecasts
_KEPT = 86400.0  # after it was missed, so that `status` shows it and a late run opens no other


def watch_new_runs(change: Change, made: Sequence[RunRow]) -> None:
    """Open the deadlines of the runs that were just made, and of those that they will trigger."""
    followers = _followers(change) if made else {}
    for run in made:
        spec = change.settings(run)
        if spec.deadline and not run.origin.private:
            _adopt(change, run)
        sends_signals = not (run.parent or run.origin.private or run.cause == "rerun")
        if sends_signals:
            for schedule, job in followers.get(run.job, ()):
                if not run.ended or _was_lost(change, run, change.catalog.called_job(job).spec):
                    open_deadline(change, job, schedule, run.date, run.due)


def _adopt(change: Change, run: RunRow) -> None:
    tx, spec = change.tx, change.catalog.job_of(run).spec
    if run.cause == "rerun":
        found = next(iter(deadlines.of_runs(tx, [run.history.rerun_of or 0])), None)
    else:
        found = deadlines.awaiting(tx, run.schedule, run.date) if run.schedule else None
    if found and not found.run:
        _follow(found, spec)
    excused = run.status == "skipped" and not _was_lost(change, run, spec)
    if excused or (found is None and run.cause == "rerun"):
        if found and change.now >= found.instant:  # no node was there to say so
            _miss(change, found, None)
        deadlines.delete(tx, [found.id] if found else [])
        return
    deadline = found or new_deadline(change, run.job, spec, run.schedule, run.date, run.due)
    deadline.run, deadline.look_at, run.history.deadline = run.id, change.now, deadline.instant
    deadlines.put(tx, [deadline])
    change.wake_nodes_at(change.now)


def _was_lost(change: Change, run: RunRow, job: Job) -> bool:
    """Whether this firing lapsed, and its schedule has no other before the job's deadline."""
    if not run.lapsed or run.schedule is None or job.deadline is None:
        return False
    instant = job.deadline.after(run.due, job.timezone)
    rows = schedules.named(change.tx, [run.schedule])
    timetables = (change.catalog.timetable(each.definition, each.anchor) for each in rows)
    return all((each.next_after(run.due) or instant) >= instant for each in timetables)


def _follow(deadline: DeadlineRow, job: Job) -> None:
    """Until its run is made, a deadline is what the job now says."""
    assert job.deadline is not None
    instant = job.deadline.after(deadline.since, job.timezone)
    if instant > deadline.instant:
        deadline.at_risk = deadline.missed = 0
    deadline.zone, deadline.instant, deadline.margin = job.timezone, instant, job.deadline.margin


def _followers(change: Change) -> dict[str, set[tuple[str, str]]]:
    """For each job, the schedules and jobs with a deadline that its success leads to."""
    memo = change.catalog.memo
    if "followers" not in memo:
        needs: dict[str, list[tuple[str, set[str]]]] = {}
        for row in schedules.named(change.tx, ["", *deadlines.triggers_on_jobs(change.tx)]):
            try:
                condition = change.catalog.version(Schedule, row.definition).condition
            except UnreadableError:  # it is set aside, and people are told, when its signal comes
                continue
            if condition and TIME not in condition.names:  # its tick opens its deadline
                pairs = (name.partition(":") for name in condition.names - condition.negated)
                jobs = {job for job, _, ending in pairs if ending in SENT["succeeded"]}
                needs.setdefault(row.job, []).append((row.name, jobs))
        found: dict[str, set[tuple[str, str]]] = {}
        for job in (job for job in needs if change.catalog.called_or_remains(job).spec.deadline):
            for schedule, direct in needs[job]:
                todo = list(direct)
                while todo:
                    if (schedule, job) not in found.setdefault(above := todo.pop(), set()):
                        found[above] |= {(schedule, job)}
                        todo += [each for _, jobs in needs.get(above, ()) for each in jobs]
        memo["followers"] = {job: {f for f in its if f[1] != job} for job, its in found.items()}
    return memo["followers"]  # type: ignore[no-any-return]


def close(change: Change, ended: Sequence[RunRow]) -> None:
    """For runs that have just ended."""
    if watched := {run.id: run for run in ended if run.history.deadline and run.ended}:
        for deadline in deadlines.of_runs(change.tx, list(watched)):
            _close(change, deadline, watched[deadline.run or 0])
    # A failure puts at risk the deadlines of the jobs that it would have triggered.
    if any(run.status != "succeeded" and not run.parent for run in ended) and _followers(change):
        deadlines.stir_awaiting(change.tx)
        change.wake_nodes_at(change.now)


def _close(change: Change, deadline: DeadlineRow, run: RunRow) -> None:
    if run.status == "succeeded" and change.now > deadline.instant:
        _miss(change, deadline, run)
    if run.status in ("succeeded", "canceled"):
        deadlines.delete(change.tx, [deadline.id])
    else:  # A repair may yet meet it.
        deadline.look_at = change.now
        deadlines.put(change.tx, [deadline])
        change.wake_nodes_at(change.now)


def look(change: Change) -> None:
    forecast = Forecast(change)
    found = deadlines.to_look_at(change.tx, batch_size(change, _BATCH))
    its_run = change.get(deadline.run for deadline in found if deadline.run)
    kept = [d for d in found if attend(change, _look_at, d, its_run.get(d.run or 0), forecast)]
    deadlines.delete(change.tx, [deadline.id for deadline in found])
    deadlines.put(change.tx, kept)


def _look_at(change: Change, deadline: DeadlineRow, run: RunRow | None, forecast: Forecast) -> bool:
    """Says whether the deadline is still to be watched."""
    end = expected_end(forecast, change.tx, deadline, run)
    if not deadline.run and (job := _awaited_job(change, deadline)):
        _follow(deadline, job)
    elif not deadline.run:
        end = None  # the run, when it comes, will not take it over
    if end is None or (
        deadline.missed and change.now >= deadline.instant + _KEPT and not _open(run)
    ):
        return False
    spare = deadline.instant - deadline.margin - end
    if change.now >= deadline.instant:
        _miss(change, deadline, run)
    elif spare < 0 and not deadline.at_risk:
        deadline.at_risk = 1
        told = (
            "cannot end unless someone acts"
            if end == math.inf
            else f"is forecast to end at {_at(end, deadline)}"
        )
        _tell(
            change,
            "at_risk",
            deadline,
            run,
            f"it {told}, and is due by {_at(deadline.instant, deadline)}",
        )
    soon = deadline.instant if deadline.at_risk else change.now + min(_LATEST, max(_SOONEST, spare))
    deadline.look_at = change.now + _KEPT if deadline.missed else min(soon, deadline.instant)
    change.look_again_at(deadline.look_at)
    return True


def _awaited_job(change: Change, deadline: DeadlineRow) -> Job | None:
    job = change.catalog.called_job(deadline.job).spec
    rows = schedules.named(change.tx, [deadline.schedule or ""])
    return job if job.deadline and all(each.job == deadline.job for each in rows) else None


def _open(run: RunRow | None) -> bool:
    return run is not None and not run.ended


def expected_end(
    forecast: Forecast, tx: Transaction, deadline: DeadlineRow, run: RunRow | None
) -> float | None:
    """None if there is no longer any work for the deadline to be about."""
    if deadline.run:
        return forecast.of_run(run) if run else None
    end = forecast.of_firing(deadline.schedule or "", deadline.date)
    ticked = any(
        day == deadline.date for day, _ in signals.heard_of(tx, deadline.schedule or "", TIME)
    )
    return math.inf if end is None and ticked else end


def _miss(change: Change, deadline: DeadlineRow, run: RunRow | None) -> None:
    if not deadline.missed:
        deadline.missed = 1
        _tell(
            change,
            "missed",
            deadline,
            run,
            f"it had not succeeded by {_at(deadline.instant, deadline)}",
        )


def _tell(change: Change, what: str, deadline: DeadlineRow, run: RunRow | None, note: str) -> None:
    by = datetime.fromtimestamp(deadline.instant, zone(deadline.zone))
    change.event(
        f"deadline.{what}",
        run,
        job=deadline.job,
        schedule=deadline.schedule,
        note=note,
        date=deadline.date,
        by=by,
    )


def _at(instant: float, deadline: DeadlineRow) -> str:
    return f"{datetime.fromtimestamp(instant, zone(deadline.zone)):%a %H:%M %Z}"
