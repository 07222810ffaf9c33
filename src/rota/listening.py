"""Hands events to a function in your program, on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from rota.errors import RotaError
from rota.model.views import Event, EventPage

POLL = 0.1
_log = logging.getLogger("rota.listener")


class Listening:
    """Goes on until `remove`. What its function raises is logged, and the next event comes."""

    def __init__(
        self, function: Callable[[Event], object], read: Callable[[int], EventPage], cursor: int
    ) -> None:
        self.cursor = cursor  # of the last event that it has dealt with
        self._function, self._read = function, read
        self._removed = threading.Event()
        threading.Thread(target=self._follow, name="rota-listener", daemon=True).start()

    def remove(self) -> None:
        """No further call begins. One that is under way is not waited for."""
        self._removed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def _follow(self) -> None:
        pause = 0.0
        while not self._removed.wait(pause):
            try:
                page = self._read(self.cursor)
            except RotaError as error:
                if pause <= POLL:
                    _log.warning("cannot read events, and will keep trying: %s", error)
                pause = 1.0
                continue
            for event in page.events:
                if self._removed.is_set():
                    return
                try:
                    self._function(event)
                except Exception:
                    _log.exception("a listener failed on event %d", event.cursor)
                self.cursor = event.cursor
            self.cursor, pause = page.cursor, 0.0 if page.more else POLL
