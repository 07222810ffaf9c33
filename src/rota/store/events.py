"""Events: the record of every change, written in the transaction that makes it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rota.store.retention import AUDITED
from rota.store.transactions import Transaction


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


_COMMON = {"run.created", "run.started", "run.finished"}
_RARE = "type NOT IN ('run.created', 'run.started', 'run.finished')"
_SUBMITTED = "actor IS NOT NULL AND type = 'run.created'"
_SELECT = f"SELECT {', '.join(EventRow._fields)} FROM events"


def insert(tx: Transaction, rows: Sequence[EventRow]) -> None:
    if rows:
        tx.insert("events", EventRow._fields, rows)


def of_run(tx: Transaction, run: int) -> list[EventRow]:
    return [EventRow(*row) for row in tx.rows(f"{_SELECT} WHERE run = ? ORDER BY id", run)]


class Filter(NamedTuple):
    types: list[str] | None = None
    job: str | None = None
    schedule: str | None = None
    run: int | None = None
    actor: str | None = None
    audit: bool = False  # only what people and tokens did, bar submitting
    owner: str | None = None  # only about this owner's runs and schedules


def _where(wanted: Filter) -> tuple[str, list[Any]]:
    tests = {f"{name} = ?": getattr(wanted, name) for name in ("job", "schedule", "run", "actor")}
    owners = " UNION ALL ".join(
        f"SELECT owner FROM {table} WHERE {match}"
        for table, match in (
            ("live", "live.id = events.run"),
            ("runs", "runs.id = events.run"),
            ("schedules", "events.run IS NULL AND schedules.name = events.schedule"),
        )
    )
    tests |= {"type IN (?*)": wanted.types, f"? IN ({owners})": wanted.owner}
    given = {test: value for test, value in tests.items() if value is not None}
    conditions = [*given, AUDITED] if wanted.audit else list(given)
    return " AND ".join(conditions) or "1 = 1", list(given.values())


def after(tx: Transaction, cursor: int, end: int, wanted: Filter, limit: int) -> list[EventRow]:
    return sorted(_search(tx, wanted, "id > ? AND id <= ? ORDER BY id", cursor, end, limit))[:limit]


def before(tx: Transaction, cursor: int, wanted: Filter, limit: int) -> list[EventRow]:
    """Newest first."""
    return sorted(_search(tx, wanted, "id < ? ORDER BY id DESC", cursor, limit))[::-1][:limit]


def _search(tx: Transaction, wanted: Filter, rest: str, *args: int) -> Iterator[EventRow]:
    """One search for each rare type, or kind of an actor's events, follows an index in order."""
    rare = wanted.types and not _COMMON.intersection(wanted.types) and not wanted.run
    where, given = _where(wanted._replace(types=None) if rare else wanted)
    parts: list[tuple[str, list[str]]] = [("1 = 1", [])]
    if rare:
        parts = [(f"type = ? AND {_RARE}", [kind]) for kind in wanted.types or ()]
    elif wanted.actor and not wanted.audit:
        parts = [(AUDITED, []), (_SUBMITTED, [])]
    for only, more in parts:
        sql = f"{_SELECT} WHERE {where} AND {only} AND {rest} LIMIT ?"
        yield from map(EventRow._make, tx.rows(sql, *given, *more, *args))


def head(tx: Transaction) -> int:
    return int(tx.value("SELECT last_event FROM site"))


def endings(tx: Transaction, cursor: int) -> list[tuple[str, int]]:
    sql = "SELECT data, count(*) FROM events WHERE id > ? AND type = 'run.finished' GROUP BY data"
    return tx.rows(sql, cursor)
