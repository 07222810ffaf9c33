"""What a chain that ended early has left undone, and which calls it stopped at."""

from typing import NamedTuple

from rota.errors import UnreadableError
from rota.model.chain_state import CheckUndo
from rota.model.runs import RunRow
from rota.model.statuses import UNSUCCESSFUL
from rota.operations.runs.views import definition_used
from rota.store import chains, runs
from rota.store.transactions import Transaction


class Remainder(NamedTuple):
    undone: list[str]  # each a step, or STEP/CALL
    calls: list[RunRow]  # whose repair lets the chain go on; none if it was stopped


def remainder(tx: Transaction, run: RunRow) -> Remainder:
    """It looks into the chains that this one called, too."""
    if run.chain is None or run.status not in UNSUCCESSFUL:
        return Remainder([], [])
    try:
        steps = [step["name"] for step in definition_used(tx, run)["steps"]]
    except UnreadableError:
        return Remainder(["whichever steps it has left (its definition cannot be read)"], [])
    if run.chain.step is None:  # It never began, though a rerun may have kept earlier results.
        first = run.chain.resumes_at.index if run.chain.resumes_at else 0
        return Remainder(steps[first:], [])
    step, calls = steps[run.chain.step], []
    # After a failed undo, the chain goes on once the undo is repaired, and restarts the step.
    is_undoing = isinstance(run.chain.next_task, CheckUndo)
    rows = chains.calls_of(tx, run.id, run.chain.pass_number, undo=is_undoing)
    undone = [f"{step}/{row.name}" for row in rows if row.reason == "unmet"]
    names = {row.child: row.name for row in rows if row.status in UNSUCCESSFUL and row.child}
    for child in sorted(runs.by_id(tx, list(names)), key=lambda each: each.id):
        place = step if names[child.id] == step else f"{step}/{names[child.id]}"
        inner = remainder(tx, child)
        undone += [f"{place}/{each}" for each in inner.undone]
        calls += inner.calls or [child]
    undone += steps[run.chain.step + 1 :]
    return Remainder(undone, calls if run.status == "failed" else [])
