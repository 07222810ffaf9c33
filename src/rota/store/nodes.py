"""Nodes and their heartbeats. A node that starts again has a new id."""

from typing import NamedTuple

from rota.store.scope import Scope
from rota.store.transactions import Transaction


class NodeRow(NamedTuple):
    id: int
    host: str
    pid: int
    slots: int
    queues: str  # joined by commas; empty for all
    private: int  # it takes only the runs that are pinned to it
    lease: float
    state: str  # active, draining, stopped or lost
    started: float
    seen: float
    beat: int  # liveness is judged by this counter, so no two clocks are ever compared
    lacks: str = "[]"  # JSON: the folders and users that runs need and that it does not have
    machine: str = ""  # see `engine/maintenance/machine.py`


def insert(tx: Transaction, node: NodeRow) -> None:
    tx.insert("nodes", NodeRow._fields, [node])


def beat(tx: Transaction, node: int, lacks: str, distance: float | None) -> None:
    """It is safe without the write lock. `distance` is stored in milliseconds."""
    changes = "beat = beat + 1, seen = ?, lacks = ?, distance = ?"
    sql = f"UPDATE nodes SET {changes} WHERE id = ? AND state IN ('active', 'draining')"
    tx.execute(sql, tx.now, lacks, None if distance is None else round(1000 * distance), node)


def set_state(tx: Transaction, node: int, state: str) -> None:
    tx.execute("UPDATE nodes SET state = ? WHERE id = ?", state, node)


def live(tx: Transaction) -> list[NodeRow]:
    sql = f"SELECT {', '.join(NodeRow._fields)} FROM nodes WHERE state IN ('active', 'draining')"
    return [NodeRow(*row) for row in tx.rows(f"{sql} ORDER BY id")]


def by_id(tx: Transaction, ids: list[int]) -> list[NodeRow]:
    sql = f"SELECT {', '.join(NodeRow._fields)} FROM nodes WHERE id IN (?*)"
    return [NodeRow(*row) for row in tx.rows(sql, ids)]


def loads(tx: Transaction, scope: Scope) -> dict[int, int]:
    where, args = scope.of_runs()
    sql = f"SELECT node, count(*) FROM live WHERE node IS NOT NULL AND {where} GROUP BY node"
    return dict(tx.rows(sql, *args))


def latest(tx: Transaction, limit: int) -> list[NodeRow]:
    sql = f"SELECT {', '.join(NodeRow._fields)} FROM nodes ORDER BY id DESC LIMIT ?"
    return [NodeRow(*row) for row in tx.rows(sql, limit)]


def around(tx: Transaction, instant: float) -> tuple[float | None, float | None]:
    """When a node that had started by then was last seen, and when the next one started."""
    last = "SELECT max(seen) FROM nodes WHERE private = 0 AND started <= ?"
    following = "SELECT min(started) FROM nodes WHERE private = 0 AND started > ?"
    return tx.value(last, instant), tx.value(following, instant)


def slots_in_use(tx: Transaction) -> dict[int, int]:
    """A function that waits for other runs has given up its slot."""
    sql = "SELECT node, count(*) FROM live WHERE node IS NOT NULL AND status = 'running'"
    return dict(tx.rows(f"{sql} GROUP BY node"))
