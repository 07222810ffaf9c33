"""A run as the engine and the store hold it, and the words for its state."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Unfinished = Literal["scheduled", "held", "waiting", "queued", "running"]
Final = Literal["succeeded", "failed", "killed", "canceled", "unknown", "skipped"]
Status = Unfinished | Final
Cause = Literal["schedule", "signal", "replay", "manual", "rerun", "parent"]
# What a started run was asked to do: cancel, or else die, with this as its reason.
Stop = Literal["cancel", "operator", "parent", "shutdown", "timeout"]

Level = Literal["debug", "info", "warning", "error", "off"]  # of its log
FINAL: frozenset[str] = frozenset(get_args(Final))
STATUSES: tuple[str, ...] = (*get_args(Unfinished), *get_args(Final))


@dataclass(slots=True, eq=False)
class Record:
    """One row of `live` or `runs`. Instants are seconds since the epoch."""

    # Fixed when the run is made.
    id: int
    job: str  # chain/step for a call written in place
    version: int  # the id of the job's definition
    zone: str
    date: str
    due: float
    params: str  # JSON
    cause: Cause
    owner: str
    key: str
    queue: str
    priority: int
    schedule: str | None = None
    parent: int | None = None
    root: int | None = None  # the top of its tree, for a child
    # What changes.
    status: Status = "scheduled"
    reason: str | None = None
    message: str | None = None
    outputs: str | None = None  # JSON
    return_code: int | None = None
    attempt: int = 1  # the current one, or the next
    started: float | None = None
    finished: float | None = None
    node: int | None = None
    pin: int | None = None  # the only node that may take it
    lane: str | None = None  # all that a node must match to take it
    wake: float | None = None  # when the engine must look at it again
    expires: float | None = None
    stop: Stop | None = None
    ahead: int = 0  # claimed in a batch, so it may not have begun
    warning: int = 0
    forced: int = 0
    count: int = 1  # of the firings that a skipped run stands for
    phase: str | None = None  # of an external run
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def ended(self) -> bool:
        return self.status in FINAL

    @property
    def lapsed(self) -> bool:
        """It was meant to run, and was skipped only for being late."""
        return self.status == "skipped" and self.reason in ("missed", "too_late")

    @property
    def in_doubt(self) -> bool:
        """It, or a run below it, is `unknown`, and nothing has acted on that."""
        unknown = self.status == "unknown" and "acted_on" not in self.state
        return unknown or bool(self.state.get("doubts"))

    @property
    def halted(self) -> bool:
        """A person, or a node's shutdown, is why it did not succeed."""
        stopped = self.status == "canceled" or self.reason in ("operator", "shutdown")
        return stopped or (self.status in ("failed", "killed") and "halted" in self.state)
