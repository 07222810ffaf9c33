"""Searches over runs, finished or not, and their removal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rota.model.runs import FINAL, Record
from rota.store import runs
from rota.store.database import Transaction


@dataclass(frozen=True)
class Filter:
    job: str | None = None
    statuses: Sequence[str] = ()
    schedule: str | None = None
    parent: int | None = None
    root: int | None = None
    date: str | None = None


def page(tx: Transaction, wanted: Filter, before: int | None, limit: int) -> list[Record]:
    """The newest runs with an id below `before`."""
    found: list[Record] = []
    for table, where, args in _searches(wanted):
        if before is not None:
            where, args = f"{where} AND id < ?", [*args, before]
        found += runs.select(tx, table, f"{where} ORDER BY id DESC LIMIT ?", *args, limit)
    return sorted(found, key=lambda run: -run.id)[:limit]


def count(tx: Transaction, wanted: Filter) -> int:
    return sum(
        tx.value(f"SELECT count(*) FROM {table} WHERE {where}", *args)
        for table, where, args in _searches(wanted)
    )


def _searches(wanted: Filter) -> list[tuple[str, str, list[Any]]]:
    """One search for each table and final status, so that each can follow an index in order."""
    given = {
        column: value
        for column in ("job", "schedule", "parent", "root", "date")
        if (value := getattr(wanted, column)) is not None
    }
    where = " AND ".join(f"{column} = ?" for column in given) or "1 = 1"
    args = list(given.values())
    if not wanted.statuses:
        return [("live", where, args), ("runs", where, args)]
    searches = []
    if unfinished := [status for status in wanted.statuses if status not in FINAL]:
        searches.append(("live", f"{where} AND status IN (?*)", [*args, unfinished]))
    for status in FINAL.intersection(wanted.statuses):
        rare = " AND status <> 'succeeded'" * (status != "succeeded")
        searches.append(("runs", f"{where} AND status = ?{rare}", [*args, status]))
    return searches


def unfinished_counts(tx: Transaction) -> dict[str, int]:
    return dict(tx.rows("SELECT status, count(*) FROM live GROUP BY status"))


def oldest_unfinished(tx: Transaction, limit: int) -> list[Record]:
    return runs.select(tx, "live", "parent IS NULL ORDER BY id LIMIT ?", limit)


def recent_trouble(tx: Transaction, since: float, limit: int) -> list[Record]:
    wanted = Filter(statuses=("failed", "killed", "unknown"))
    found = (run for run in page(tx, wanted, None, 10 * limit) if run.parent is None)
    return [run for run in found if (run.finished or 0) >= since][:limit]


def latest_of_jobs(tx: Transaction) -> dict[str, Record]:
    newest = "SELECT (SELECT max(id) FROM runs WHERE job = name) FROM definitions"
    ids = tx.column(f"{newest} WHERE scope = 0 AND kind = 'job' AND retired IS NULL")
    ids += tx.column("SELECT max(id) FROM live GROUP BY job")
    found = runs.by_id(tx, [each for each in ids if each is not None])
    return {run.job: run for run in sorted(found, key=lambda run: run.id)}


def with_unfinished_parts(tx: Transaction, roots: list[int]) -> set[int]:
    return set(tx.column("SELECT DISTINCT root FROM live WHERE root IN (?*)", roots))


def erase_trees(tx: Transaction, roots: list[int]) -> int:
    """Remove these runs and all below them. What people did to them stays on record."""
    ids = roots + tx.column("SELECT id FROM runs WHERE root IN (?*)", roots)
    for table in ("logs", "passes", "calls", "submission_keys"):
        tx.execute(f"DELETE FROM {table} WHERE run IN (?*)", ids)
    tx.execute(
        "DELETE FROM events WHERE run IN (?*) AND (actor IS NULL OR type = 'run.created')", ids
    )
    runs.delete(tx, "runs", ids)
    return len(ids)
