"""The instants at which a run would be late to start, or would have run too long."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rota.store.transactions import Transaction


class AlarmRow(NamedTuple):
    """It is about a run, about a call that a chain has yet to make, or about a firing to come."""

    id: int
    kind: Literal["late", "overrun"]
    job: str
    date: str
    since: float  # when the work was due, or started
    instant: float
    look_at: float
    run: int | None = None
    callee: str | None = None  # the job that the run, a chain, has yet to call
    schedule: str | None = None  # that has yet to make the run
    raised: int = 0  # Its event has been sent, and the run that comes later must not send another.


def _select(tx: Transaction, where: str, *args: Any) -> list[AlarmRow]:
    sql = f"SELECT {', '.join(AlarmRow._fields)} FROM alarms WHERE {where}"
    return [AlarmRow(*row) for row in tx.rows(sql, *args)]


def due(tx: Transaction, limit: int) -> list[AlarmRow]:
    return _select(tx, "look_at <= ? ORDER BY look_at, id LIMIT ?", tx.now, limit)


def of_runs(tx: Transaction, runs: list[int]) -> list[AlarmRow]:
    return _select(tx, "run IN (?*) ORDER BY id", runs) if runs else []


def awaiting(tx: Transaction, schedule: str, date: str) -> list[AlarmRow]:
    """Those of the firings that are to come, oldest first."""
    return _select(tx, "run IS NULL AND schedule = ? AND date = ? ORDER BY since", schedule, date)


def insert(tx: Transaction, rows: Sequence[AlarmRow]) -> None:
    if rows:
        tx.insert("alarms", AlarmRow._fields, rows)


def delete(tx: Transaction, rows: Sequence[AlarmRow]) -> None:
    if rows:
        tx.execute("DELETE FROM alarms WHERE id IN (?*)", [each.id for each in rows])


def stir_awaiting(tx: Transaction) -> None:
    """Have those looked at that still follow their job's definition."""
    tx.execute("UPDATE alarms SET look_at = ? WHERE run IS NULL AND raised = 0", tx.now)
