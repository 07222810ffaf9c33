"""Opens the deadline of a run that a trigger has yet to make."""

from rota.engine.change import Change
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
    instant, margin = spec.deadline.after(due, spec.timezone), spec.deadline.margin
    made = Due(tx.new_id(), job, day, schedule, None, spec.timezone, due, instant, margin)
    made.look_at = change.now
    deadlines.put(tx, [made])
    change.announce(change.now)
