"""The files that are stored with runs. One is listed only once its last chunk has come."""

from collections.abc import Sequence
from typing import NamedTuple

from rota.store.transactions import Transaction

_ERASED_AT_ONCE = 32 * 2**20


class Chunk(NamedTuple):
    name: str
    position: int
    size: int  # of the whole file
    modified: float
    data: bytes


class Stored(NamedTuple):
    run: int
    attempt: int
    name: str
    size: int
    modified: float


def add(tx: Transaction, run: int, attempt: int, chunks: Sequence[Chunk]) -> None:
    """Safe to repeat, for a commit whose answer was lost."""
    rows = [(run, attempt, int(c.position + len(c.data) == c.size), *c) for c in chunks]
    columns = ["run", "attempt", "is_last", *Chunk._fields]
    tx.insert("artifacts", columns, rows, "ON CONFLICT DO NOTHING")


def of_runs(tx: Transaction, ids: list[int]) -> list[Stored]:
    sql = f"SELECT {', '.join(Stored._fields)} FROM artifacts WHERE run IN (?*) AND is_last = 1"
    return sorted(Stored(*row) for row in tx.rows(sql, ids))


def chunk(tx: Transaction, run: int, attempt: int, name: str, position: int) -> bytes | None:
    sql = "SELECT data FROM artifacts WHERE run = ? AND attempt = ? AND name = ? AND position = ?"
    return tx.value(sql, run, attempt, name, position)  # type: ignore[no-any-return]


def erase_some(tx: Transaction, ids: list[int]) -> bool:
    """If these runs have more than a transaction should erase, erase a part and say so."""
    sql = "SELECT run, sum(length(data)) FROM artifacts WHERE run IN (?*) GROUP BY run"
    first, total = [], 0
    for run, size in tx.rows(sql, ids):
        first.append(run)
        if (total := total + size) > _ERASED_AT_ONCE:
            tx.execute("DELETE FROM artifacts WHERE run IN (?*)", first)
            return True
    return False
