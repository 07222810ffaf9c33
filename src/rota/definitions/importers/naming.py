"""Names that Rota accepts, from names that it may not."""

import re
from collections import Counter

from rota.model.spec import MAX_NAME

_ROOM = 20  # for a number, or a signal's ending


def as_name(text: str) -> str:
    name = re.sub(r"[^\w.#-]+", "-", text).lstrip(".#-")[: MAX_NAME - _ROOM]
    return name.rstrip("-") or "unnamed"


class Names:
    """Hands out each name once, and numbers the rest."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._tries: Counter[str] = Counter()

    def take(self, text: str) -> str:
        name = base = as_name(text)
        while name in self._taken:
            self._tries[base] += 1
            name = f"{base}-{self._tries[base] + 1}"
        self._taken.add(name)
        return name
