"""Notices nodes that are gone, and settles their runs."""

from collections.abc import Callable

from rota.engine import control, endings, errands
from rota.engine.change import Change
from rota.store import nodes, runs
from rota.store.nodes import NodeRow


class Rescue:
    """Counts only the silence that it has watched itself.

    So no two clocks are compared, and after an outage every node gets a full lease.
    """

    def __init__(self, proved_dead: Callable[[int], bool]) -> None:
        self._proved_dead = proved_dead
        self._silence: dict[int, tuple[int, float]] = {}  # a node's last beat, and how long ago

    def forget(self) -> None:
        self._silence = {}

    def step(self, change: Change, watched: float) -> None:
        """`watched` is how long this node has been in touch since its last step."""
        before, self._silence = self._silence, {}
        for node in nodes.live(change.tx):
            if node.id == change.node:
                continue
            beat, silence = before.get(node.id, (None, 0.0))
            silence = silence + watched if beat == node.beat else 0.0
            if silence >= node.lease or self._proved_dead(node.id):
                declare_lost(change, node)
            else:
                self._silence[node.id] = node.beat, silence


def declare_lost(change: Change, node: NodeRow) -> None:
    nodes.set_state(change.tx, node.id, "lost")
    change.event("node.lost", node=node.id, host=node.host, pid=node.pid)
    abandon(
        change, node.id, bool(node.private), f"its node ({node.host}, process {node.pid}) was lost"
    )


def abandon(change: Change, node: int, private: bool, why: str) -> None:
    for run in change.find(runs.on_node, node):
        run.state.setdefault("lost", []).append(run.attempt)
        endings.lose(change, run, why)
    errands.abandon(change, node, why)
    # No other node will ever take what `rota run` kept for itself.
    for run in change.find(runs.pinned_to, node):
        control.stop(change, run, "cancel")
    if private:
        errands.unpin(change, node)
