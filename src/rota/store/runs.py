"""Runs, as the engine reads and writes them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from rota.model.runs import RunRow
from rota.model.statuses import Status
from rota.store import state_codec
from rota.store.connection import Row
from rota.store.scope import Scope
from rota.store.transactions import Transaction

_NAMES = [name for name in RunRow.__struct_fields__ if name not in state_codec.PARTS]
_FIXED, _CHANGING = _NAMES[: _NAMES.index("status")], _NAMES[_NAMES.index("status") :]
_all_columns, _changing_columns = attrgetter(*_NAMES), attrgetter(*_CHANGING)
fixed_columns = attrgetter(*_FIXED)  # those that `update_live` leaves as they are
# `in_doubt` follows from the state, and is stored so that queries can find such runs.
_DERIVED = ["state", "in_doubt"]
_SELECTED = ", ".join([*_NAMES, "state"])


def _from_row(row: Row) -> RunRow:
    state = row[-1]
    return RunRow(*row[:-1], **state_codec.decode(state)) if state else RunRow(*row[:-1])


def select(tx: Transaction, table: str, where: str, *args: Any) -> list[RunRow]:
    return list(map(_from_row, tx.rows(f"SELECT {_SELECTED} FROM {table} WHERE {where}", *args)))


def by_id(tx: Transaction, ids: Sequence[int]) -> list[RunRow]:
    """Those that exist, finished or not."""
    found = select(tx, "live", "id IN (?*)", list(ids)) if ids else []
    if rest := set(ids) - {run.id for run in found}:
        found += select(tx, "runs", "id IN (?*)", list(rest))
    return found


def insert(tx: Transaction, table: str, runs: Sequence[RunRow]) -> None:
    if runs:
        tx.insert(table, _NAMES + _DERIVED, [_all_columns(run) + _derived(run) for run in runs])


def update_live(tx: Transaction, runs: Sequence[RunRow]) -> None:
    if runs:
        rows = [(*_changing_columns(run), *_derived(run), run.id) for run in runs]
        tx.update("live", _CHANGING + _DERIVED, ["id"], rows)


def delete(tx: Transaction, table: str, ids: list[int]) -> None:
    if ids:
        tx.execute(f"DELETE FROM {table} WHERE id IN (?*)", ids)


def _derived(run: RunRow) -> tuple[str | None, int | None]:
    return state_codec.encode(run), 1 if run.in_doubt else None


def woken(tx: Transaction, limit: int) -> list[RunRow]:
    return select(tx, "live", f"wake <= ? ORDER BY wake LIMIT {limit}", tx.now)


def ready(tx: Transaction, routing_key: str, limit: int, roots: list[int]) -> list[RunRow]:
    """With `roots`, only runs below those."""
    below, args = ("AND root IN (?*)", [roots]) if roots else ("", [])
    where = f"status = 'queued' AND routing_key = ? {below} ORDER BY priority DESC, id LIMIT ?"
    return select(tx, "live", where, routing_key, *args, limit)


def undisturbed(tx: Transaction, ids: list[int], node: int) -> list[int]:
    where = "node + 0 = ? AND status = 'running' AND stop IS NULL AND state IS NULL"
    return tx.column(f"SELECT id FROM live WHERE id IN (?*) AND {where}", ids, node)


def on_node(tx: Transaction, node: int) -> list[RunRow]:
    return select(tx, "live", "node = ? ORDER BY id", node)


def pinned_to(tx: Transaction, node: int, limit: int = 2**31) -> list[RunRow]:
    return select(tx, "live", "pin = ? ORDER BY id LIMIT ?", node, limit)


def unfinished_versions(tx: Transaction) -> list[Row]:
    """Each job that has an unfinished run, with each version that one has."""
    return tx.rows("SELECT DISTINCT job, version FROM live")


def unfinished_of_versions(tx: Transaction, versions: list[int]) -> list[RunRow]:
    return select(tx, "live", "version IN (?*) ORDER BY id", versions)


def unfinished_children(tx: Transaction, parent: int) -> list[RunRow]:
    return select(tx, "live", "parent = ? ORDER BY id", parent)


def has_unfinished_children(tx: Transaction, parent: int) -> bool:
    return bool(tx.rows("SELECT 1 FROM live WHERE parent = ? LIMIT 1", parent))


def unsuccessful_children(tx: Transaction, parent: int) -> list[RunRow]:
    where = "parent = ? AND status NOT IN ('succeeded', 'skipped') ORDER BY id"
    return select(tx, "runs", where, parent)


def children_ids(tx: Transaction, parent: int) -> list[int]:
    sql = "SELECT id FROM live WHERE parent = ? UNION ALL SELECT id FROM runs WHERE parent = ?"
    return sorted(tx.column(sql, parent, parent))


def unfinished_statuses(tx: Transaction, ids: list[int]) -> dict[int, Status]:
    return dict(tx.rows("SELECT id, status FROM live WHERE id IN (?*)", ids))


def questions(tx: Transaction, scope: Scope, limit: int) -> list[RunRow]:
    where, args = scope.of_runs()
    return select(tx, "live", f"reason = 'question' AND {where} ORDER BY id LIMIT ?", *args, limit)


def unfinished_tree(tx: Transaction, root: int) -> list[RunRow]:
    return select(tx, "live", "id = ? OR root = ? ORDER BY id", root, root)


def of_schedule(tx: Transaction, name: str) -> list[RunRow]:
    return select(tx, "live", "schedule = ? ORDER BY id", name)


def deferred(tx: Transaction, schedule: str, job: str, date: str, due: float) -> list[RunRow]:
    """The run, if any, that a blackout has put off and that can stand for this firing too."""
    alike = "schedule = ? AND job = ? AND date = ? AND started IS NULL"
    where = f"{alike} AND reason = 'blackout' ORDER BY id LIMIT 1"
    if waiting := select(tx, "live", where, schedule, job, date):
        return waiting
    # A late node may take a window's last firing just after the run was let go.
    where = f"{alike} AND cause <> 'rerun' ORDER BY id DESC LIMIT 1"
    newest = select(tx, "live", where, schedule, job, date)
    return [run for run in newest if (run.admission.deferred_to or 0) > due]


def in_blackout(tx: Transaction) -> list[RunRow]:
    return select(tx, "live", "wake IS NOT NULL AND reason = 'blackout'")


def first_of_schedules(tx: Transaction, names: list[str]) -> dict[str, int]:
    """The id of each schedule's oldest unfinished run, where it has one."""
    sql = "SELECT name, (SELECT min(id) FROM live WHERE schedule = name) FROM schedules"
    rows = tx.rows(f"{sql} WHERE name IN (?*)", names)
    return {name: first for name, first in rows if first is not None}


