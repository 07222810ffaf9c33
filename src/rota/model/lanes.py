"""A lane is all that a node must match to take a run. Ready runs are indexed by it."""

from functools import lru_cache
from typing import Literal, NamedTuple

ANY_QUEUE = "*"


class Lane(NamedTuple):
    kind: Literal["work", "chain", "outside"]  # only work takes a slot
    queue: str
    pin: int | None
    folder: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.queue}:{self.pin or ''}:{self.folder}"


@lru_cache(maxsize=4096)
def read_lane(text: str) -> Lane:
    kind, queue, pin, folder = text.split(":", 3)
    return Lane(kind, queue, int(pin) if pin else None, folder)  # type: ignore[arg-type]
