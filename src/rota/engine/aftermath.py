"""Draws the consequences of runs that have ended, in the transaction that ended them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from rota.engine import control, deadlines, endings, granting, locking, telling
from rota.engine.admission import admit_next_in_turn
from rota.engine.catalog import Cache
from rota.engine.chains import progress
from rota.engine.change import Change
from rota.engine.firing import restart_delays
from rota.engine.outside import progress as outside
from rota.engine.signalling import announce_endings
from rota.engine.waiting import forget_waits
from rota.model.runs import Record
from rota.store.database import PATIENCE, Database


@contextmanager
def changing(
    database: Database,
    cache: Cache,
    actor: str | None = None,
    *,
    node: int = 0,
    patience: float = PATIENCE,
) -> Iterator[Change]:
    """A transaction that commits its changes together with all that follows from them."""
    try:
        with database.write(patience, node) as tx:
            change = Change(tx, cache, actor, node)
            yield change
            conclude(change)
            telling.post(change)
            change.write()
    except BaseException:
        cache.clear()  # it may hold versions that were rolled back, whose ids will be used again
        raise


def conclude(change: Change) -> None:
    """One ending can cause others, so this goes in waves until none is left."""
    while change.ended or change.locks.stirred or change.made:
        deadlines.take_on(change)
        wave, change.ended = change.ended, []
        for run in wave:
            # Work that may still be going on keeps its locks.
            if run.state and run.ended and not run.in_doubt:
                locking.give_up(change, run)
        families: dict[int, list[Record]] = defaultdict(list)
        for run in wave:
            if run.parent is not None:
                families[run.parent].append(run)
        for parent in change.get(families).values():
            _tell_parent(change, parent, families[parent.id])
        for run in wave:
            if "binds" in run.state and run.status in ("killed", "canceled"):
                control.stop_bound_children(change, run)
        forget_waits(change, wave)
        deadlines.close(change, wave)
        if schedules := sorted({run.schedule for run in wave if run.schedule}):
            admit_next_in_turn(change, schedules)
            restart_delays(change, schedules)
        announce_endings(change, wave)
        granting.grant(change)


def _tell_parent(change: Change, parent: Record, children: list[Record]) -> None:
    if parent.state.get("chain"):
        progress.calls_ended(change, parent, children)
    elif parent.phase:
        outside.handled(change, parent, children)
    elif parent.node is not None and not parent.ended:
        change.tx.wakes = True  # its function may be waiting, on another node
    elif (parent.status, parent.reason) == ("waiting", "children"):
        endings.await_children(change, parent)
