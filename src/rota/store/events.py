"""Events: the record of every change, written in the transaction that makes it."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from rota.store.retention import AUDITED
from rota.store.scope import ALWAYS, SITE, Scope, Where, both, either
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
    # Whose it is, if not its job's: the job at the top of its run's tree, or else a team.
    home: str | None = None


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
    scope: Scope = SITE
    about: str | None = None  # a job, with its steps and schedules
    sieve: Where = ALWAYS  # what no index can find


def _where(wanted: Filter) -> tuple[str, list[Any]]:
    tests = {f"{name} = ?": getattr(wanted, name) for name in ("job", "schedule", "run", "actor")}
    tests["type IN (?*)"] = wanted.types
    given = {test: value for test, value in tests.items() if value is not None}
    conditions = [*given, AUDITED] if wanted.audit else list(given)
    return " AND ".join(conditions) or "1 = 1", list(given.values())


def after(tx: Transaction, cursor: int, end: int, wanted: Filter, limit: int) -> list[EventRow]:
    return sorted(_search(tx, wanted, "id > ? AND id <= ? ORDER BY id", cursor, end, limit))[:limit]


def before(
    tx: Transaction, cursor: int, wanted: Filter, limit: int, floor: int = 0
) -> list[EventRow]:
    """Newest first, and no further back than the cursor `floor`."""
    found = _search(tx, wanted, "id < ? AND id >= ? ORDER BY id DESC", cursor, floor, limit)
    return sorted(found)[::-1][:limit]


def count(tx: Transaction, wanted: Filter, most: int) -> int:
    """Each of its searches stops counting at `most`."""
    counting = "SELECT count(*) FROM (SELECT 1 FROM events WHERE {} LIMIT ?) AS n"
    return sum(tx.value(counting.format(sql), *args, most) for sql, args in _parts(wanted))


def _search(tx: Transaction, wanted: Filter, rest: str, *args: int) -> Iterator[EventRow]:
    for where, given in _parts(wanted):
        sql = f"{_SELECT} WHERE {where} AND {rest} LIMIT ?"
        yield from map(EventRow._make, tx.rows(sql, *given, *args))


def _parts(wanted: Filter) -> Iterator[Where]:
    """One search for each rare type, or kind of an actor's events, follows an index in order."""
    rare = wanted.types and not _COMMON.intersection(wanted.types) and not wanted.run
    where, given = _where(wanted._replace(types=None) if rare else wanted)
    kinds = [ALWAYS]
    if rare:
        kinds = [Where(f"type = ? AND {_RARE}", (kind,)) for kind in wanted.types or ()]
    elif wanted.actor and not wanted.audit:
        kinds = [Where(AUDITED), Where(_SUBMITTED)]
    for parts in product(kinds, _subjects(wanted)):
        yield both(Where(where, tuple(given)), *parts, wanted.sieve)


def _subjects(wanted: Filter) -> list[Where]:
    """No event meets two of these. Neither database uses an index for what IS TRUE follows."""
    job, scope = wanted.about, wanted.scope
    if job is None:
        return scope.parts_of_events()
    if not scope.has_job(job):  # It is in the scope only as a call, whatever its own history.
        called = Where("home IS NOT NULL AND (job = ?) IS TRUE", (job,))
        return [both(called, scope.of_jobs("home"))]
    sql, args = either(scope.parts_of_events())
    # A chain's steps leave many more events than people do, so their index is no help there.
    at_home = "(home = ?) IS TRUE" if wanted.audit else "home = ?"
    return [
        Where(f"job = ? AND {sql} IS TRUE", (job, *args)),
        Where(f"{at_home} AND coalesce(job, '') <> ?", (job, job)),
    ]


def head(tx: Transaction) -> int:
    return int(tx.value("SELECT last_event FROM site"))


def has_audited_since(tx: Transaction, cursor: int) -> bool:
    return bool(tx.rows(f"SELECT 1 FROM events WHERE id > ? AND {AUDITED} LIMIT 1", cursor))


def endings(tx: Transaction, cursor: int, scope: Scope) -> list[tuple[str, int]]:
    where, args = either(scope.parts_of_events())
    sql = f"SELECT data, count(*) FROM events WHERE id > ? AND type = 'run.finished' AND {where}"
    return tx.rows(f"{sql} GROUP BY data", cursor, *args)
