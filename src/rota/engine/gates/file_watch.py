"""Watches for the files that runs wait for. It looks outside any transaction: a disk may hang."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from rota import folders
from rota.engine.change import Change
from rota.engine.files import leftovers
from rota.engine.files.facts import in_words
from rota.engine.files.lookers import Looker
from rota.engine.files.states import MAX_FILES, FileState, file_state
from rota.engine.gates import wait_for
from rota.engine.gates.admit import admit
from rota.engine.isolation.attend import attend
from rota.model.routing import RoutingKey, read_routing_key
from rota.model.runs import RunRow
from rota.store import signals

Probe = Callable[[str], FileState | None]

_HUNG = 30.0
_ASK_AGAIN = 30.0
_SHARE = 0.2  # of a core that the looks at one folder may take
_LONGEST_REST = 4.0


class _Look(NamedTuple):
    states: dict[str, FileState | None]
    seconds: float  # of processor time


class _Wanted(NamedTuple):
    run: int
    condition: wait_for.Condition


class _Folder:
    """The paths below one folder. They are looked at together, and share its listing."""

    def __init__(self) -> None:
        self.listings = folders.Listings(MAX_FILES)
        self.wanted: list[_Wanted] = []
        self.looking: Future[_Look] | None = None
        self.began = self.asked = self.rests_until = -math.inf
        self.seen: dict[str, tuple[object, float]] = {}  # a mark, and when it was first seen
        # By run and condition: the mark of what was found to be left over, and the obstacle.
        self.left_over: dict[tuple[int, int], tuple[object, str]] = {}


class _News(NamedTuple):
    run: int
    condition: wait_for.Condition
    folder: _Folder
    ready: FileState | None  # if it has lain unchanged for long enough
    obstacle: str | None = None


class FileWatch:
    def __init__(self, looker: Looker, probe: Probe | None) -> None:
        """`probe` stands in for the disk."""
        self._looker, self._probe = looker, probe
        self._folders: dict[str, _Folder] = {}
        self._news: list[_News] = []

    def refresh(self, change: Change, serves: Callable[[RoutingKey], bool]) -> None:
        known, self._folders = self._folders, {}
        for run in change.find(signals.waiting, signals.FILE):
            for each in attend(change, _served_conditions, run, serves) or ():
                if each.path and not each.met:
                    key = folders.fixed_folder(each.path)
                    if key not in self._folders:
                        self._folders[key] = known.get(key) or _Folder()
                        self._folders[key].wanted = []
                    self._folders[key].wanted.append(_Wanted(run.id, each))

    def look(self, now: float | None) -> bool:
        """Called after each commit, with the monotonic time if a look is due. True on news."""
        self._news = []
        for folder in self._folders.values():
            if now is not None and folder.looking is None and now >= folder.rests_until:
                paths = {each.condition.path or "" for each in folder.wanted}
                folder.began = now
                folder.looking = self._looker.start(partial(self._look_at, folder, paths))
            if folder.looking and folder.looking.done():
                look, folder.looking = folder.looking.result(), None
                folder.rests_until = folder.began + _rest_after(look.seconds)
                self._judge(folder, look.states)
            elif folder.looking and now is not None and now - folder.began > _HUNG:
                hung = FileState(0, None, 0.0, "the look for it does not return")
                self._judge(folder, {each.condition.path or "": hung for each in folder.wanted})
        return bool(self._news)

    def report(self, change: Change) -> None:
        found = change.get(news.run for news in self._news) if self._news else {}
        waiting = [(found[news.run], news) for news in self._news if news.run in found]
        # If several dates wait for one file, the oldest gets it.
        for run, news in sorted(waiting, key=lambda pair: (pair[0].date, pair[0].id)):
            if not run.ended and news.condition.number not in run.admission.conditions_met:
                attend(change, _pass_on, run, news)

    def _look_at(self, folder: _Folder, paths: set[str]) -> _Look:
        began, states = time.thread_time(), {}
        probe = self._probe or partial(file_state, listings=folder.listings)
        folder.listings.begin_look()
        for path in paths:
            try:
                states[path] = probe(path)
            except Exception as error:  # one path must not stop the look at the others
                states[path] = FileState(0, None, 0.0, in_words(error))
        return _Look(states, time.thread_time() - began)

    def _judge(self, folder: _Folder, states: dict[str, FileState | None]) -> None:
        now, before, rejected = folder.began, folder.seen, folder.left_over
        folder.seen, folder.left_over = {}, {}
        # The run that has used a file may give it back, so the site is asked again now and then.
        asks_again = now - folder.asked >= _ASK_AGAIN
        folder.asked = now if asks_again else folder.asked
        for run, each in folder.wanted:
            if (path := each.path or "") not in states:  # It began to wait during the look.
                continue
            state, key = states[path], (run, each.number)
            obstacle = state.obstacle if state else None
            if state and key in rejected and rejected[key][0] == state.mark:
                if asks_again:
                    self._news.append(_News(run, each, folder, state))
                    continue
                obstacle = folder.left_over.setdefault(key, rejected[key])[1]
            # Only a node that has found files to be left over can tell that they have changed.
            is_anothers = obstacle is None and each.is_left_over and key not in rejected
            if obstacle != each.obstacle and not is_anothers:
                self._news.append(_News(run, each, folder, None, obstacle))
            if state is None or obstacle:
                continue
            mark, since = before.get(path, (None, now))
            folder.seen[path] = state.mark, since if mark == state.mark else now
            # The file system's clock may be wrong, so its word counts only at a second look.
            quiet = max(now - since, state.age) if mark == state.mark else 0.0
            if quiet >= each.wait.stable and state.size >= each.wait.min_size:
                self._news.append(_News(run, each, folder, state))


def _rest_after(seconds: float) -> float:
    """A pattern that matches very many files is looked at less often than once a second."""
    return min(seconds / _SHARE, _LONGEST_REST) if seconds > _SHARE else 0.0


def _served_conditions(
    change: Change, run: RunRow, serves: Callable[[RoutingKey], bool]
) -> list[wait_for.Condition]:
    return (
        wait_for.conditions(change, run)
        if run.routing_key and serves(read_routing_key(run.routing_key))
        else []
    )


def _pass_on(change: Change, run: RunRow, news: _News) -> None:
    number, obstacle = news.condition.number, news.obstacle
    if news.ready:
        fresh, obstacle = leftovers.use(change, run, news.condition, news.ready.files)
        if obstacle:
            news.folder.left_over[run.id, number] = news.ready.mark, obstacle
        else:
            wait_for.meet(run, number, [each.path for each in fresh])
    wait_for.note_obstacle(run, number, obstacle)
    if run.reason in wait_for.REASONS:
        admit(change, run)
