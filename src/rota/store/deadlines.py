"""Open deadlines, and the past durations that forecasts are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from rota.store.scope import Scope, Where
from rota.store.transactions import Transaction

_RECENT = 9


@dataclass(slots=True)
class DeadlineRow:
    id: int
    job: str
    date: str
    schedule: str | None
    run: int | None
    zone: str
    since: float  # when the work was due
    instant: float
    margin: float
    at_risk: int = 0  # these two say that the event has been sent
    missed: int = 0
    look_at: float = 0.0


_NAMES = [field.name for field in fields(DeadlineRow)]


def _select(tx: Transaction, where: str, *args: Any) -> list[DeadlineRow]:
    return [
        DeadlineRow(*row)
        for row in tx.rows(f"SELECT {', '.join(_NAMES)} FROM deadlines {where}", *args)
    ]


def to_look_at(
    tx: Transaction, limit: int, after: tuple[float, int] = (-1.0, 0)
) -> list[DeadlineRow]:
    where = "WHERE look_at <= ? AND (look_at, id) > (?, ?) ORDER BY look_at, id LIMIT ?"
    return _select(tx, where, tx.now, *after, limit)


def nearest(tx: Transaction, scope: Scope, limit: int) -> list[DeadlineRow]:
    """Those that can still be met come first, and of them those that are at risk."""
    where, args = _within(scope)
    order = "ORDER BY missed, at_risk DESC, instant - margin"
    return _select(tx, f"WHERE {where} {order} LIMIT ?", *args, limit)


def _within(scope: Scope) -> Where:
    """A deadline goes with its run, or with its job while it has none."""
    top = """coalesce(
        (SELECT top FROM live WHERE live.id = deadlines.run),
        (SELECT top FROM runs WHERE runs.id = deadlines.run), job
    )"""
    return scope.of_jobs(top)


def count_others(tx: Transaction, scope: Scope, ids: list[int]) -> tuple[int, int]:
    """How many there are beside these, and how many of those are at risk or missed."""
    late = "count(CASE WHEN at_risk + missed > 0 THEN 1 END)"
    where, args = _within(scope)
    sql = f"SELECT count(*), {late} FROM deadlines WHERE NOT (id IN (?*)) AND {where}"
    ((others, others_late),) = tx.rows(sql, [0, *ids], *args)
    return others, others_late


def of_runs(tx: Transaction, runs: list[int]) -> list[DeadlineRow]:
    return _select(tx, "WHERE run IN (?*)", runs)


def awaiting(tx: Transaction, schedule: str, date: str) -> DeadlineRow | None:
    found = _select(tx, "WHERE run IS NULL AND schedule = ? AND date = ?", schedule, date)
    return found[0] if found else None


def schedules_awaiting(tx: Transaction, date: str) -> set[str]:
    return set(tx.column("SELECT schedule FROM deadlines WHERE run IS NULL AND date = ?", date))


def put(tx: Transaction, rows: Sequence[DeadlineRow]) -> None:
    if rows:
        delete(tx, [each.id for each in rows])
        tx.insert("deadlines", _NAMES, list(map(attrgetter(*_NAMES), rows)))


def delete(tx: Transaction, ids: list[int]) -> None:
    if ids:
        tx.execute("DELETE FROM deadlines WHERE id IN (?*)", ids)


def stir_awaiting(tx: Transaction) -> None:
    """Have every deadline looked at whose work waits for other work."""
    behind_others = "run IS NULL OR run IN (SELECT run FROM after_waits)"
    tx.execute(f"UPDATE deadlines SET look_at = ? WHERE {behind_others}", tx.now)


def stir_behind(tx: Transaction, jobs: list[str]) -> None:
    """The same for the work of these jobs or that waits for them, unless it is at risk already."""
    waits = "run IN (SELECT run FROM after_waits WHERE job IN (?*))"
    for where in ("run IS NULL AND job IN (?*)", waits):
        tx.execute(f"UPDATE deadlines SET look_at = ? WHERE at_risk = 0 AND {where}", tx.now, jobs)


def stir_of_runs(tx: Transaction, runs: list[int]) -> None:
    tx.execute("UPDATE deadlines SET look_at = ? WHERE at_risk = 0 AND run IN (?*)", tx.now, runs)


def still_to_come(tx: Transaction, runs: list[int]) -> set[int]:
    """Those of the runs whose deadline has yet to be met or missed."""
    return set(tx.column("SELECT run FROM deadlines WHERE run IN (?*) AND missed = 0", runs))


def recent_successes(tx: Transaction, job: str) -> list[tuple[int, float]]:
    """Each one's id and seconds, newest first. A rerun may have done only a part."""
    latest = "SELECT * FROM runs WHERE job = ? AND status = 'succeeded' ORDER BY id DESC LIMIT ?"
    whole = "forced = 0 AND started IS NOT NULL AND cause <> 'rerun' AND attempt = 1"
    sql = f"SELECT id, finished - started FROM ({latest}) AS latest WHERE {whole} ORDER BY id DESC"
    return tx.rows(sql, job, 3 * _RECENT)[:_RECENT]
