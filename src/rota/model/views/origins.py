"""A job as it comes out of its files, with where each key came from."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class KeyOrigin:
    key: str  # such as env.LEDGER or steps[2].timeout
    value: Any
    file: str | None  # None for a key that nobody typed, such as the time zone UTC
    line: int | None
    via: str  # such as "defaults"; empty for what was typed in the definition itself


@dataclass(frozen=True, slots=True)
class TracedDefinition:
    kind: str
    name: str
    file: str
    line: int | None
    matrix: str | None  # if a matrix made it, its name as that was written
    definition: dict[str, Any]
    keys: list[KeyOrigin]


@dataclass(frozen=True, slots=True)
class TracedJob:
    source: str
    environment: str | None
    job: TracedDefinition
    schedules: list[TracedDefinition]
