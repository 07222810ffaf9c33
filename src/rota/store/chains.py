"""A chain's progress: its passes through steps, and the calls of each pass.

The calls that undo a pass have a table of their own, with the same columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple

from rota.model.chain_state import CallState
from rota.model.encoding import to_json
from rota.model.run_state import HandedLoop
from rota.model.statuses import CallStatus, Final, PassStatus, Reason
from rota.model.structs import from_json, to_plain
from rota.store.transactions import Transaction

TABLES = ("passes", "calls", "undo_calls")


@dataclass(slots=True)
class PassRow:
    run: int
    number: int
    step: str
    status: PassStatus
    started: float | None = None
    finished: float | None = None
    message: str | None = None
    handler: str | None = None


class PassEnd(NamedTuple):
    status: Final
    finished: float
    message: str | None
    handler: str | None
    run: int
    number: int


@dataclass(slots=True)
class CallRow:
    run: int
    pass_number: int
    position: int
    name: str
    status: CallStatus = "pending"
    reason: Reason | None = None
    child: int | None = None
    # These two are copies of the child's, so that a later step needs only this table.
    return_code: int | None = None
    outputs: str | None = None
    unmet: int = 0  # how many of its needs are still open
    data: str | None = None  # JSON: the row that it is for, or the parameters of an undo
    undo: bool = False  # which table it is in


_PASS = [field.name for field in fields(PassRow)]
_CALL_KEY = ["run", "pass", "position"]
_CALL_PROGRESS = ["status", "reason", "child", "return_code", "outputs", "unmet"]
_CALL = [*_CALL_KEY, "name", *_CALL_PROGRESS, "data"]
_pass_values = attrgetter(*_PASS)
_call_values = attrgetter("run", "pass_number", "position", "name", *_CALL_PROGRESS, "data")
_call_progress = attrgetter(*_CALL_PROGRESS, "run", "pass_number", "position")


def _table(undo: bool) -> str:
    return "undo_calls" if undo else "calls"


def _passes(tx: Transaction, where: str, *args: Any) -> list[PassRow]:
    rows = tx.rows(f"SELECT {', '.join(_PASS)} FROM passes WHERE {where}", *args)
    return [PassRow(*row) for row in rows]


def _calls(tx: Transaction, undo: bool, where: str, *args: Any) -> list[CallRow]:
    rows = tx.rows(f"SELECT {', '.join(_CALL)} FROM {_table(undo)} WHERE {where}", *args)
    return [CallRow(*row, undo) for row in rows]  # type: ignore[call-arg]


def passes_of(tx: Transaction, runs: list[int]) -> list[PassRow]:
    return _passes(tx, "run IN (?*) ORDER BY run, number", runs)


def latest_pass(tx: Transaction, run: int, step: str) -> PassRow | None:
    found = _passes(tx, "run = ? AND step = ? ORDER BY number DESC LIMIT 1", run, step)
    return found[0] if found else None


def calls_of(tx: Transaction, run: int, pass_number: int, *, undo: bool = False) -> list[CallRow]:
    return _calls(tx, undo, "run = ? AND pass = ? ORDER BY position", run, pass_number)


def calls_of_chains(tx: Transaction, runs: list[int], pass_number: int) -> list[CallRow]:
    where = "run IN (?*) AND pass = ? ORDER BY run, position"
    return _calls(tx, False, where, runs, pass_number)


def calls_at(tx: Transaction, run: int, pass_number: int, positions: list[int]) -> list[CallRow]:
    where = "run = ? AND pass = ? AND position IN (?*)"
    return _calls(tx, False, where, run, pass_number, positions)


def row_of(tx: Transaction, run: int, call: CallState) -> CallRow:
    where = "run = ? AND pass = ? AND position = ?"
    (row,) = _calls(tx, call.undo, where, run, call.pass_number, call.position)
    return row


def open_call(tx: Transaction, run: int, child: int) -> CallRow | None:
    where = "run = ? AND child = ? AND status = 'open'"
    found = _calls(tx, False, where, run, child) or _calls(tx, True, where, run, child)
    return found[0] if found else None


def ready_calls(
    tx: Transaction, run: int, pass_number: int, limit: int, *, undo: bool
) -> list[CallRow]:
    where = "run = ? AND pass = ? AND status = 'ready' ORDER BY position LIMIT ?"
    return _calls(tx, undo, where, run, pass_number, limit)


def all_calls(tx: Transaction, runs: list[int]) -> list[CallRow]:
    where = "run IN (?*) ORDER BY run, pass, position"
    return _calls(tx, False, where, runs) + _calls(tx, True, where, runs)


def insert_passes(tx: Transaction, passes: Sequence[PassRow]) -> None:
    if passes:
        tx.insert("passes", _PASS, [_pass_values(each) for each in passes])


def end_passes(tx: Transaction, ends: Sequence[PassEnd]) -> None:
    if ends:
        tx.update("passes", ["status", "finished", "message", "handler"], ["run", "number"], ends)


def mark_pass(tx: Transaction, run: int, number: int, status: PassStatus) -> None:
    tx.execute("UPDATE passes SET status = ? WHERE run = ? AND number = ?", status, run, number)


def add_to_handler(tx: Transaction, run: int, number: int, text: str) -> None:
    sql = "UPDATE passes SET handler = handler || ? WHERE run = ? AND number = ?"
    tx.execute(sql, text, run, number)


def set_loop(tx: Transaction, run: int, number: int, loop: HandedLoop) -> None:
    """Keep the rows that a pass has made for the next step."""
    sql = "UPDATE passes SET loop = ? WHERE run = ? AND number = ?"
    tx.execute(sql, to_json(to_plain(loop)), run, number)


def loop_of(tx: Transaction, run: int, number: int) -> HandedLoop | None:
    text = tx.value("SELECT loop FROM passes WHERE run = ? AND number = ?", run, number)
    return from_json(text, HandedLoop) if text else None


def insert_calls(tx: Transaction, calls: Sequence[CallRow]) -> None:
    for undo in {each.undo for each in calls}:
        tx.insert(_table(undo), _CALL, [_call_values(each) for each in calls if each.undo == undo])


def update_calls(tx: Transaction, calls: Sequence[CallRow]) -> None:
    for undo in {each.undo for each in calls}:
        rows = [_call_progress(each) for each in calls if each.undo == undo]
        tx.update(_table(undo), _CALL_PROGRESS, _CALL_KEY, rows)


def skip_unstarted(tx: Transaction, run: int, pass_number: int) -> None:
    where = "run = ? AND pass = ? AND status IN ('pending', 'ready')"
    for table in ("calls", "undo_calls"):
        sql = f"UPDATE {table} SET status = 'skipped', reason = 'unmet' WHERE {where}"
        tx.execute(sql, run, pass_number)
