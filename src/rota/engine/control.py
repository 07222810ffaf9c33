"""Stops, holds and releases runs."""

from rota.engine.admission import admit
from rota.engine.change import Change
from rota.engine.endings import end_stopped
from rota.errors import StateError
from rota.model.runs import Record, Stop
from rota.store import runs

# A timeout can be retried, so anything that a person asked for outweighs it.
_WEIGHT = {"timeout": 0, "cancel": 1, "operator": 2, "parent": 2, "shutdown": 2}


def stop(change: Change, run: Record, how: Stop) -> None:
    """End a run that has nothing under way; ask the rest to end."""
    if run.ended:
        return
    if run.stop is None or _WEIGHT[how] > _WEIGHT[run.stop]:
        run.stop, change.stopped = how, True
        change.touch(run)
    if run.state.get("open"):
        for child in change.find(runs.unfinished_children, run.id):
            stop(change, child, "cancel" if how == "cancel" else "parent")
    elif run.node is None:
        end_stopped(change, run)


def hold(change: Change, run: Record) -> None:
    if run.status not in ("scheduled", "waiting", "queued"):
        raise StateError(f"run {run.id} is {run.status}; only one that has not started can be held")
    change.move(run, "held")


def release(change: Change, run: Record) -> None:
    if run.status != "held":
        raise StateError(f"run {run.id} is {run.status}, not held")
    admit(change, run)
