"""Nodes, queues and locks."""

from rota import operations
from rota.client.base import Base
from rota.model.views import LockView, NodeView, QueueView


class ClusterMethods(Base):
    def nodes(self, *, gone: bool = False) -> list[NodeView]:
        """With `gone`, also the latest that have stopped or were lost."""
        return self._do(operations.cluster.list_nodes, gone)

    def drain(self, node: int, reason: str | None = None) -> NodeView:
        """Have a node take no more work, and end once its runs have."""
        return self._do(operations.cluster.drain, node, reason)

    def queues(self) -> list[QueueView]:
        return self._do(operations.cluster.list_queues)

    def hold_queue(self, queue: str, reason: str | None = None) -> QueueView:
        """Start nothing more from it, or with `*` from any."""
        return self._do(operations.cluster.hold_queue, queue, reason)

    def release_queue(self, queue: str, reason: str | None = None) -> QueueView:
        return self._do(operations.cluster.release_queue, queue, reason)

    def locks(self) -> list[LockView]:
        return self._do(operations.cluster.list_locks)
