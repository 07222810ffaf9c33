"""Opens the deadline of a run that a trigger has yet to make."""

from rota.engine.change import Change
from rota.model.jobs import Job
from rota.store import deadlines, history
from rota.store.deadlines import Due


def open_deadline(change: Change, job: str, schedule: str, day: str, due: float) -> None:
    tx, spec = change.tx, change.catalog.called_job(job).spec
    if spec.deadline is None or deadlines.awaiting(tx, schedule, day):
        return
    change.write_runs()
    latest = history.page(tx, history.Filter(job=job, date=day, schedule=schedule), None, 1)
    if latest and latest[0].due >= due:  # it has been triggered already
        return
    deadlines.put(tx, [new_deadline(change, job, spec, schedule, day, due)])
    change.announce(change.now)


def new_deadline(
    change: Change, name: str, job: Job, schedule: str | None, day: str, due: float
) -> Due:
    assert job.deadline is not None
    instant, margin = job.deadline.after(due, job.timezone), job.deadline.margin
    made = Due(change.tx.new_id(), name, day, schedule, None, job.timezone, due, instant, margin)
    made.look_at = change.now
    return made
