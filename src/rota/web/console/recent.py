"""Keeps what is costly to work out, so that many consoles on a large estate share the cost.

A result is used again while no event has come. After an event it is worked out afresh, unless that
is slow. Then the page gets the last one at once, and a thread prepares the next. Whatever a person
has done is always shown at once.
"""

import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Request

from rota.operations.session import Session
from rota.store import events

_T = TypeVar("_T")
_GOOD_FOR = 10.0  # seconds, if no event has come; forecasts move with the clock
_STALE_FOR = 60.0  # seconds, while the next is being prepared
_REST = 3  # times as long as it took passes before a thread works it out again
_MOST = 16


@dataclass
class _Kept:
    value: Any
    cursor: int
    at: float
    cost: float
    is_being_renewed: bool = False


class Recent:
    def __init__(self, timer: Callable[[], float] = time.monotonic, quick: float = 0.1) -> None:
        """What takes less than `quick` seconds is never kept."""
        self._timer, self._quick, self._lock = timer, quick, threading.Lock()
        self._kept: dict[Hashable, _Kept] = {}

    def get(self, session: Session, subject: Hashable, work_out: Callable[[], _T]) -> _T:
        """Readers with the same grants and zone share a result. Nothing else may count."""
        grants = frozenset((each.role, each.team) for each in session.rights.grants)
        is_submitter = any(role == "submitter" for role, _ in grants)
        key = subject, grants, session.reader_zone, session.actor if is_submitter else None
        kept = self._kept.get(key)
        with session.read() as tx:
            cursor = events.head(tx)
            age = self._timer() - kept.at if kept else _STALE_FOR
            is_usable = kept and age < _STALE_FOR and not events.has_audited_since(tx, kept.cursor)
        if not (kept and is_usable):
            return self._renew(key, cursor, work_out)
        with self._lock:
            is_due = (cursor != kept.cursor or age > _GOOD_FOR) and age > _REST * kept.cost
            if is_due and not kept.is_being_renewed:
                kept.is_being_renewed = True
                arguments = key, cursor, work_out
                threading.Thread(target=self._renew_aside, args=arguments, daemon=True).start()
        return kept.value  # type: ignore[no-any-return]

    def _renew(self, key: Hashable, cursor: int, work_out: Callable[[], _T]) -> _T:
        began = self._timer()
        value = work_out()
        now = self._timer()
        with self._lock:
            if (other := self._kept.get(key)) is None or other.cursor <= cursor:
                self._kept.pop(key, None)
                if now - began >= self._quick:
                    self._kept[key] = _Kept(value, cursor, now, now - began)
            while len(self._kept) > _MOST:
                del self._kept[next(iter(self._kept))]
        return value

    def _renew_aside(self, key: Hashable, cursor: int, work_out: Callable[[], object]) -> None:
        try:
            self._renew(key, cursor, work_out)
        except Exception:
            # The next request works it out itself, and so shows the error.
            with suppress(KeyError), self._lock:
                del self._kept[key]


def recent_of(request: Request) -> Recent:
    found: Recent = request.app.state.recent
    return found
