"""A routing key is all that a node must match to take some work. Ready runs are indexed by it."""

from functools import lru_cache
from typing import Literal, NamedTuple

ANY_QUEUE = "*"


class RoutingKey(NamedTuple):
    kind: Literal["work", "chain", "external"]  # only work takes a slot
    queue: str
    pin: int | None
    folder: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.queue}:{self.pin or ''}:{self.folder}"


@lru_cache(maxsize=4096)
def read_routing_key(text: str) -> RoutingKey:
    kind, queue, pin, folder = text.split(":", 3)
    return RoutingKey(kind, queue, int(pin) if pin else None, folder)  # type: ignore[arg-type]
