"""Adds, changes, pauses and removes schedules at run time."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date as Date
from typing import Any

from rota.definitions.validation import build
from rota.engine.change import Change
from rota.engine.definitions import apply
from rota.engine.files.placing import admit_waiting_files
from rota.engine.gates.admit import admit_waiting
from rota.engine.runs import control
from rota.engine.schedules import fire
from rota.engine.schedules.create_run import is_busy, record_firing
from rota.errors import InvalidError, NotFoundError, StateError
from rota.model.schedules import Range, Schedule
from rota.model.timetable import Firing
from rota.model.views import ScheduleView
from rota.operations.access import ADMINS, OWNERS, allows
from rota.operations.arguments import printable
from rota.operations.definitions import edits
from rota.operations.runs.submission import reachable_job
from rota.operations.schedules.views import schedule_views
from rota.operations.session import Session, isolating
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
        return _view(change, name, edits.add(change, "schedule", name, {**keys, "job": job}))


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
        return _view(change, name, edits.amend(change, old, keys))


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
        return _view(change, name, edits.amend(change, old, {"except": kept + added or None}))


@allows(OWNERS)
def remove(session: Session, name: str) -> None:
    with session.change() as change:
        apply.remove(change, reach(session, change, name))


@allows(OWNERS)
def pause(session: Session, name: str, reason: str | None = None) -> ScheduleView:
    with session.change() as change:
        row = _row_in_state(session, change, name, "active", "paused")
        row.state = "paused"
        change.audit("schedule.paused", job=row.job, schedule=name, note=reason)
        schedules.update(change.tx, [row])
        return _view(change, name)


@allows(OWNERS)
@isolating
def resume(
    session: Session, name: str, replay: bool = False, reason: str | None = None
) -> ScheduleView:
    with session.change() as change:
        row = _row_in_state(session, change, name, "paused", "resumed")
        session.require_job(row.job)
        owed, row.state, row.owed = row.owed, "active", None
        change.audit("schedule.resumed", job=row.job, schedule=name, note=reason, replay=replay)
        timetable = fire.timetable_of(change, row)
        if replay and owed:
            again = Firing(change.now, Date.fromisoformat(owed), caught_up=True)
            record_firing(change, row, timetable, again, "replay", is_busy(change, name))
        fire.aim(change, row, timetable)
        schedules.update(change.tx, [row])
        admit_waiting(change, row.job, "paused")
        admit_waiting_files(change, name)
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


def _require_keys(session: Session, keys: Mapping[str, Any]) -> None:
    """A key may be spelled with an underscore after it, and both ways at once."""
    for key, value in keys.items():
        if key.removesuffix("_") == "listeners" and value:
            session.require(ADMINS, "naming a listener, which is code,")
        if key.removesuffix("_") == "each_file" and value:
            session.require(ADMINS, "each_file, which lists a folder of the nodes,")
        if key.removesuffix("_") == "job":
            session.require_job(str(value))


def reach(session: Session, change: Change, name: str) -> Version:
    """A submitter reaches only what it added at run time."""
    if session.owner is None:
        return edits.current(change, "schedule", name)
    own = [
        each
        for each in schedules.named(change.tx, [printable(name)])
        if each.owner == session.owner
    ]
    if not own or (found := edits.current(change, "schedule", name)).source:
        raise NotFoundError(f'no schedule named "{name:.200}"')
    return found


def _row_in_state(
    session: Session, change: Change, name: str, needed: str, verb: str
) -> ScheduleRow:
    reach(session, change, name)
    (row,) = schedules.named(change.tx, [name])
    fire.catch_up(change, row)
    if row.state != needed:
        raise StateError(f"the schedule {name} is {row.state}, so it cannot be {verb}")
    return row


def _view(change: Change, name: str, warnings: Sequence[str] = ()) -> ScheduleView:
    (view,) = schedule_views(change.tx, schedules.named(change.tx, [name]))
    return replace(view, warnings=list(warnings))
