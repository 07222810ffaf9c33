"""Versions of definitions. A row's spec never changes, so it can be cached by id for ever."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rota.store import definition_keys, teams
from rota.store.definition_keys import Feature, Reference
from rota.store.scope import SITE, Scope
from rota.store.transactions import Transaction

LIVE = 0  # the scope of what `apply` stores
# A copy of each file's definition that a person has removed, so that `apply` leaves it removed.
REMOVED = -1


class Version(NamedTuple):
    id: int
    kind: str
    name: str
    number: int
    scope: int
    source: str  # empty for one that was made at run time
    digest: str  # of the definition as its file has it, so an edit at run time leaves it alone
    spec: str
    created: float
    retired: float | None = None
    since: int = 0  # These two are revisions of the site.
    until: int | None = None


def _select(tx: Transaction, where: str, *args: Any) -> list[Version]:
    sql = f"SELECT {', '.join(Version._fields)} FROM definitions WHERE {where}"
    return [Version(*row) for row in tx.rows(sql, *args)]


def revision(tx: Transaction) -> int:
    return int(tx.value("SELECT revision FROM site"))


def by_id(tx: Transaction, ids: list[int]) -> list[Version]:
    return _select(tx, "id IN (?*)", ids)


def named(tx: Transaction, kind: str, name: str, scope: int = LIVE) -> Version | None:
    where = "scope = ? AND kind = ? AND name = ? AND retired IS NULL"
    return next(iter(_select(tx, where, scope, kind, name)), None)


def as_of(tx: Transaction, kind: str, name: str, revision: int) -> Version | None:
    where = "kind = ? AND name = ? AND scope = 0 AND since <= ? ORDER BY id DESC LIMIT 1"
    found = _select(tx, where, kind, name, revision)
    return next((each for each in found if each.until is None or each.until > revision), None)


def current(tx: Transaction, kind: str | None = None, scope: int = LIVE) -> list[Version]:
    if kind is None:
        return _select(tx, "scope = ? AND retired IS NULL", scope)
    return _select(tx, "scope = ? AND kind = ? AND retired IS NULL ORDER BY name", scope, kind)


def current_in(tx: Transaction, within: Scope, kind: str) -> list[Version]:
    """The jobs, schedules or blackouts that belong to a scope. No team has any other kind."""
    if within.is_site:
        return current(tx, kind)
    if kind not in ("job", "schedule"):
        found = current(tx, kind) if kind == "blackout" else []
        return [each for each in found if within.has_team(teams.team_in(each.spec))]
    where, args = within.of_jobs("name") if kind == "job" else within.of_schedules()
    if kind == "schedule":
        where = f"name IN (SELECT name FROM schedules WHERE {where})"
    is_current = "scope = 0 AND kind = ? AND retired IS NULL"
    return _select(tx, f"{is_current} AND {where} ORDER BY name", kind, *args)


def gone_jobs(tx: Transaction, within: Scope) -> list[Version]:
    """The last version of each one that is retired."""
    where, args = within.of_jobs("name")
    last = f"SELECT max(id) FROM definitions WHERE scope = 0 AND kind = 'job' AND {where}"
    return _select(tx, f"id IN ({last} GROUP BY name) AND retired IS NOT NULL ORDER BY name", *args)


def guards(tx: Transaction) -> dict[str, set[str]]:
    """The `approve` of each job that has one. A retired job is taken as it last was."""
    sql = """SELECT name, value FROM definition_keys JOIN definitions AS own ON id = definition
        WHERE key = 'approve' AND NOT EXISTS (
            SELECT 1 FROM definitions AS later
            WHERE later.kind = 'job' AND later.name = own.name AND later.id > own.id
            AND later.scope = 0
        )"""
    found: dict[str, set[str]] = {}
    for job, action in tx.rows(sql):
        found.setdefault(job, set()).add(action)
    return found


def current_ids(tx: Transaction) -> set[int]:
    return set(tx.column("SELECT id FROM definitions WHERE scope = 0 AND retired IS NULL"))


def ids_from(tx: Transaction, source: str) -> list[int]:
    """Those of the source's current definitions."""
    sql = "SELECT id FROM definitions WHERE scope = 0 AND retired IS NULL AND source = ?"
    return tx.column(f"{sql} ORDER BY id", source)


def names(tx: Transaction, kind: str, scope: int = LIVE) -> list[str]:
    sql = "SELECT name FROM definitions WHERE scope = ? AND kind = ? AND retired IS NULL"
    return tx.column(sql, scope, kind)


def every_name(tx: Transaction, kind: str) -> list[str]:
    return tx.column("SELECT DISTINCT name FROM definitions WHERE kind = ?", kind)


def versions(tx: Transaction, kind: str, name: str) -> list[Version]:
    return _select(tx, "kind = ? AND name = ? AND scope = 0 ORDER BY id", kind, name)


def last_of(tx: Transaction, kind: str, wanted: list[str]) -> list[Version]:
    """The last version of each name. One that only `rota run` has used has its last private one."""
    last = """SELECT coalesce(max(CASE WHEN scope = 0 THEN id END), max(id)) FROM definitions
        WHERE kind = ? AND name IN (?*) GROUP BY name"""
    return _select(tx, f"id IN ({last}) ORDER BY id", kind, wanted)


