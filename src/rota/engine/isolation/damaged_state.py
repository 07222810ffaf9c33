"""Rebuilds from other tables what a run needs in order to end, if its state cannot be read.

Without this it would keep its locks for ever, and its chain would never hear of its end.
"""

from rota.engine.change import Change
from rota.model.chain_state import CallState, ChainState
from rota.model.run_state import PlaceInLine
from rota.model.runs import RunRow
from rota.store import chains, locks


def rebuild(change: Change, ended: list[RunRow]) -> None:
    for run in ended:
        if run.damage is not None:
            _rebuild(change, run)


def _rebuild(change: Change, run: RunRow) -> None:
    holds = locks.holds(change.tx)
    run.admission.locks_held = {each.lock: each.units for each in holds if each.run == run.id}
    if waits := locks.waits_of(change.tx, run.id):
        run.admission.in_line = PlaceInLine(waits[0].place, tuple(each.lock for each in waits))
    if run.parent and (row := chains.open_call(change.tx, run.parent, run.id)):
        run.call = CallState(row.pass_number, row.position, row.undo, awaited=True)
    if run.chain is None and chains.passes_of(change.tx, [run.id]):
        run.chain = ChainState()
