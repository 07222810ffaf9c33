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
SECTIONS = {f"{kind}s": kind for kind in KINDS}  # the keys at the top of a file

KeyPath = tuple[str | int, ...]


class Entry(NamedTuple):
    kind: str
    name: str
    spec: Spec
    source: str  # its estate's, or the file's `source:`, or else the file's absolute path
    file: str  # as the user named it
    lines: dict[KeyPath, int]  # the line of each key within the entry; () is the entry itself
    # The file and line of each key that got its value somewhere else, such as a `_rota.yaml`.
    elsewhere: Mapping[KeyPath, tuple[str, int]] = {}
    via: Mapping[KeyPath, str] = {}  # how such a value came here, in words such as "defaults"

    def nearest(self, path: KeyPath) -> KeyPath:
        """The longest start of the path whose place is known."""
        starts = (path[:n] for n in range(len(path), 0, -1))
        return next((each for each in starts if each in self.elsewhere or each in self.lines), ())

    def problem(self, text: str, *path: str | int) -> Problem:
        """A problem at the nearest known line to `path`."""
        known, subject = self.nearest(path), f"{self.kind} {self.name}"
        of_chain = path
        while of_chain[:1] in (("steps",), ("calls",)):
            of_chain = of_chain[2:]
        if known != path and of_chain in self.elsewhere:
            known = of_chain  # a call has inherited the key
        if known not in self.elsewhere:
            return Problem(self.file, self.lines.get(known), f"{subject}: {text}")
        # The value may be sound, and wrong only for the place where it is used.
        used = self.lines.get(known) or self.lines.get((), 1)
        return Problem(*self.elsewhere[known], f"{subject} ({self.file}:{used}): {text}")


class Root(NamedTuple):
    """The top of an estate: the folder of its topmost `_rota.yaml`."""

    folder: str
    # The one that was chosen. It is empty if none was, and None if the estate has none to choose.
    environment: str | None
    environments: tuple[str, ...] = ()


@dataclass
class Bundle:
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)  # by kind and name
    sources: set[str] = field(default_factory=set)  # every source read, also the empty ones
    folders: set[str] = field(default_factory=set)  # read whole: a file missing here has left
    roots: dict[str, Root] = field(default_factory=dict)  # by source
    implied: set[str] = field(default_factory=set)  # the jobs that `after` alone gave a schedule
    # For each definition with a matrix in it, such as "job load-north", its name as written.
    matrices: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)  # from reading the files
    # These two keep one mistake from being reported again wherever its subject is named.
    broken: set[tuple[str, str]] = field(default_factory=set)
    partial: bool = False  # some file could not be read at all
