"""Stores definitions: new versions, retirements, and what they mean for schedules."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from rota.engine.change import Change
from rota.engine.definitions.catalog import Catalog
from rota.engine.gates.admit import admit
from rota.engine.isolation.attend import attend
from rota.engine.schedules import fire, triggers
from rota.errors import UnreadableError
from rota.model.blackouts import Blackout
from rota.model.bundle import KINDS
from rota.model.placing import Place, first_place, next_place
from rota.model.schedules import Schedule
from rota.model.spec import Spec
from rota.model.timetable import Timetable
from rota.model.triggers import TIME
from rota.store import deadlines, definitions, history, runs, schedules, signals
from rota.store.definitions import LIVE, REMOVED, Version
from rota.store.schedules import ScheduleRow
from rota.store.transactions import Transaction
from rota.timing.calendars import BusinessDays
from rota.timing.rules import is_delay

_S = TypeVar("_S", bound=Spec)


class Draft(NamedTuple):
    """A definition that is about to be stored."""

    kind: str
    name: str
    spec: Spec
    text: str
    source: str
    digest: str


def new_draft(kind: str, name: str, spec: Spec, source: str = "") -> Draft:
    text = spec.stored()
    return Draft(kind, name, spec, text, source, hashlib.sha256(text.encode()).hexdigest()[:32])


def store_drafts(change: Change, drafts: Sequence[Draft], replaced: Sequence[Version]) -> None:
    """Make the drafts current. Those of `replaced` that have no draft are retired."""
    tx = change.tx
    old = {(version.kind, version.name): version for version in replaced}
    last = {
        kind: definitions.last_numbers(tx, kind, names)
        for kind in KINDS
        if (names := [each.name for each in drafts if each.kind == kind])
    }
    new = {
        (each.kind, each.name): _version(change, each, last[each.kind].get(each.name, 0) + 1, LIVE)
        for each in drafts
    }
    recalculated = _following(
        change, {name for kind, name in old.keys() & new if kind == "calendar"}
    )
    leaving = schedules.named(tx, [name for kind, name in old if kind == "schedule"])
    # What was due under the old definitions is accounted for under them.
    overdue = _overdue_under_blackouts(change, drafts, replaced)
    rows = {row.name: row for row in (*overdue, *leaving, *recalculated)}
    for row in rows.values():
        fire.catch_up(change, row)
    schedules.update(tx, list(rows.values()))
    definitions.retire(tx, [version.id for version in replaced])
    definitions.insert(tx, list(new.values()))
    for key, version in (old | new).items():
        verb = "retired" if key not in new else "changed" if key in old else "added"
        subject = {version.kind if version.kind in ("job", "schedule") else "name": version.name}
        change.audit(f"{version.kind}.{verb}", None, **subject, version=version.number)
    change.catalog.preload(each.id for each in replaced if each.kind == "schedule")
    has_trigger = any(isinstance(each.spec, Schedule) and each.spec.trigger for each in drafts)
    only_schedules = all(each.kind == "schedule" for each in drafts)
    if has_trigger or not only_schedules or any(_runs_depend_on(change, v) for v in replaced):
        tx.revise()
    schedules.delete(tx, [name for kind, name in old.keys() - new.keys() if kind == "schedule"])
    placed = [(each, new[each.kind, each.name].id) for each in drafts if each.kind == "schedule"]
    _place_schedules(change, placed, rows)
    for row in (rows[c.name] for c in recalculated if ("schedule", c.name) not in old):
        if row.error is None:  # one that could not fire has yet to account for its firings
            row.fired_until = max(row.fired_until, change.now)
        fire.aim(change, row, fire.timetable_of(change, row))
        schedules.update(tx, [row])
    if any(kind in ("blackout", "calendar") for kind, _ in old):
        for run in change.find(runs.in_blackout):
            attend(change, admit, run)
    change.locks.to_recheck.update(name for kind, name in old if kind == "lock")
    if any(kind in ("job", "schedule") for kind, _ in old):
        deadlines.stir_awaiting(tx, at_risk_too=True)
    tx.wakes = True


def remove(change: Change, version: Version) -> None:
    """Retire it at a person's word. That lasts until its entry in its file, if any, changes."""
    store_drafts(change, [], [version])
    if version.source:
        note = version._replace(id=change.tx.new_id(), scope=REMOVED, created=change.now)
        definitions.insert(change.tx, [note])


