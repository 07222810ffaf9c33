"""What passes between the engine and a runner. Workers import this, so it stays light."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, Protocol
from uuid import UUID

from rota.errors import InvalidError

# Of an attempt's output, both streams together, this much of the start and of the end is kept.
LOG_HEAD = 8 * 2**20
LOG_TAIL = 2 * 2**20
MAX_VALUES_BYTES = 16 * 2**20  # a run's parameters, or its outputs, as JSON
MAX_VALUES_DEPTH = 64
MAX_ROWS = 100_000  # of a loop
MAX_SUBMITTED = 100_000  # in one request, or one unit of work
MAX_NESTING = 50  # of runs
MAX_BELOW = 1_000_000  # the calls of a chain, with those of the chains that it calls

Stream = Literal["out", "err"]
Ending = Literal[
    "exited",  # the command exited or the function returned; exit_codes judges the code
    "garbled",  # as "exited", but its outputs could not be taken
    "failed",  # the function raised, its worker died, or the body could not be started
    "canceled",  # it complied with a cancel: ended by that TERM, or raised Canceled
    "killed",
    "timeout",
    "lost",  # its lease ran out or its guardian died; the work may have happened
    "unstarted",  # taken back from a batch; its body never began and never will
]


class Body(NamedTuple):
    """How to run a job. Attempts that need the same share one object."""

    argv: tuple[str, ...] | None  # a command, with its shell in front if it has one
    call: str | None  # or module:function
    folder: str  # of the definition file; first on a function's import path
    cwd: str
    env: dict[str, str]
    pass_env: tuple[str, ...]
    secrets: dict[str, tuple[Literal["env", "file"], str]]
    stdin: str | None
    user: str | None
    timeout: float | None
    resilient: bool  # on_crash: retry, so it must die before the lease runs out
    log_level: str
    param_types: dict[str, str]
    generation: int  # rises with each apply; a worker of an older one is replaced
    system_id: str = ""


class Attempt(NamedTuple):
    run: int
    number: int
    key: str
    date: str
    params: str  # a JSON object; dates and datetimes are ISO text
    body: Body


class Outcome(NamedTuple):
    """The one last word on an attempt. Its log chunks are reported before it."""

    run: int
    attempt: int
    ending: Ending
    code: int | None = None
    outputs: dict[str, Any] | None = None  # JSON values only
    message: str | None = None
    seconds: float = 0.0


class LogChunk(NamedTuple):
    run: int
    attempt: int
    offset: int  # bytes of both streams before this one; a jump marks what the cap left out
    stream: Stream
    data: bytes


class Request(NamedTuple):
    """What a function asks of the engine through its context. It waits for the reply."""

    run: int
    attempt: int
    serial: int
    verb: str
    arguments: list[Any]  # JSON values only


Report = Outcome | LogChunk | Request


class Runner(Protocol):
    """Executes attempts. No method blocks on a job."""

    def free_slots(self) -> int: ...

    def start(self, batches: Sequence[Sequence[Attempt]]) -> None:
        """Each batch takes one slot and runs in order. Only functions come several to a batch."""

    def stop(self, run: int, attempt: int, *, force: bool) -> None:
        """Cancel an attempt, or with `force` kill it. One that has ended is passed over."""

    def reply(self, run: int, attempt: int, value: Any) -> None:
        """Answer the attempt's request. An exception is raised in it."""

    def renew(self, until: float) -> None:
        """Resilient attempts may live until this reading of the monotonic clock.

        One that is under way when that time has passed is lost, whatever is renewed later.
        """

    def collect(self) -> list[Report]:
        """Whatever has been reported since the last call."""


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | PurePath | UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")


to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode
_NESTS = (Mapping, list, tuple)
_REVIVERS = {"date": date.fromisoformat, "datetime": datetime.fromisoformat}


def to_stored(value: Any) -> str:
    """As JSON, within the limits that let every later reader recurse over it safely."""
    text = to_json(value)
    if len(text) > MAX_VALUES_BYTES:
        raise ValueError(f"it is larger than {MAX_VALUES_BYTES // 2**20} MB")
    level = [value] if text.count("[") + text.count("{") > MAX_VALUES_DEPTH else []
    for _ in range(MAX_VALUES_DEPTH + 1 if level else 0):
        nested = (
            v.values() if isinstance(v, Mapping) else v for v in level if isinstance(v, _NESTS)
        )
        level = [each for values in nested for each in values]
    if level:
        raise ValueError(f"it is nested more than {MAX_VALUES_DEPTH} deep")
    return text


def revived(types: Mapping[str, str], stored: Mapping[str, Any]) -> dict[str, Any]:
    """The values with their dates and datetimes as objects again."""
    values = dict(stored)
    for name, kind in types.items():
        if kind in _REVIVERS and isinstance(values.get(name), str):
            values[name] = _REVIVERS[kind](values[name])
    return values


def parse_outputs(data: bytes) -> dict[str, str]:
    """The `name=value` lines. The last line for a name counts."""
    if len(data) > MAX_VALUES_BYTES:
        raise InvalidError(f"outputs cannot exceed {MAX_VALUES_BYTES // 2**20} MB")
    outputs = {}
    for number, line in enumerate(data.decode("utf-8-sig", errors="replace").split("\n"), 1):
        name, equals, value = line.removesuffix("\r").partition("=")
        if equals and name.strip():
            outputs[name.strip()] = value
        elif line.strip():
            raise InvalidError(f"line {number} of $ROTA_OUTPUT is not name=value")
    return outputs
