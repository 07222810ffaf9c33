"""Watches for the files that runs wait for. It looks outside any transaction: a disk may hang."""

import glob
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rota.engine import waiting
from rota.engine.admission import admit
from rota.engine.change import Change
from rota.model.lanes import Lane, read_lane
from rota.store import signals


class FileState(NamedTuple):
    size: int
    mark: object  # differs whenever it has been written to
    age: float  # since then, by the file system's account


def file_state(path: str) -> FileState | None:
    """Of the file, or of all that match it as a pattern."""
    try:
        names = [path] if os.path.exists(path) else sorted(glob.glob(_pattern(path)))
        found = [os.stat(name) for name in names if os.path.isfile(name)]
    except (OSError, ValueError):
        return None
    if not found:
        return None
    mark = [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found]
    changed = max(max(each.st_mtime, each.st_ctime) for each in found)
    return FileState(min(each.st_size for each in found), mark, time.time() - changed)


def _pattern(path: str) -> str:
    """A folder that exists is meant as it is written, even one named `jobs [old]`."""
    folder = next((each for each in Path(path).parents if each.is_dir()), None)
    return str(glob.escape(str(folder)) / Path(path).relative_to(folder)) if folder else path


class FileWatch:
    def __init__(self, probe: Callable[[str], FileState | None]) -> None:
        self._probe = probe
        self._wanted: list[tuple[int, waiting.Condition]] = []
        self._seen: dict[str, tuple[object, float]] = {}  # a mark, and when it was first seen
        self._arrived: list[tuple[int, int]] = []

    def refresh(self, change: Change, serves: Callable[[Lane], bool]) -> None:
        self._wanted = [
            (run.id, each)
            for run in change.find(signals.waiting, signals.FILE)
            if run.lane and serves(read_lane(run.lane))
            for each in waiting.conditions(change, run)
            if each.path and not each.met
        ]

    def look(self, now: float | None) -> bool:
        """Called after each commit, with the monotonic time if a look is due. Says if any came."""
        self._arrived = []
        if now is None:
            return False
        states = {path: self._probe(path) for path in {each.path or "" for _, each in self._wanted}}
        before, self._seen = self._seen, {}
        for run, each in self._wanted:
            path = each.path or ""
            if (state := states[path]) is None:
                continue
            mark, since = before.get(path, (None, now))
            self._seen[path] = state.mark, since if mark == state.mark else now
            # The file system's clock may be wrong, so its word counts only at a second look.
            quiet = max(now - since, state.age) if mark == state.mark else 0.0
            if quiet >= each.wait.stable and state.size >= each.wait.min_size:
                self._arrived.append((run, each.number))
        return bool(self._arrived)

    def report(self, change: Change) -> None:
        found = change.get(run for run, _ in self._arrived) if self._arrived else {}
        for number, run in ((number, found.get(run)) for run, number in self._arrived):
            if run is not None and not run.ended:
                waiting.meet(change, run, number)
                if run.reason in ("signal", "file"):
                    admit(change, run)
