"""Counts of the notifications that have come in quick succession."""

from collections.abc import Collection
from dataclasses import astuple, dataclass

from rota.store.transactions import Transaction


@dataclass(slots=True)
class Storm:
    key: str
    count: int = 0
    last: float = 0.0  # when its latest message came
    digest: int | None = None  # the outbox entry that gathers its messages


def by_key(tx: Transaction, keys: list[str]) -> list[Storm]:
    rows = tx.rows("SELECT key, count, last, digest FROM storms WHERE key IN (?*)", keys)
    return [Storm(*row) for row in rows]


def put(tx: Transaction, found: Collection[Storm]) -> None:
    tx.execute("DELETE FROM storms WHERE key IN (?*)", [each.key for each in found])
    tx.insert("storms", ["key", "count", "last", "digest"], [astuple(each) for each in found])


def forget_before(tx: Transaction, instant: float) -> None:
    tx.execute("DELETE FROM storms WHERE last < ?", instant)
