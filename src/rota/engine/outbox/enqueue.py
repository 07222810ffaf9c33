"""Makes outbox entries for calls that need a job's folder."""

from rota.engine.change import Change
from rota.engine.definitions.parsed import JobRef
from rota.model.encoding import to_json
from rota.model.runs import RunRow
from rota.model.structs import Frozen, to_plain
from rota.store.outbox import OutboxEntry


def new_entry(
    change: Change, kind: str, job: JobRef, run: RunRow | None, channel: str, data: Frozen
) -> OutboxEntry:
    """The caller inserts it."""
    change.outbox_changed = True
    return OutboxEntry(
        id=change.tx.new_id(),
        kind=kind,
        routing_key=job.routing_key("external", run.pin if run else None),
        channel=f"{kind} {channel}",
        run=None,
        data=to_json(to_plain(data)),
        due=change.now,
    )
