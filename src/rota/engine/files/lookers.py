"""Who looks at folders. A real node leaves that to threads, since a disk may hang."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

_T = TypeVar("_T")
_SLOW = 0.5  # A look that takes longer no longer keeps the others waiting.
_IDLE = 30.0  # after which a thread ends


class Looker(Protocol):
    def start(self, look: Callable[[], _T]) -> Future[_T]: ...

    def hurry(self) -> None:
        """Called at each beat, so that no look stays behind one that hangs."""


class AtOnce:
    """For a virtual clock, under which every look must be over before time moves on."""

    def start(self, look: Callable[[], _T]) -> Future[_T]:
        future = Future[_T]()
        _do(look, future)
        return future

    def hurry(self) -> None:
        """Nothing ever waits."""


class InThreads:
    """One thread takes the looks in turn, and more join it while those at work are slow.

    Callers keep at most one look going for a folder, so a hung folder costs one thread.
    """

    def __init__(self, done: Callable[[], None]) -> None:
        """`done` is called, from a thread, when looks have ended and no other is waiting."""
        self._done, self._changed = done, threading.Condition()
        self._waiting: deque[Callable[[], None]] = deque()
        self._began: dict[object, float | None] = {}  # by thread; None while it has no look
        self._extra = 1

    def start(self, look: Callable[[], _T]) -> Future[_T]:
        future = Future[_T]()
        with self._changed:
            self._waiting.append(lambda: _do(look, future))
            if not self._began:
                self._add_thread()
            self._changed.notify()
        return future

    def hurry(self) -> None:
        with self._changed:
            slow = time.monotonic() - _SLOW
            if self._waiting and all(at is not None and at < slow for at in self._began.values()):
                # Many folders may lie on one hung mount, so each round has twice as many.
                for _ in range(min(self._extra, len(self._waiting))):
                    self._add_thread()
                self._extra *= 2
            elif not self._waiting:
                self._extra = 1

    def _add_thread(self) -> None:
        self._began[key := object()] = None
        threading.Thread(target=self._work, args=[key], name="rota-files", daemon=True).start()

    def _work(self, key: object) -> None:
        while True:
            with self._changed:
                self._began[key] = None
                if not self._changed.wait_for(lambda: self._waiting, _IDLE):
                    del self._began[key]
                    return
                look, self._began[key] = self._waiting.popleft(), time.monotonic()
            look()
            if not self._waiting:
                self._done()


def _do(look: Callable[[], _T], future: Future[_T]) -> None:
    try:
        future.set_result(look())
    except Exception as error:  # One folder must not stop the node, or the looks at the others.
        future.set_exception(error)
