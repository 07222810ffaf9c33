"""Stores definitions: new versions, retirements, and what they mean for schedules."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from rota.engine import firing
from rota.engine.change import Change
from rota.model.bundle import KINDS
from rota.model.firing import Timetable
from rota.model.schedules import Schedule
from rota.model.spec import Spec
from rota.store import definitions, schedules
from rota.store.definitions import LIVE, Version
from rota.store.schedules import Cursor
from rota.timing.rules import TICK


class Draft(NamedTuple):
    """A definition that is about to be stored."""

    kind: str
    name: str
    spec: Spec
    text: str
    source: str
    digest: str


def draft(kind: str, name: str, spec: Spec, source: str = "") -> Draft:
    text = spec.stored()
    return Draft(kind, name, spec, text, source, hashlib.sha256(text.encode()).hexdigest()[:32])


def store(change: Change, drafts: Sequence[Draft], replaced: Sequence[Version]) -> None:
    """Make the drafts current. Those of `replaced` that have no draft are retired."""
    tx = change.tx
    old = {(version.kind, version.name): version for version in replaced}
    last = {
        kind: definitions.last_numbers(tx, kind, names)
        for kind in KINDS
        if (names := [each.name for each in drafts if each.kind == kind])
    }
    new = {
        (each.kind, each.name): Version(
            *(tx.new_id(), each.kind, each.name, last[each.kind].get(each.name, 0) + 1, LIVE),
            *(each.source, each.digest, each.text, change.now),
        )
        for each in drafts
    }
    definitions.retire(tx, [version.id for version in replaced])
    definitions.insert(tx, list(new.values()))
    for key, version in (old | new).items():
        verb = "retired" if key not in new else "changed" if key in old else "added"
        subject = {version.kind if version.kind in ("job", "schedule") else "name": version.name}
        change.audit(f"{version.kind}.{verb}", None, **subject, version=version.number)
    if any(kind != "schedule" for kind, _ in old | new):
        tx.revise()
    schedules.delete(tx, [name for kind, name in old.keys() - new.keys() if kind == "schedule"])
    _place_schedules(
        change, [(each, new[each[:2]].id) for each in drafts if each.kind == "schedule"]
    )
    tx.wakes = True


def store_private(change: Change, drafts: Sequence[Draft]) -> int:
    """Keep the drafts in a scope of their own, which the same definitions share."""
    whole = "\n".join(sorted(f"{each.kind} {each.name} {each.digest}" for each in drafts))
    scope = int(hashlib.sha256(whole.encode()).hexdigest()[:13], 16) + 1
    if not definitions.names(change.tx, "job", scope):
        rows = [
            Version(
                change.tx.new_id(), d.kind, d.name, 0, scope, d.source, d.digest, d.text, change.now
            )
            for d in drafts
        ]
        definitions.insert(change.tx, rows)
    return scope


def _place_schedules(change: Change, drafts: list[tuple[Draft, int]]) -> None:
    if not drafts:
        return
    names = [each.name for each, _ in drafts]
    known = {cursor.name: cursor for cursor in schedules.named(change.tx, names)}
    change.catalog.preload(cursor.definition for cursor in known.values())
    added = []
    for each, definition in drafts:
        schedule, cursor = each.spec, known.get(each.name)
        assert isinstance(schedule, Schedule)
        if cursor is None:
            owner = change.actor or ""
            cursor = Cursor(
                each.name, definition, "", owner, "active", change.now, change.now - TICK
            )
            added.append(cursor)
        elif _timing(schedule) != _timing(change.catalog.version(Schedule, cursor.definition)):
            # What was due under the old rule is accounted for; the new one has no past.
            firing.catch_up(change, cursor)
            cursor.fired_until = max(cursor.fired_until, change.now)
            cursor.state = "active" if cursor.state == "finished" else cursor.state
        cursor.definition, cursor.job = definition, schedule.job
        firing.aim(change, cursor, Timetable(schedule, cursor.anchor))
    schedules.insert(change.tx, added)
    schedules.update(change.tx, list(known.values()))


def _timing(schedule: Schedule) -> object:
    return schedule.when, schedule.timezone
