"""Takes a run that has not started through the gates, as far as the queue."""

from rota.engine.change import Change
from rota.engine.gates.blackout import blackout_at
from rota.engine.gates.gate import NeverOpens
from rota.engine.gates.order import BEFORE_THE_QUEUE
from rota.engine.isolation.attend import attend
from rota.engine.locks import holders
from rota.model.runs import RunRow
from rota.store import runs


def admit(change: Change, run: RunRow) -> None:
    """Move the run to `queued`, or to whatever it must wait for. It is safe to call again."""
    start_by = run.admission.start_by if run.started is None else None
    if start_by is not None and start_by <= change.now:
        change.end(run, "skipped", "too_late")
        return
    for gate in BEFORE_THE_QUEUE:
        verdict = gate.enter(change, run)
        if verdict is None:
            continue
        if isinstance(verdict, NeverOpens):
            change.end(run, verdict.status, verdict.reason, verdict.message)
            return
        wake = min((each for each in (verdict.wake, start_by) if each is not None), default=None)
        change.move(run, verdict.status, verdict.reason, wake=wake, message=verdict.message)
        if verdict.reason != "lock":
            holders.stand_aside(change, run)
        return
    change.move(run, "queued", wake=start_by)


def still_ready(change: Change, run: RunRow) -> bool:
    """A last look before a claim, since a blackout may have begun while the run was queued."""
    if run.chain is not None and run.under_way:
        return True
    if (run.wake is not None and run.wake <= change.now) or blackout_at(change, run, change.now):
        admit(change, run)
    return run.status == "queued"


def admit_next_in_turn(change: Change, schedules: list[str]) -> None:
    """For schedules that have had a run end."""
    for run in change.get(runs.first_of_schedules(change.tx, schedules).values()).values():
        if (run.status, run.reason) == ("waiting", "overlap"):
            attend(change, admit, run)
