"""Why no node takes a run that is ready."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from rota.model.lanes import read_lane
from rota.store import locks, nodes
from rota.store.database import Transaction
from rota.store.nodes import NodeRow


class Stall(NamedTuple):
    text: str
    remedy: str


def serving(tx: Transaction, live: Iterable[NodeRow], queue: str) -> list[NodeRow]:
    return [
        node
        for node in live
        if node.state == "active" and not node.private and tx.now - node.seen <= node.lease
        if not node.queues or queue in node.queues.split(",")
    ]


def stalls(tx: Transaction, lanes: Iterable[str]) -> dict[str, Stall]:
    """Of these lanes, those from which nothing will be taken."""
    live, held, found = nodes.live(tx), locks.held_queues(tx), {}
    for text in lanes:
        _, queue, pin, folder = read_lane(text)
        able = serving(tx, live, queue)
        if hold := held.get(queue) or held.get(locks.EVERY_QUEUE):
            why = f"{hold.actor} holds the queue {queue}" + (f": {hold.note}" if hold.note else "")
            found[text] = Stall(why, f"rota release --queue '{hold.name}'")
        elif pin is not None:
            continue
        elif not able and any(not node.private and node.state == "active" for node in live):
            found[text] = Stall(
                f"no live node serves the queue {queue}", f"rota serve --queue {queue}"
            )
        elif not able:
            found[text] = Stall("no node is running; `rota serve` starts one", "rota serve")
        elif all(folder in json.loads(node.lacks) for node in able):
            found[text] = Stall(f"no live node has the folder {folder}", "rota serve, where it is")
    return found
