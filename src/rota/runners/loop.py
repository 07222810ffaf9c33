"""The guardian's one thread: files to watch, children to reap, timers, and reports to send."""

import heapq
import itertools
import os
import select
import selectors
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rota.runners import sessions
from rota.runners.sentinel import Sentinel

Action = Callable[[], None]


class Timer:
    def __init__(self, action: Action) -> None:
        self.action: Action | None = action

    def cancel(self) -> None:
        self.action = None


class Loop:
    def __init__(self, sentinel: Sentinel) -> None:
        self.sentinel = sentinel
        self._selector = selectors.DefaultSelector()
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._sweep_at = 1000
        self.children: dict[int, Callable[[int], None]] = {}  # told of the exit code
        self.reports: list[Any] = []
        self.congested = False  # whether the node is behind with what it was sent
        self._wakeups, written = os.pipe()
        os.set_blocking(written, False)
        signal.set_wakeup_fd(written, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.watch(self._wakeups, self._reap)

    def watch(self, file: int, action: Action, *, writing: bool = False) -> None:
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if writing else 0)
        if file not in self._selector.get_map():
            self._selector.register(file, events, action)
        elif self._selector.get_key(file).events != events:
            self._selector.modify(file, events, action)

    def unwatch(self, file: int) -> None:
        with suppress(KeyError):
            self._selector.unregister(file)

    def after(self, seconds: float, action: Action) -> Timer:
        if len(self._timers) > self._sweep_at:
            self._timers = sorted(each for each in self._timers if each[2].action)
            self._sweep_at = 2 * len(self._timers) + 1000
        timer = Timer(action)
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), timer))
        return timer

    def turn(self) -> None:
        wait = min(60, max(0, self._timers[0][0] - time.monotonic())) if self._timers else None
        watched = self._selector.get_map()
        for key, _ in self._selector.select(wait):
            if watched.get(key.fd) is key:  # an earlier action may have closed it
                key.data()
        self._ring_timers()

    def turn_for(self, file: int, action: Action) -> None:
        """A short turn in which only this file is attended to, and the timers."""
        look = select.poll()
        look.register(file, select.POLLIN | select.POLLOUT)
        if look.poll(20):
            action()
        self._ring_timers()

    def _ring_timers(self) -> None:
        now = time.monotonic()
        while self._timers and self._timers[0][0] <= now:
            if action := heapq.heappop(self._timers)[2].action:
                action()

    def may_have_orphans(self) -> bool:
        """On Linux the guardian adopts what a job leaves, so it can rule that out at a glance."""
        children = sessions.children_of(os.getpid())
        return children is None or bool(children - self.children.keys() - {self.sentinel.pid})

    def _reap(self) -> None:
        os.read(self._wakeups, 4096)
        with suppress(ChildProcessError):
            while (found := os.waitpid(-1, os.WNOHANG))[0]:
                if told := self.children.pop(found[0], None):
                    told(os.waitstatus_to_exitcode(found[1]))
