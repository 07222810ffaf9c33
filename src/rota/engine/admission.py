"""Decides whether a run that has not started is ready to."""

from rota.engine.change import Change
from rota.model.runs import Record
from rota.store import runs


def admit(change: Change, run: Record) -> None:
    """Move the run to `queued`, or to whatever it must wait for. Safe to call again."""
    not_before = run.state.get("retry_at", run.due)
    if not_before > change.now:
        change.move(run, "scheduled", wake=not_before)
    elif run.state.get("in_turn") and not _first_of_schedule(change, run):
        change.move(run, "waiting", "overlap")
    else:
        change.move(run, "queued")


def _first_of_schedule(change: Change, run: Record) -> bool:
    assert run.schedule is not None
    change.write_runs()
    return runs.first_of_schedules(change.tx, [run.schedule]).get(run.schedule, run.id) == run.id


def admit_next_in_turn(change: Change, schedules: list[str]) -> None:
    change.write_runs()
    for run in change.get(runs.first_of_schedules(change.tx, schedules).values()).values():
        if (run.status, run.reason) == ("waiting", "overlap"):
            admit(change, run)