def unfinished_rerun(tx: Transaction, schedule: str) -> int | None:
    sql = "SELECT min(id) FROM live WHERE schedule = ? AND cause = 'rerun'"
    return tx.value(sql, schedule)  # type: ignore[no-any-return]


def routing_keys(tx: Transaction) -> list[str]:
    """Those that have a run ready, found by hopping along the index."""
    lowest = "SELECT min(routing_key) FROM live WHERE status = 'queued'"
    return tx.column(
        f"""WITH RECURSIVE hop(found) AS (
            {lowest}
            UNION ALL
            SELECT ({lowest} AND routing_key > hop.found) FROM hop WHERE hop.found IS NOT NULL
        ) SELECT found FROM hop WHERE found IS NOT NULL"""
    )


def stops_for(tx: Transaction, node: int) -> list[Row]:
    return tx.rows("SELECT id, attempt, stop FROM live WHERE stop IS NOT NULL AND node = ?", node)


def keyed(tx: Transaction, owner: str, job: str, key: str) -> int | None:
    sql = "SELECT run FROM submission_keys WHERE owner = ? AND job = ? AND key = ?"
    return tx.value(sql, owner, job, key)  # type: ignore[no-any-return]


def remember_key(tx: Transaction, key: str, run: RunRow) -> None:
    tx.insert(
        "submission_keys",
        ["owner", "job", "key", "run", "at"],
        [(run.owner, run.job, key, run.id, tx.now if run.parent is None else None)],
        "ON CONFLICT (owner, job, key) DO UPDATE SET run = excluded.run",
    )


def starts_below(tx: Transaction, top: RunRow) -> dict[int, float | None]:
    """When the run started, and each run below it, by id."""
    select = "SELECT id, parent, started FROM {} WHERE root = ?"
    root = top.root or top.id
    sql = f"{select.format('live')} UNION ALL {select.format('runs')} ORDER BY id"
    found = {top.id: top.started}
    for id, parent, started in tx.rows(sql, root, root):
        if parent in found:
            found[id] = started
    return found
