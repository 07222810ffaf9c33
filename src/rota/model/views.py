"""What users are shown. These are the objects of the client, and the JSON of the command line."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from rota.model.runs import FINAL, Cause, Status


@dataclass(frozen=True, slots=True)
class CallView:
    name: str
    status: str
    run: int | None


@dataclass(frozen=True, slots=True)
class StepView:
    """One pass through a step. A step that was never reached has one too, with no times."""

    name: str
    status: str
    started: dt.datetime | None = None
    finished: dt.datetime | None = None
    message: str | None = None
    handler: str | None = None
    calls: list[CallView] = field(default_factory=list)
    undo: list[CallView] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ExternalView:
    adapter: str
    handle: str | None
    times: dict[str, dt.datetime]  # when it last entered each phase
    starts: int
    last_start: dt.datetime | None
    polls: int
    last_poll: dt.datetime | None
    error: str | None
    can_suspend: bool
    can_resume: bool
    suspended: bool
    handler: int | None  # the run of its `on_error`


@dataclass(frozen=True, slots=True)
class Run:
    """One execution of a job, as it was when it was read. Times are in the job's zone."""

    id: int
    job: str
    version: int | None  # None for the private definitions of `rota run`
    status: Status
    reason: str | None
    message: str | None
    date: dt.date
    params: dict[str, Any]
    outputs: dict[str, Any]
    return_code: int | None
    attempt: int
    parent: int | None
    schedule: str | None
    cause: Cause
    owner: str
    queue: str
    node: int | None
    warning: bool
    forced: bool
    count: int  # of the firings that a skipped run stands for
    phase: str | None
    due: dt.datetime
    started: dt.datetime | None
    finished: dt.datetime | None
    description: str | None = None  # of a loop's row
    rerun_of: int | None = None
    external: ExternalView | None = None
    steps: list[StepView] | None = None  # of a chain; lists of runs leave them out

    @property
    def ended(self) -> bool:
        return self.status in FINAL


@dataclass(frozen=True, slots=True)
class Event:
    cursor: int
    time: dt.datetime
    type: str
    run: int | None
    job: str | None
    schedule: str | None
    actor: str | None
    note: str | None
    data: dict[str, Any]

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Event":
        cursor, at, kind, run, job, schedule, actor, note, data = row
        time = dt.datetime.fromtimestamp(at, dt.UTC)
        return cls(cursor, time, kind, run, job, schedule, actor, note, json.loads(data or "{}"))


@dataclass(frozen=True, slots=True)
class EventPage:
    events: list[Event]
    cursor: int  # to go on from
    more: bool


@dataclass(frozen=True, slots=True)
class LogPiece:
    attempt: int
    offset: int  # in the attempt's two streams together; a jump is what the cap left out
    stream: Literal["out", "err"]
    data: bytes


@dataclass(frozen=True, slots=True)
class JobView:
    name: str
    version: int
    description: str
    source: str
    applied: dt.datetime
    retired: dt.datetime | None
    definition: dict[str, Any]
    last_run: Run | None = None

    @property
    def kind(self) -> str:
        kinds = {"steps": "chain", "call": "python", "external": "external", "run": "command"}
        return next(kind for key, kind in kinds.items() if self.definition.get(key))


@dataclass(frozen=True, slots=True)
class ScheduleView:
    name: str
    job: str
    state: str
    description: str
    owner: str
    source: str | None  # None for one that was added at run time
    next: dt.datetime | None
    error: str | None
    definition: dict[str, Any]
    heard: list[str] = field(default_factory=list)  # by its trigger so far: NAME or NAME@DATE
    warnings: list[str] = field(default_factory=list)  # about the change that was just made


@dataclass(frozen=True, slots=True)
class NodeView:
    id: int
    host: str
    pid: int
    state: str
    slots: int
    running: int
    queues: list[str]
    started: dt.datetime
    seen: dt.datetime
    silent: bool  # for longer than its lease


@dataclass(frozen=True, slots=True)
class Holder:
    run: int
    job: str
    status: str  # of a holder that has ended, `rota release` frees the lock
    units: int
    since: dt.datetime


@dataclass(frozen=True, slots=True)
class LockView:
    name: str
    units: int
    description: str
    holders: list[Holder]
    waiting: int
    next: list[int]  # the first runs in its line


@dataclass(frozen=True, slots=True)
class QueueView:
    name: str
    limit: int | None
    description: str
    running: int
    queued: int
    nodes: list[int]  # that serve it
    held_by: str | None
    note: str | None


@dataclass(frozen=True, slots=True)
class Overview:
    nodes: list[NodeView]
    unfinished: dict[str, int]  # by status
    questions: list[Run]  # each is its run's message
    active: list[Run]
    trouble: list[Run]  # what ended badly in the last day
    upcoming: list[ScheduleView]


@dataclass(frozen=True, slots=True)
class BlackoutView:
    name: str
    active: bool
    next: dt.datetime | None  # the start of its next window
    source: str | None
    definition: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Planned:
    job: str
    schedule: str
    time: dt.datetime
    date: dt.date
    outcome: Literal["run", "skip", "defer"]
    reason: str | None
    detail: str | None  # the holiday, filter, blackout or trigger


@dataclass(frozen=True, slots=True)
class Plan:
    firings: list[Planned]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Signaled:
    name: str
    date: dt.date | None
    schedules: list[str]  # whose triggers heard it
    runs: list[int]  # that it made or released


@dataclass(frozen=True, slots=True)
class Applied:
    """Each entry reads like "job close"."""

    added: list[str]
    changed: list[str]
    retired: list[str]
    unchanged: int
    warnings: list[str] = field(default_factory=list)


def plain(value: Any) -> Any:
    """A view as JSON values."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return value.isoformat() if isinstance(value, dt.date) else value
