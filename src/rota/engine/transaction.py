"""Opens a change, and commits it together with all that follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager

from rota.engine.after_end import conclude
from rota.engine.change import Change
from rota.engine.definitions.catalog import Cache
from rota.engine.isolation.suspects import Suspects
from rota.engine.maintenance import restore
from rota.engine.outbox import listeners, notifications
from rota.store.database import PATIENCE, Database, Opening


@contextmanager
def changing(
    database: Database,
    cache: Cache,
    actor: str | None = None,
    *,
    node: int = 0,
    patience: float = PATIENCE,
    suspects: Suspects | None = None,
    opening: Opening | None = None,
) -> Iterator[Change]:
    tx = None
    try:
        with database.write(patience, node, opening) as tx:
            change = Change(tx, cache, actor, node, suspects)
            restore.notice(change)
            yield change
            conclude(change)
            deliver_events(change)
            change.write()
            tx.calls |= change.leaves_work
    except BaseException:
        # The ids of versions that were rolled back will be used again.
        if tx and tx.has_new_definitions:
            cache.clear()
        cache.drop_uncommitted()
        raise


def deliver_events(change: Change) -> None:
    """Put a call in the outbox for everyone who is to hear of the change's events."""
    while change.to_deliver:  # An event that cannot be delivered gives rise to one that says so.
        rows, change.to_deliver = change.to_deliver, []
        notifications.post(change, rows)
        listeners.post(change, rows)
