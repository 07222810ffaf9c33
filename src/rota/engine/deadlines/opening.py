"""Opens the deadlines of new runs, and of the work that will follow from them.

That work has no run yet, so its `start_by` is set from here too.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import date

from rota.engine.alarms import setting
from rota.engine.change import Change
from rota.engine.dates.graph import Link, graph_of
from rota.engine.deadlines.create import new_deadline, open_deadline
from rota.engine.deadlines.firings import counts_from, was_lost
from rota.engine.deadlines.monitor import follow_job, miss
from rota.model import planning
from rota.model.jobs import Job
from rota.model.planning import Standing
from rota.model.runs import RunRow
from rota.store import alarms, deadlines


def watch_new_runs(change: Change, made: Sequence[RunRow]) -> None:
    """Open the deadlines of the runs that were just made, and of the work that will follow them."""
    needed, leading = graph_of(change).needed, dict[tuple[str, float], list[RunRow]]()
    for run in made:
        if change.settings(run).deadline and not run.origin.private and not run.origin.backfill:
            _adopt(change, run)
        # The deadlines below a follower were opened with the first run above it.
        if (
            run.job in needed
            and run.counts_for_date
            and run.cause not in ("rerun", "backfill", "after")
        ):
            if run.lapsed:
                _watch_below_lapsed(change, run)
            elif not run.ended:
                leading.setdefault((run.date, run.due), []).append(run)
    for (day, due), runs in leading.items():
        watch_below(change, {run.job for run in runs}, day, due)


def watch_below(
    change: Change,
    jobs: Collection[str],
    day: str,
    due: float | None = None,
    *,
    itself: bool = False,
) -> None:
    """`due` is when the runs of these jobs are. Without it, their night is taken to have begun."""
    watched = deadlines.schedules_awaiting(change.tx, day)
    for job, each in _watched_below(change, jobs, day, itself):
        # A schedule with a rule makes its run, or hears its tick, before that can be late.
        may_be_late = not each.schedule.when and change.catalog.job(job).spec.start_by
        if each.name in watched and not may_be_late:
            continue
        firing = planning.firing_for(each, date.fromisoformat(day), to_come=True)
        origin = firing.time if firing else change.dates.last_origin(job, day)
        since = max(due or 0.0, origin or 0.0) or change.now
        open_deadline(change, job, each.name, day, since, even_if_past=due is not None)
        if may_be_late and not alarms.awaiting(change.tx, each.name, day):
            setting.set_for_firing(change, job, each.name, day, since, even_if_past=due is not None)


def _watch_below_lapsed(change: Change, run: RunRow) -> None:
    for job, each in _watched_below(change, [run.job], run.date, False):
        if each.schedule.when:
            continue
        spec = change.catalog.job(job).spec
        if _was_lost(change, run, spec):
            open_deadline(change, job, each.name, run.date, run.due)
        is_lost = spec.start_by and was_lost(change, run, setting.instant_for(spec, run.due))
        if is_lost and not alarms.awaiting(change.tx, each.name, run.date):
            setting.set_for_firing(change, job, each.name, run.date, run.due)


def _watched_below(
    change: Change, jobs: Collection[str], day: str, itself: bool
) -> Iterator[tuple[str, Standing]]:
    """Each job with a deadline or `start_by` that these lead to, and its schedule yet to fire."""
    dates, triggered = change.dates, set()

    def leads_on(link: Link) -> bool:
        if link.by == "trigger" and link.needs_success:
            triggered.add(link.schedule)
        return link.by in ("after", "trigger") and link.is_same_date and link.needs_success

    for job in [*(jobs if itself else ()), *graph_of(change).below(change, jobs, leads_on)]:
        if (spec := dates.job(job)) is None or not (spec.deadline or spec.start_by):
            continue
        for each in dates.schedules(job):
            schedule = each.schedule
            if schedule.follows:
                is_to_fire = not dates.has_run(job, day)
            elif schedule.trigger:  # If it has a tick, that opens its deadline.
                is_to_fire = not schedule.when and each.name in triggered
            else:
                is_to_fire = bool(spec.after and schedule.when) and each in dates.to_come(job, day)
            if is_to_fire:
                yield job, each


def _adopt(change: Change, run: RunRow) -> None:
    tx, spec = change.tx, change.catalog.job_of(run).spec
    if run.cause == "rerun":
        found = next(iter(deadlines.of_runs(tx, [run.history.rerun_of or 0])), None)
    else:
        found = deadlines.awaiting(tx, run.schedule, run.date) if run.schedule else None
    if found and not found.run:
        found.since = run.due if run.cause == "schedule" and spec.after else found.since
        follow_job(found, spec)
    excused = run.status == "skipped" and not _was_lost(change, run, spec)
    if excused or (found is None and run.cause == "rerun"):
        if found and change.now >= found.instant:  # no node was there to say so
            miss(change, found, None)
        deadlines.delete(tx, [found.id] if found else [])
        return
    deadline = found or new_deadline(
        change, run.job, spec, run.schedule, run.date, counts_from(change, run)
    )
    if found is None and run.cause == "after" and deadline.instant <= change.now:
        return  # It follows the repair of an old date, whose deadline people have heard of.
    deadline.run, deadline.look_at, run.history.deadline = run.id, change.now, deadline.instant
    deadlines.put(tx, [deadline])
    change.wake_nodes_at(change.now)


def _was_lost(change: Change, run: RunRow, job: Job) -> bool:
    deadline = job.deadline
    return deadline is not None and was_lost(change, run, deadline.after(run.due, job.timezone))
