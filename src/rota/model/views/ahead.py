"""Plans, explanations and rehearsals."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from rota.model.views.runs import Run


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
class Holiday:
    calendar: str
    date: dt.date
    name: str


@dataclass(frozen=True, slots=True)
class Window:
    blackout: str
    start: dt.datetime
    end: dt.datetime


@dataclass(frozen=True, slots=True)
class Closures:
    holidays: list[Holiday]
    windows: list[Window]  # of each blackout, the first that begins on each day


@dataclass(frozen=True, slots=True)
class Fact:
    """One condition of a run, or one thing that decided it."""

    about: str  # such as signal, file, lock, blackout, queue, node, question, holiday or handler
    met: bool
    text: str
    remedy: str | None = None  # a command
    run: int | None = None  # that it speaks of


@dataclass(frozen=True, slots=True)
class Why:
    summary: str
    facts: list[Fact]
    runbook: str | None = None


@dataclass(frozen=True, slots=True)
class Difference:
    change: Literal["added", "removed", "moved"]
    before: Planned | None
    after: Planned | None


@dataclass(frozen=True, slots=True)
class Alert:
    """A deadline that a rehearsal put at risk, or missed."""

    job: str
    date: dt.date
    missed: bool
    note: str


@dataclass(frozen=True, slots=True)
class Comparison:
    firings: list[Difference]
    deadlines: list[Alert]  # that are at risk or missed only after the change
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class LockDelay:
    run: int
    job: str
    date: dt.date
    waited_for: str
    seconds: float


@dataclass(frozen=True, slots=True)
class Rehearsal:
    runs: list[Run]  # oldest first, children too
    deadlines: list[Alert]
    lock_waits: list[LockDelay]
    unfinished: list[Run]
    assumptions: list[str]

    @property
    def ok(self) -> bool:
        """Every top-level run succeeded or was skipped, and no deadline was missed."""
        tops = (run for run in self.runs if run.parent is None)
        well = all(run.status in ("succeeded", "skipped") for run in tops)
        return well and not any(each.missed for each in self.deadlines)


@dataclass(frozen=True, slots=True)
class Discrepancy:
    """A run on which a rehearsal and another scheduler's history disagree."""

    kind: Literal["missing", "extra", "another_date", "out_of_order"]
    job: str
    date: dt.date | None  # of the rehearsal's run
    started: dt.datetime | None
    old_date: dt.date | None  # of the history's run
    old_started: dt.datetime | None
    line: int | None  # of the history
    reason: str


@dataclass(frozen=True, slots=True)
class Reconciliation:
    differences: list[Discrepancy]
    agreed: int  # runs
    notes: list[str]  # about what was not compared, or differs in some other way
    assumptions: list[str]

    @property
    def ok(self) -> bool:
        return not self.differences
