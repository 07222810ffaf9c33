"""Watches for the files that runs wait for. It looks outside any transaction: a disk may hang."""

import glob
import os
import pwd
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rota.engine.change import Change
from rota.engine.gates import wait_for
from rota.engine.gates.admit import admit
from rota.engine.isolation.attend import attend
from rota.model.routing import RoutingKey, read_routing_key
from rota.model.runs import RunRow
from rota.store import signals

MAX_FILES = 100_000  # for one path, since they are looked at once a second


class FileState(NamedTuple):
    size: int
    mark: object  # differs whenever it has been written to
    age: float  # since then, by the file system's account
    obstacle: str | None = None  # why it does not count, though something is there


class _ObstacleError(Exception):
    pass


def file_state(path: str) -> FileState | None:
    """Of all that the path stands for. Its size is that of the smallest file or folder."""
    try:
        sizes, found = [], []
        for name in _names(_at_home(path)):
            with suppress(FileNotFoundError):  # it has just been moved, or is a broken link
                size, files = _measure(name)
                sizes.append(size)
                found += files
            _require_few(len(found))
    except _ObstacleError as error:
        return FileState(0, None, 0.0, str(error))
    except PermissionError as error:
        return FileState(0, None, 0.0, f"the node may not read {error.filename}")
    except (OSError, ValueError):
        return None
    if not found:
        return None
    mark = sorted((each.st_ino, each.st_size, each.st_mtime_ns) for each in found)
    changed = max(max(each.st_mtime, each.st_ctime) for each in found)
    return FileState(min(sizes), mark, time.time() - changed)


def _at_home(path: str) -> str:
    if not (home := wait_for.HOME.match(path)):
        return path
    if not (user := home[1]):
        return os.path.expanduser(path)
    try:
        account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError):
        raise _ObstacleError(f"the node has no user named {user}") from None
    return account.pw_dir + path[home.end() :]


def _names(path: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            raise _ObstacleError("it is neither a plain file nor a folder")
        return [path]
    # A folder that exists is meant as it is written, even one named `jobs [old]`.
    folder = next(each for each in Path(path).parents if each.is_dir())
    parts = Path(path).relative_to(folder).parts
    if glob.escape(parts[0]) != parts[0]:
        os.scandir(folder).close()  # glob would take a folder that it may not list for an empty one
    names = list(islice(_matching(str(folder), parts), MAX_FILES + 1))
    _require_few(len(names))
    if path.endswith("/"):
        return [name for name in names if os.path.isdir(name)]
    # `in/*` must not be met by what has been put away in `in/done`, so files come first, and a
    # folder counts only for a pattern that says something of its name.
    files = [name for name in names if os.path.isfile(name)]
    if files or not parts[-1].strip("*"):
        return files
    return [name for name in names if os.path.isdir(name)]


def _matching(folder: str, parts: tuple[str, ...]) -> Iterator[str]:
    """As glob does, except that `**` follows no link, since links can go in a circle."""
    first, rest = parts[0], parts[1:]
    if first == "**":
        searched = 0
        for parent, folders, files in os.walk(folder):
            searched += 1 + len(files)
            _require_few(searched)
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from _matching(parent, rest or ("*",))
        return
    for name in glob.iglob(os.path.join(glob.escape(folder), first)):
        yield from _matching(name, rest) if rest else [name]


def _measure(name: str) -> tuple[int, list[os.stat_result]]:
    """Its size, and all that shows whether it is still being written."""
    own = os.stat(name)
    if not stat.S_ISDIR(own.st_mode):
        return own.st_size, [own]
    found, sizes = [], []
    for parent, _, files in os.walk(name, onerror=_raise):
        found.append(os.stat(parent))
        # What is hidden may be a transfer under way, as in rsync's .~tmp~, but it is no delivery.
        in_hidden_folder = any(
            part.startswith(".") for part in Path(parent).relative_to(name).parts
        )
        for file in files:
            with suppress(FileNotFoundError):
                found.append(state := os.stat(os.path.join(parent, file)))
                is_hidden = in_hidden_folder or file.startswith(".")
                if stat.S_ISREG(state.st_mode) and not is_hidden:
                    sizes.append(state.st_size)
            _require_few(len(found))
    if not sizes:
        raise _ObstacleError(f"{os.path.basename(name.rstrip('/'))} is a folder with no file in it")
    return sum(sizes), found


def _raise(error: OSError) -> None:
    raise error


def _require_few(count: int) -> None:
    if count > MAX_FILES:
        raise _ObstacleError(f"there are more than {MAX_FILES:,} files to look at")


class _News(NamedTuple):
    run: int
    number: int  # of the condition
    met: bool
    obstacle: str | None


class FileWatch:
    def __init__(self, probe: Callable[[str], FileState | None]) -> None:
        self._probe = probe
        self._wanted: list[tuple[int, wait_for.Condition]] = []
        self._seen: dict[str, tuple[object, float]] = {}  # a mark, and when it was first seen
        self._news: list[_News] = []

    def refresh(self, change: Change, serves: Callable[[RoutingKey], bool]) -> None:
        self._wanted = [
            (run.id, each)
            for run in change.find(signals.waiting, signals.FILE)
            for each in attend(change, _served_conditions, run, serves) or ()
            if each.path and not each.met
        ]

    def look(self, now: float | None) -> bool:
        """Called after each commit, with the monotonic time if a look is due. True on news."""
        self._news = []
        if now is None:
            return False
        states = {
            path: self._look_at(path) for path in {each.path or "" for _, each in self._wanted}
        }
        before, self._seen = self._seen, {}
        for run, each in self._wanted:
            path = each.path or ""
            state = states[path]
            obstacle = state.obstacle if state else None
            if obstacle != each.obstacle:
                self._news.append(_News(run, each.number, False, obstacle))
            if state is None or obstacle:
                continue
            mark, since = before.get(path, (None, now))
            self._seen[path] = state.mark, since if mark == state.mark else now
            # The file system's clock may be wrong, so its word counts only at a second look.
            quiet = max(now - since, state.age) if mark == state.mark else 0.0
            if quiet >= each.wait.stable and state.size >= each.wait.min_size:
                self._news.append(_News(run, each.number, True, None))
        return bool(self._news)

    def report(self, change: Change) -> None:
        found = change.get(news.run for news in self._news) if self._news else {}
        for news in self._news:
            if (run := found.get(news.run)) is not None and not run.ended:
                attend(change, _pass_on, run, news)

    def _look_at(self, path: str) -> FileState | None:
        try:
            return self._probe(path)
        except Exception as error:  # one path must not stop the node, or the look at the others
            return FileState(0, None, 0.0, f"looking for it failed: {error!r:.200}")


def _served_conditions(
    change: Change, run: RunRow, serves: Callable[[RoutingKey], bool]
) -> list[wait_for.Condition]:
    return (
        wait_for.conditions(change, run)
        if run.routing_key and serves(read_routing_key(run.routing_key))
        else []
    )


def _pass_on(change: Change, run: RunRow, news: _News) -> None:
    wait_for.note_obstacle(run, news.number, news.obstacle)
    if news.met:
        wait_for.meet(run, news.number)
    if run.reason in wait_for.REASONS:
        admit(change, run)
