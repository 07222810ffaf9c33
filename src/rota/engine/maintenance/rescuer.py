"""Notices nodes that are gone, and settles their runs."""

from collections.abc import Callable

from rota.engine.change import Change
from rota.engine.isolation.attend import attend
from rota.engine.outbox import dispatch
from rota.engine.runs import control, finish, strays
from rota.model.runs import RunRow
from rota.store import nodes, runs
from rota.store.nodes import NodeRow


class Rescuer:
    """Counts only the silence that it has watched itself.

    So no two clocks are compared, and after an outage every node gets a full lease.
    """

    def __init__(
        self, proved_dead: Callable[[int], bool], has_died: Callable[[NodeRow], bool]
    ) -> None:
        self._proved_dead, self._has_died = proved_dead, has_died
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
            # It is kept for a lost node too, since this transaction may be rolled back.
            self._silence[node.id] = node.beat, silence
            if silence >= node.lease or self._proved_dead(node.id):
                declare_lost(change, node, gone=self._is_gone(node))
        strays.let_go_of_the_gone(change, self._is_gone)

    def _is_gone(self, node: NodeRow) -> bool:
        return self._proved_dead(node.id) or self._has_died(node)


def declare_lost(change: Change, node: NodeRow, *, gone: bool) -> None:
    nodes.set_state(change.tx, node.id, "lost")
    change.event("node.lost", node=node.id, host=node.host, pid=node.pid)
    why = f"its node ({node.host}, process {node.pid}) was lost"
    abandon(change, node.id, bool(node.private), why, gone=gone)


def abandon(change: Change, node: int, private: bool, why: str, *, gone: bool = False) -> None:
    """`gone` says that the node's processes are known to have ended."""
    for run in change.find(runs.on_node, node):
        attend(change, _lose, run, why, gone)
    dispatch.abandon(change, node, why)
    # No other node will ever take what `rota run` kept for itself.
    for run in change.find(runs.pinned_to, node):
        attend(change, control.stop, run, "cancel")
    if private:
        dispatch.unpin(change, node)


def _lose(change: Change, run: RunRow, why: str, gone: bool) -> None:
    run.history.lost_attempts += (run.attempt,)
    finish.lose(change, run, why, gone=gone)
