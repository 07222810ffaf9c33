"""Figures about a site, for a monitor."""

import json
from collections import Counter
from dataclasses import dataclass

from rota.model.views import NodeView, QueueView
from rota.operations.access import VIEWERS, allows
from rota.operations.cluster import list_queues, node_views
from rota.operations.session import Session
from rota.store import events, history, schedules


@dataclass(frozen=True)
class Figures:
    cursor: int
    finished: dict[str, int]  # by status, since the cursor that was given
    unfinished: dict[str, int]
    firing_lateness: float  # of the firing that is longest overdue
    start_lateness: float  # of the latest scheduled runs, the worst
    queue_wait: float  # of the oldest run that is ready
    queues: list[QueueView]
    nodes: list[NodeView]


@allows(VIEWERS)
def figures(session: Session, cursor: int | None) -> Figures:
    queues = list_queues(session)
    with session.read() as tx:
        head, finished = events.head(tx), Counter[str]()
        for data, count in events.endings(tx, head if cursor is None else cursor):
            finished[json.loads(data)["status"]] += count
        due = min((each.next_at or tx.now for each in schedules.soonest(tx, 1)), default=tx.now)
        recent = history.page(tx, history.Filter(since=tx.now - 300, until=tx.now), None, 1000)
        late = [r.started - r.due for r in recent if r.started and r.cause == "schedule"]
        return Figures(
            *(head, finished, history.unfinished_counts(tx)),
            firing_lateness=max(0.0, tx.now - due),
            start_lateness=max(late, default=0.0),
            queue_wait=max(0.0, tx.now - (history.oldest_queued(tx) or tx.now)),
            queues=queues,
            nodes=node_views(tx),
        )
