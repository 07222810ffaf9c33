"""Events: the record of every change, written in the transaction that makes it."""

from collections.abc import Sequence
from typing import NamedTuple

from rota.store.database import Transaction


class EventRow(NamedTuple):
    id: int
    at: float
    type: str
    run: int | None
    job: str | None
    schedule: str | None
    actor: str | None  # a person or a token; none for the engine's own doing
    note: str | None
    data: str | None  # JSON


_SELECT = f"SELECT {', '.join(EventRow._fields)} FROM events"


def insert(tx: Transaction, rows: Sequence[EventRow]) -> None:
    if rows:
        tx.insert("events", EventRow._fields, rows)


def of_run(tx: Transaction, run: int) -> list[EventRow]:
    return [EventRow(*row) for row in tx.rows(f"{_SELECT} WHERE run = ? ORDER BY id", run)]


def after(tx: Transaction, cursor: int, limit: int) -> list[EventRow]:
    rows = tx.rows(f"{_SELECT} WHERE id > ? ORDER BY id LIMIT ?", cursor, limit)
    return [EventRow(*row) for row in rows]
