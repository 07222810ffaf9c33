"""Names that Rota accepts, from names that it may not."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from unicodedata import normalize

from rota.model.spec import MAX_NAME

_ROOM = 20  # for a number, or a signal's ending


def as_name(text: str) -> str:
    name = re.sub(r"[^\w.#-]+", "-", normalize("NFC", text)).lstrip(".#-")[: MAX_NAME - _ROOM]
    return name.rstrip("-") or "unnamed"


def as_tags(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(as_name(label).lower()[:90] for label in labels if label))


def as_variable(text: str) -> str:
    name = re.sub(r"[^A-Z0-9]+", "_", text.upper()).strip("_")[: MAX_NAME - _ROOM]
    return name if name[:1].isalpha() else f"V_{name}"


class Names:
    """Hands out each name once, and numbers the rest."""

    def __init__(self, mend: Callable[[str], str] = as_name, mark: str = "-") -> None:
        self._mend, self._mark = mend, mark
        self._taken: set[str] = set()
        self._tries: Counter[str] = Counter()

    def take(self, text: str) -> str:
        name = base = self._mend(text)
        while name in self._taken:
            self._tries[base] += 1
            name = f"{base}{self._mark}{self._tries[base] + 1}"
        self._taken.add(name)
        return name
