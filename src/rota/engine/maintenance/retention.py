"""Retention: removes what has expired, a little at a time."""

from rota.engine.change import Change
from rota.store import deadlines, locks, retention

_DAY = 86400.0
SITE_EVENTS = 400 * _DAY  # also nodes that have gone, and dated signals
AUDIT = 7 * 366 * _DAY
_BATCH = 250


def prune_runs(change: Change) -> bool:
    """Says whether there may be more."""
    tx = change.tx
    if not (roots := retention.expired(tx, _BATCH)):
        return False
    in_use = retention.with_unfinished_parts(tx, roots) | locks.roots_that_hold(tx, roots)
    in_use |= change.has_read(roots) | deadlines.still_to_come(tx, roots)
    in_use |= retention.being_repaired(tx, roots)
    retention.postpone(tx, sorted(in_use), change.now + 3600)
    count, cursor = retention.erase_some(tx, [n for n in roots if n not in in_use], _BATCH)
    if count:
        # A reader whose cursor is older than this can tell that it has missed something.
        change.event("site.pruned", runs=count, up_to=cursor)
    return True


def prune_records(change: Change) -> bool:
    now = change.now
    return retention.erase_records(change.tx, now - SITE_EVENTS, now - AUDIT, 20 * _BATCH)
