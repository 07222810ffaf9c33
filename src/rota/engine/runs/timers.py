"""Looks again at the runs whose `wake` has come."""

from rota.engine.chains import advance as chain_advance
from rota.engine.change import Change
from rota.engine.gates.admit import admit
from rota.engine.isolation.attend import attend, batch_size
from rota.engine.runs import control
from rota.model.runs import RunRow
from rota.store import runs

_BATCH = 1000


def wake_due(change: Change) -> None:
    for run in change.find(runs.woken, batch_size(change, _BATCH)):
        if run.wake is not None:  # Otherwise an earlier one in the batch has dealt with it.
            attend(change, _wake, run)


def _wake(change: Change, run: RunRow) -> None:
    ends_by = run.this_attempt.ends_by
    if ends_by is not None and ends_by <= change.now:
        run.wake = None
        if run.status == "held":  # It ran out of time because of the hold, so it is not retried.
            run.this_attempt.halted = True
        control.stop(change, run, "timeout")
    elif run.under_way == "chain":
        chain_advance.advance(change, run)
    elif run.under_way is None:
        admit(change, run)
