"""What a node does now and then, beside moving runs along."""

import math
from collections.abc import Callable

from rota.engine import granting, pruning
from rota.engine.change import Change

_JUMP = 30.0
_SHARE = 0.05  # of its time that a node with other work spends on retention


class Chores:
    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._offset: float | None = None
        self._prune_runs_at = self._prune_records_at = -math.inf

    def at_each_beat(self, change: Change) -> None:
        granting.break_deadlock(change)
        offset = change.now - self._monotonic()
        if self._offset is not None and abs(offset - self._offset) > _JUMP:
            change.event("clock.jumped", node=change.node, seconds=round(offset - self._offset))
        self._offset = offset

    def prune(self, change: Change, busy: bool) -> None:
        began = self._monotonic()
        if began >= self._prune_records_at:
            self._prune_records_at = began + (1 if pruning.prune_records(change) else 3600)
        if began >= self._prune_runs_at:
            more = pruning.prune_runs(change)
            spent = self._monotonic() - began
            rest = max(0.01, spent / (_SHARE if busy else 4 * _SHARE)) if more else 10.0
            self._prune_runs_at = began + rest
        change.earliest_wake = min(change.earliest_wake, change.now + self._prune_runs_at - began)