def store_private(change: Change, drafts: Sequence[Draft]) -> int:
    """Keep the drafts in a scope of their own, which the same definitions share."""
    whole = "\n".join(sorted(f"{each.kind} {each.name} {each.digest}" for each in drafts))
    scope = int(hashlib.sha256(whole.encode()).hexdigest()[:13], 16) + 1
    if not definitions.names(change.tx, "job", scope):
        definitions.insert(change.tx, [_version(change, each, 0, scope) for each in drafts])
    return scope


def _version(change: Change, draft: Draft, number: int, scope: int) -> Version:
    return Version(
        id=change.tx.new_id(),
        kind=draft.kind,
        name=draft.name,
        number=number,
        scope=scope,
        source=draft.source,
        digest=draft.digest,
        spec=draft.text,
        created=change.now,
    )


def _runs_depend_on(change: Change, version: Version) -> bool:
    """Schedules come and go often, and only one with a trigger bears on other runs."""
    if version.kind != "schedule":
        return True
    schedule = _readable(change, Schedule, version.id)
    return schedule is None or schedule.trigger is not None


def _following(change: Change, calendars: set[str]) -> list[ScheduleRow]:
    rows = schedules.every(change.tx) if calendars else []
    change.catalog.preload(row.definition for row in rows)
    specs = ((row, _readable(change, Schedule, row.definition)) for row in rows)
    return [row for row, spec in specs if spec and spec.calendar in calendars]


def _readable(change: Change, kind: type[_S], definition: int) -> _S | None:
    """One that cannot be read must not stand in the way of its own removal or replacement."""
    try:
        return change.catalog.version(kind, definition)
    except UnreadableError:
        return None


def _overdue_under_blackouts(
    change: Change, drafts: Sequence[Draft], replaced: Sequence[Version]
) -> list[ScheduleRow]:
    specs = [each.spec for each in drafts if isinstance(each.spec, Blackout)]
    old = (_readable(change, Blackout, each.id) for each in replaced if each.kind == "blackout")
    specs += [spec for spec in old if spec]
    due = schedules.due(change.tx, 2**31) if specs else []
    return [each for each in due if any(spec.applies_to(each.job) for spec in specs)]


def _place_schedules(
    change: Change, drafts: list[tuple[Draft, int]], known: dict[str, ScheduleRow]
) -> None:
    change.catalog.preload(row.definition for row in known.values())
    added, changed = [], []
    for each, definition in drafts:
        schedule, row, old = each.spec, known.get(each.name), None
        assert isinstance(schedule, Schedule)
        days = change.catalog.days(schedule.calendar)
        if row is None:
            last_run = history.last_of_schedule(change.tx, each.name) if schedule.start else None
            place = first_place(schedule, days, change.now, last_run)
            row = ScheduleRow(
                name=each.name,
                definition=definition,
                job=schedule.job,
                owner=change.actor or "",
                state="active",
                anchor=place.timetable.anchor,
                fired_until=place.fired_until,
            )
            added.append(row)
        else:
            old = _readable(change, Schedule, row.definition)
            place = place_after_change(change.tx, change.catalog, row, schedule, days)
            changed.append(row)
        row.definition, row.job = definition, schedule.job
        _adjust(change, row, place, old)
    schedules.insert(change.tx, added)
    schedules.update(change.tx, changed)


def place_after_change(
    tx: Transaction, catalog: Catalog, row: ScheduleRow, schedule: Schedule, days: BusinessDays
) -> Place:
    try:
        old = Timetable(catalog.version(Schedule, row.definition), row.anchor)
    except UnreadableError:
        # It goes on from where it stopped, so that `missed` decides about the firings since.
        return Place(Timetable(schedule, row.anchor, days), row.fired_until, row.fired)
    delayed = any(map(is_delay, schedule.when))
    last_run = history.last_of_schedule(tx, row.name) if delayed else None
    return next_place(Place(old, row.fired_until, row.fired), schedule, days, tx.now, last_run)


def _adjust(change: Change, row: ScheduleRow, place: Place, old: Schedule | None) -> None:
    timetable, row.fired_until, row.fired = place
    schedule, row.anchor = timetable.schedule, timetable.anchor
    if schedule.paused != bool(old and old.paused):
        row.state = "paused" if schedule.paused else "active"
    if schedule.trigger != (old and old.trigger):
        names = schedule.condition.names if schedule.condition else ()
        if old and TIME not in names:
            triggers.give_up_ticks(change, row, timetable, old.trigger)
        signals.listen(change.tx, row.name, sorted(names))
    fire.aim(change, row, timetable)