def numbers(tx: Transaction, ids: list[int]) -> dict[int, int]:
    return dict(tx.rows("SELECT id, number FROM definitions WHERE id IN (?*)", ids))


def last_numbers(tx: Transaction, kind: str, wanted: list[str]) -> dict[str, int]:
    sql = "SELECT name, max(number) FROM definitions WHERE kind = ? AND name IN (?*) GROUP BY name"
    return dict(tx.rows(sql, kind, wanted))


def insert(tx: Transaction, rows: Sequence[Version]) -> None:
    if rows:
        tx.has_new_definitions = True
        tx.insert("definitions", Version._fields, rows)
        definition_keys.add(tx, [(each.id, each.spec) for each in rows if each.scope == LIVE])
        jobs = (each for each in rows if (each.scope, each.kind) == (LIVE, "job"))
        teams.place_jobs(tx, [(each.name, each.spec) for each in jobs])


def retire(tx: Transaction, ids: list[int], revision: int) -> None:
    if ids:
        sql = "UPDATE definitions SET retired = ?, until = ? WHERE id IN (?*)"
        tx.execute(sql, tx.now, revision, ids)


def delete(tx: Transaction, ids: list[int]) -> None:
    """Only for the scope `REMOVED`, whose rows nothing refers to."""
    if ids:
        tx.execute("DELETE FROM definitions WHERE id IN (?*) AND scope = ?", ids, REMOVED)


def move(tx: Transaction, sources: dict[int, str]) -> None:
    if sources:
        tx.update("definitions", ["source"], ["id"], [(to, each) for each, to in sources.items()])


def latest_with(
    tx: Transaction, kind: str, wanted: list[str], feature: Feature
) -> list[tuple[str, int]]:
    """The name and id of each one's last version, if that has the feature."""
    last = "SELECT max(id) FROM definitions WHERE kind = ? AND name IN (?*) AND scope = 0"
    has_it = "SELECT 1 FROM definition_keys WHERE key = ? AND value = '' AND definition = id"
    sql = (
        f"SELECT name, id FROM definitions WHERE id IN ({last} GROUP BY name) AND EXISTS ({has_it})"
    )
    return tx.rows(sql, kind, wanted, feature)


def having(tx: Transaction, kind: str, key: Reference, value: str) -> list[Version]:
    """Every applied version, retired ones too, that names this job, queue or signal."""
    naming = "SELECT definition FROM definition_keys WHERE key = ? AND value = ?"
    return _select(tx, f"id IN ({naming}) AND kind = ? ORDER BY id", key, value, kind)


def dedicated_queues(tx: Transaction) -> set[str]:
    """Those that some current job or call is dedicated to."""
    sql = "SELECT DISTINCT value FROM definition_keys JOIN definitions ON id = definition"
    return set(tx.column(f"{sql} WHERE key = 'dedicated' AND retired IS NULL AND scope = 0"))


def tagged(tx: Transaction, tag: str) -> list[str]:
    """The current jobs that have the tag."""
    having = "SELECT definition FROM definition_keys WHERE key = 'tag' AND value = ?"
    return tx.column(
        f"SELECT name FROM definitions WHERE id IN ({having}) AND retired IS NULL", tag
    )


def tags(tx: Transaction, within: Scope = SITE) -> list[str]:
    sql = "SELECT DISTINCT value FROM definition_keys JOIN definitions ON id = definition"
    where, args = within.of_jobs("name")
    return tx.column(f"{sql} WHERE key = 'tag' AND retired IS NULL AND {where}", *args)


def sources(tx: Transaction) -> list[str]:
    """Every one that there has been."""
    return tx.column("SELECT DISTINCT source FROM definitions WHERE scope = 0 AND source <> ''")


def ever_of(tx: Transaction, sources: list[str]) -> list[Version]:
    return _select(tx, "scope = 0 AND source IN (?*)", sources)


def in_force(tx: Transaction, kind: str, instant: float) -> list[Version]:
    where = "kind = ? AND scope = 0 AND created <= ? AND (retired IS NULL OR retired > ?)"
    return _select(tx, where, kind, instant, instant)


def unchanged_since(tx: Transaction, version: Version, key: str) -> float:
    """When the key got the value that it has in this version, with no retirement in between."""
    since, value = version.created, json.loads(version.spec).get(key)
    line = versions(tx, version.kind, version.name) if version.number > 1 else []
    for earlier in reversed([each for each in line if each.id < version.id]):
        if earlier.retired != since or json.loads(earlier.spec).get(key) != value:
            break
        since = earlier.created
    return since


def backdate(tx: Transaction, kind: str, created: Mapping[str, float]) -> None:
    """For a rehearsal, whose definitions stand for ones that were stored at other times."""
    for name, instant in created.items():
        sql = "UPDATE definitions SET created = ? WHERE kind = ? AND name = ?"
        tx.execute(sql, instant, kind, name)


def naming_jobs(tx: Transaction) -> list[tuple[str, str, str, bool]]:
    """Each `after` and each awaited signal of a job: its key and value, whose it is, and whether
    that version is the current one.
    """
    sql = """SELECT key, value, name, retired IS NULL
        FROM definition_keys JOIN definitions ON id = definition
        WHERE key = 'after' OR (key = 'signal' AND value LIKE '%:%')"""
    return tx.rows(sql)
