"""Opens the deadline of a run that is yet to be made."""

from rota.engine.change import Change
from rota.engine.deadlines.firings import has_fired
from rota.model.jobs import Job
from rota.store import deadlines
from rota.store.deadlines import DeadlineRow


def open_deadline(
    change: Change, job: str, schedule: str, day: str, due: float, *, even_if_past: bool = True
) -> None:
    tx, spec = change.tx, change.catalog.called_job(job).spec
    if spec.deadline is None or deadlines.awaiting(tx, schedule, day):
        return
    if not even_if_past and spec.deadline.after(due, spec.timezone) <= change.now:
        return
    if has_fired(change, job, schedule, day, due):
        return
    deadlines.put(tx, [new_deadline(change, job, spec, schedule, day, due)])
    change.wake_nodes_at(change.now)


def new_deadline(
    change: Change, name: str, job: Job, schedule: str | None, day: str, due: float
) -> DeadlineRow:
    assert job.deadline is not None
    instant, margin = job.deadline.after(due, job.timezone), job.deadline.margin
    return DeadlineRow(
        id=change.tx.new_id(),
        job=name,
        date=day,
        schedule=schedule,
        run=None,
        zone=job.timezone,
        since=due,
        instant=instant,
        margin=margin,
        look_at=change.now,
    )
