"""Adds and changes schedules at run time."""

import uuid
from collections.abc import Mapping
from typing import Any

from rota.definitions import checks
from rota.definitions.validation import build
from rota.engine import applying
from rota.engine.change import Change
from rota.errors import InvalidError
from rota.model.schedules import Schedule
from rota.model.spec import Spec, check_name
from rota.model.views import ScheduleView
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.operations.viewing import schedule_views
from rota.store import definitions, schedules


def add(session: Session, job: str, name: str | None, keys: Mapping[str, Any]) -> ScheduleView:
    name = check_name(name or f"{job:.180}-{uuid.uuid4().hex[:8]}")
    with session.change() as change:
        change.catalog.job(printable(job))
        schedule = build(Schedule, {**keys, "job": job}, f"schedule {name}")
        if definitions.named(change.tx, "schedule", name):
            raise InvalidError(f'a schedule named "{name}" exists already')
        require_sound(change, f"schedule {name}", schedule)
        applying.store(change, [applying.draft("schedule", name, schedule)], [])
        return schedule_views(change.tx, schedules.named(change.tx, [name]))[0]


def require_sound(change: Change, subject: str, spec: Spec) -> None:
    if faults := list(checks.faults(spec, change.catalog.known(), change.now)):
        raise InvalidError(f"{subject}: {'; '.join(fault.text for fault in faults)}")
