"""Looks again at the runs whose time has come."""

from rota.engine import control
from rota.engine.admission import admit
from rota.engine.change import Change
from rota.store import runs

_BATCH = 1000


def wake_due(change: Change) -> None:
    for run in change.find(runs.woken, _BATCH):
        if run.wake is None:  # an earlier one in the batch has dealt with it
            continue
        if run.status == "running":  # a chain, at its timeout
            run.wake = None
            change.touch(run)
            control.stop(change, run, "timeout")
        else:
            admit(change, run)
