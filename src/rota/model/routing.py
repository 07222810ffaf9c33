"""A routing key is all that a node must match to take some work. Ready runs are indexed by it."""

from functools import lru_cache
from typing import Literal, NamedTuple

ANY_QUEUE = "*"
_DEDICATED = "!"  # after the name of a queue, which cannot have one itself
Kind = Literal["work", "chain", "external"]  # only work takes a slot


class RoutingKey(NamedTuple):
    kind: Kind
    queue: str
    pin: int | None
    folder: str
    user: str = ""  # of a confined team; the node must be able to switch to it
    dedicated: bool = False  # the node must name the queue

    def __str__(self) -> str:
        as_user = f"@{self.user}" if self.user else ""
        queue = f"{self.queue}{_DEDICATED}" if self.dedicated else self.queue
        return f"{self.kind}:{queue}:{self.pin or ''}{as_user}:{self.folder}"


@lru_cache(maxsize=4096)
def read_routing_key(text: str) -> RoutingKey:
    kind, queue, node, folder = text.split(":", 3)
    pin, _, user = node.partition("@")
    return RoutingKey(
        kind=kind,  # type: ignore[arg-type]
        queue=queue.removesuffix(_DEDICATED),
        pin=int(pin) if pin else None,
        folder=folder,
        user=user,
        dedicated=queue.endswith(_DEDICATED),
    )
