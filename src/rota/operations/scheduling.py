"""Adds, changes, pauses and signals schedules at run time."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date as Date
from typing import Any

from rota.definitions.validation import build
from rota.engine.change import Change
from rota.engine.definitions import apply
from rota.engine.runs import control
from rota.engine.schedules import fire
from rota.engine.schedules.create_run import is_busy, record_firing
from rota.errors import InvalidError, NotFoundError, StateError
from rota.model.schedules import Range, Schedule
from rota.model.timetable import Firing
from rota.model.views import JobView, ScheduleView
from rota.operations import editing
from rota.operations.access import ADMINS, OPERATORS, OWNERS, allows
from rota.operations.finding import printable
from rota.operations.session import Session, isolating
from rota.operations.submitting import reachable_job
from rota.operations.viewing import job_view, schedule_views
from rota.store import runs, schedules
from rota.store.definitions import Version
from rota.store.schedules import ScheduleRow

Ranges = Sequence[Mapping[str, Any]]


@allows(OWNERS)
def add(session: Session, job: str, name: str | None, keys: Mapping[str, Any]) -> ScheduleView:
    session.require_job(job)
    _require_keys(session, keys)
    name = name or f"{job:.180}-{uuid.uuid4().hex[:8]}"
    with session.change() as change:
        reachable_job(session, change, job)
        return _view(change, name, editing.add(change, "schedule", name, {**keys, "job": job}))


@allows(OWNERS)
def amend(session: Session, name: str, keys: Mapping[str, Any]) -> ScheduleView:
    _require_keys(session, keys)
    if "paused" in keys:
        raise InvalidError("use pause and resume to change whether a schedule is paused")
    with session.change() as change:
        old = reach(session, change, name)
        if session.owner:  # its globs may have narrowed since it added the schedule
            job = str(keys.get("job") or keys.get("job_") or json.loads(old.spec)["job"])
            session.require_job(job)
            reachable_job(session, change, job)
        return _view(change, name, editing.amend(change, old, keys))


@allows(OWNERS)
def amend_filters(
    session: Session, name: str, add: Ranges = (), remove: Ranges = ()
) -> ScheduleView:
    """Removing a filter that is not there is no error."""
    added, removed = (
        [json.loads(build(Range, each, "filter").stored()) for each in given]
        for given in (add, remove)
    )
    with session.change() as change:
        old = reach(session, change, name)
        instant = change.catalog.version(Schedule, old.id).instant
        gone = {(instant(each["from"]), instant(each["to"])) for each in (*removed, *added)}
        kept = [
            each
            for each in json.loads(old.spec).get("except", [])
            if (instant(each["from"]), instant(each["to"])) not in gone
        ]
        return _view(change, name, editing.amend(change, old, {"except": kept + added or None}))


@allows(OWNERS)
def remove(session: Session, name: str) -> None:
    with session.change() as change:
        apply.remove(change, reach(session, change, name))


@allows(OWNERS)
def pause(session: Session, name: str, reason: str | None = None) -> ScheduleView:
    with session.change() as change:
        cursor = _cursor(session, change, name, "active", "paused")
        cursor.state = "paused"
        change.audit("schedule.paused", job=cursor.job, schedule=name, note=reason)
        schedules.update(change.tx, [cursor])
        return _view(change, name)


@allows(OWNERS)
def resume(
    session: Session, name: str, replay: bool = False, reason: str | None = None
) -> ScheduleView:
    with session.change() as change:
        cursor = _cursor(session, change, name, "paused", "resumed")
        session.require_job(cursor.job)
        owed, cursor.state, cursor.owed = cursor.owed, "active", None
        change.audit("schedule.resumed", job=cursor.job, schedule=name, note=reason, replay=replay)
        timetable = fire.timetable_of(change, cursor)
        if replay and owed:
            again = Firing(change.now, Date.fromisoformat(owed), caught_up=True)
            record_firing(change, cursor, timetable, again, "replay", is_busy(change, name))
        fire.aim(change, cursor, timetable)
        schedules.update(change.tx, [cursor])
        return _view(change, name)


@allows(OWNERS)
@isolating
def cancel_runs(session: Session, name: str, reason: str | None = None) -> list[int]:
    """Cancel the schedule's unfinished runs, even if it has been removed."""
    with session.change() as change:
        found = [
            r
            for r in change.find(runs.of_schedule, printable(name))
            if session.owner in (None, r.owner)
        ]
        if not found:
            reach(session, change, name)
        for run in found:
            change.audit("run.cancel", run, note=reason)
            control.stop(change, run, "cancel")
        return [run.id for run in found]


@allows(OPERATORS)
def set_log_level(session: Session, job: str, level: str) -> JobView:
    with session.change() as change:
        editing.amend(change, editing.current(change, "job", job), {"log_level": level})
        return job_view(editing.current(change, "job", job), None)


def _require_keys(session: Session, keys: Mapping[str, Any]) -> None:
    """A key may be spelled with an underscore after it, and both ways at once."""
    for key, value in keys.items():
        if key.removesuffix("_") == "listeners" and value:
            session.require(ADMINS, "naming a listener, which is code,")
        if key.removesuffix("_") == "job":
            session.require_job(str(value))


def reach(session: Session, change: Change, name: str) -> Version:
    """A submitter reaches only what it added at run time."""
    if session.owner is None:
        return editing.current(change, "schedule", name)
    own = [
        each
        for each in schedules.named(change.tx, [printable(name)])
        if each.owner == session.owner
    ]
    if not own or (found := editing.current(change, "schedule", name)).source:
        raise NotFoundError(f'no schedule named "{name:.200}"')
    return found


def _cursor(session: Session, change: Change, name: str, needed: str, verb: str) -> ScheduleRow:
    reach(session, change, name)
    (cursor,) = schedules.named(change.tx, [name])
    fire.catch_up(change, cursor)
    if cursor.state != needed:
        raise StateError(f"the schedule {name} is {cursor.state}, so it cannot be {verb}")
    return cursor


def _view(change: Change, name: str, warnings: Sequence[str] = ()) -> ScheduleView:
    (view,) = schedule_views(change.tx, schedules.named(change.tx, [name]))
    return replace(view, warnings=list(warnings))
