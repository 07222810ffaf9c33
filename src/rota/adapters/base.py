"""What an adapter is, and what it is handed. Workers import this, so it stays light."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rota.errors import RotaError

METHODS = (
    "after_create",
    "start",
    "find",
    "poll",
    "before_complete",
    "after_complete",
    "abort",
    "suspend",
    "resume",
)


class NotStartedError(RotaError):
    """Raise this from `start` if the work has surely not begun, so that nothing is in doubt."""


class InDoubtError(RotaError):
    """Nobody can say what became of the work, so its run is `unknown`.

    From `start`: the work may have begun, or may yet begin. With `repeatable`, a second start under
    the same key does no harm, so `retry_start` may make one.
    From `poll` or `abort`: how it ended will never be known. With `gone`, it has surely stopped.
    """

    def __init__(self, message: str, *, repeatable: bool = False, gone: bool = False) -> None:
        super().__init__(message)
        self.repeatable, self.gone = repeatable, gone


@dataclass(frozen=True)
class Result:
    """How the external work ended."""

    ok: bool = True
    code: int | None = None
    outputs: Mapping[str, Any] = field(default_factory=dict)
    message: str | None = None
    retry: bool = True  # False for a failure that came after the work was done


@dataclass(kw_only=True)
class ExternalRun:
    """The run, as an adapter's methods see it."""

    id: int
    job: str
    attempt: int
    key: str  # 32 hexadecimal digits, stored before `start`; name the external work by it
    date: dt.date
    params: dict[str, Any]
    options: Any  # the adapter's `Options`, or a dictionary if it has none
    # The job's parameters, `env`, secrets and ROTA_ names, as a command would be given them.
    env: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: frozenset[str] = frozenset()  # which names in `env` are secret
    callback_token: str = field(default="", repr=False)  # finishes this run over REST
    handle: str | None = None
    result: Result | None = None
    seen_going: bool = False  # for `abort`: the call before it was a poll that found the work going

    # These are stored after every call, whether it returns or raises.
    outputs: dict[str, Any] = field(default_factory=dict)  # interim results
    state: dict[str, Any] = field(default_factory=dict)  # the adapter's own notes, as JSON
    poll_every: float = 30.0  # seconds
    start_every: float = 60.0
    not_before: dt.datetime | None = None  # for the next start or poll only
    queue: str = "default"  # only `after_create` can change it


class Adapter:
    """Starts work elsewhere. Define `start`, and any of the rest.

    Each call is made on a new instance, in a worker process that has the job's folder, `cwd` and
    environment. What it prints is the run's log.
    """

    Options: ClassVar[Any] = None  # a pydantic model of the keys under `external:`
    commands: ClassVar[tuple[str, ...]] = ()  # options that follow the rule for `run`
    urls: ClassVar[tuple[str, ...]] = ()  # options in which filled-in values are percent-encoded
    # Whether `abort` itself finds out how the work ended. If not, Rota polls once more after it.
    abort_sees_the_end: ClassVar[bool] = False

    @classmethod
    def methods(cls, options: Mapping[str, Any]) -> set[str]:
        """Which methods Rota may call, for a job with these options as they are written."""
        return {name for name in METHODS if getattr(cls, name) is not getattr(Adapter, name)}

    def after_create(self, run: ExternalRun) -> None:
        """Before the start. It may set `queue`, `not_before` and the two intervals."""

    def start(self, run: ExternalRun) -> str | None:
        """Start the work, and return its handle."""

    def find(self, run: ExternalRun) -> str | None:
        """The handle of the work with `run.key`, or None if that was never started.

        Raise if there is no telling.
        """

    def poll(self, run: ExternalRun) -> Result | None:
        """None while the work goes on."""

    def before_complete(self, run: ExternalRun) -> None:
        """Take in `run.result`, which it may replace. To raise is a finish error."""

    def after_complete(self, run: ExternalRun) -> None:
        """Clean up, once the result is stored. What it raises is only recorded."""

    def abort(self, run: ExternalRun) -> None:
        """End the work, and return once it has ended. If it had ended by itself, set `result`."""

    def suspend(self, run: ExternalRun) -> None:
        """For `rota hold`."""

    def resume(self, run: ExternalRun) -> None:
        """For `rota release`."""
