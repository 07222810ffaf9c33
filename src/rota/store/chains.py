"""A chain's progress: its passes through steps, and the calls of each pass."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from rota.store.database import Transaction


@dataclass(slots=True)
class Pass:
    run: int
    number: int
    step: str
    status: str
    started: float | None = None
    finished: float | None = None
    message: str | None = None
    handler: str | None = None


@dataclass(slots=True)
class CallRow:
    run: int
    number: int  # of the pass
    position: int
    name: str
    status: str = "pending"  # then "open" while its child is unfinished, then as that ended
    child: int | None = None
    # Copies of the child's, so that a later step reads one table whatever became of the child.
    return_code: int | None = None
    outputs: str | None = None
    data: str | None = None  # JSON: the row that it is for
    unmet: int = 0  # how many of its needs are still open


_PASS = [field.name for field in fields(Pass)]
_CALL = ["pass" if field.name == "number" else field.name for field in fields(CallRow)]
_pass_values = attrgetter(*_PASS)
_call_values = attrgetter(*(field.name for field in fields(CallRow)))


def _passes(tx: Transaction, where: str, *args: Any) -> list[Pass]:
    return [Pass(*row) for row in tx.rows(f"SELECT {', '.join(_PASS)} FROM passes {where}", *args)]


def _calls(tx: Transaction, where: str, *args: Any) -> list[CallRow]:
    rows = tx.rows(f"SELECT {', '.join(_CALL)} FROM calls {where}", *args)
    return [CallRow(*row) for row in rows]


def passes_of(tx: Transaction, runs: list[int]) -> list[Pass]:
    return _passes(tx, "WHERE run IN (?*) ORDER BY run, number", runs)


def latest_pass(tx: Transaction, run: int, step: str) -> Pass | None:
    found = _passes(tx, "WHERE run = ? AND step = ? ORDER BY number DESC LIMIT 1", run, step)
    return found[0] if found else None


def calls_of(tx: Transaction, run: int, number: int) -> list[CallRow]:
    return _calls(tx, "WHERE run = ? AND pass = ? ORDER BY position", run, number)


def all_calls(tx: Transaction, runs: list[int]) -> list[CallRow]:
    return _calls(tx, "WHERE run IN (?*) ORDER BY run, pass, position", runs)


def add_passes(tx: Transaction, passes: Sequence[Pass]) -> None:
    if passes:
        tx.insert("passes", _PASS, [_pass_values(each) for each in passes])


def end_pass(tx: Transaction, run: int, number: int, status: str, message: str | None) -> None:
    sql = "UPDATE passes SET status = ?, finished = ?, message = ? WHERE run = ? AND number = ?"
    tx.execute(sql, status, tx.now, message, run, number)


def add_calls(tx: Transaction, calls: Sequence[CallRow]) -> None:
    if calls:
        tx.insert("calls", _CALL, [_call_values(each) for each in calls])


def end_calls(tx: Transaction, calls: Sequence[CallRow]) -> None:
    rows = [(c.status, c.return_code, c.outputs, c.run, c.number, c.position) for c in calls]
    tx.update("calls", ["status", "return_code", "outputs"], _CALL[:3], rows)
