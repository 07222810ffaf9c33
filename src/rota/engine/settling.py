"""Takes in what a node's runner has reported. Safe to repeat, for a commit that may have failed."""

from collections.abc import Callable, Sequence

from rota.engine import creation, endings
from rota.engine.change import Change
from rota.model.attempts import LogChunk, Outcome, Report
from rota.model.runs import Record
from rota.store import logs


def settle(
    change: Change, reports: Sequence[Report], learn: Callable[[Record, float], None]
) -> None:
    found = change.get({report.run for report in reports})
    chunks = [each for each in reports if isinstance(each, LogChunk) and each.run in found]
    logs.append(change.tx, chunks)
    for outcome in reports:
        if not isinstance(outcome, Outcome) or (run := found.get(outcome.run)) is None:
            continue
        if is_current(run, outcome.attempt):
            if outcome.ending != "unstarted":
                learn(run, outcome.seconds)
            endings.take_outcome(change, run, outcome)
        elif outcome.attempt in run.state.get("lost", ()):
            _take_late(change, run, outcome)


def is_current(run: Record, attempt: int) -> bool:
    """The fence. A node that stalled past its lease may report late; this shuts it out."""
    return not run.ended and run.node is not None and run.attempt == attempt


def _take_late(change: Change, run: Record, outcome: Outcome) -> None:
    run.state["lost"].remove(outcome.attempt)
    change.touch(run)
    if outcome.ending == "lost":
        return
    change.event(
        "run.reported_late", run, attempt=outcome.attempt, ending=outcome.ending, code=outcome.code
    )
    if run.status == "unknown" and run.attempt == outcome.attempt and run.parent is None:
        creation.reopen(change, run)
        endings.take_outcome(change, run, outcome)
