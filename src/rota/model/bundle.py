"""Definitions as they were read from files, ready to check or apply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rota.errors import Problem
from rota.model.blackouts import Blackout
from rota.model.calendars import Calendar
from rota.model.jobs import Job
from rota.model.locks import Lock, Queue
from rota.model.schedules import Schedule
from rota.model.spec import Spec

KINDS: dict[str, type[Spec]] = {
    "job": Job,
    "schedule": Schedule,
    "calendar": Calendar,
    "blackout": Blackout,
    "lock": Lock,
    "queue": Queue,
}

KeyPath = tuple[str | int, ...]


class Entry(NamedTuple):
    kind: str
    name: str
    spec: Spec
    source: str  # the file's `source:`, or else its absolute path
    file: str  # as the user named it
    lines: dict[KeyPath, int]  # the line of each key within the entry; () is the entry itself
    # The file and line of each key that was typed in another file, such as a `_rota.yaml`.
    elsewhere: Mapping[KeyPath, tuple[str, int]] = {}

    def problem(self, text: str, *path: str | int) -> Problem:
        """A problem at the nearest known line to `path`."""
        known = (self.lines.get(path[:n]) for n in range(len(path), -1, -1))
        line = next(filter(None, known), None)
        return Problem(self.file, line, f"{self.kind} {self.name}: {text}")


class Root(NamedTuple):
    """The top of an estate: the folder of its topmost `_rota.yaml`."""

    folder: str
    # The one that was chosen. It is empty if none was, and None if the estate has none to choose.
    environment: str | None


@dataclass
class Bundle:
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)  # by kind and name
    sources: set[str] = field(default_factory=set)  # every source read, also the empty ones
    folders: set[str] = field(default_factory=set)  # read whole: a file missing here has left
    roots: dict[str, Root] = field(default_factory=dict)  # by source
    implied: set[str] = field(default_factory=set)  # the jobs that `after` alone gave a schedule
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)  # from reading the calendars' sources
    # These two keep one mistake from being reported again wherever its subject is named.
    broken: set[tuple[str, str]] = field(default_factory=set)
    partial: bool = False  # some file could not be read at all
