"""An index of what stored definitions mention, so that no query has to search their JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from rota.model.unreadable import BAD_DATA
from rota.store.transactions import Transaction

# A definition has these or not. Their values are not indexed.
Feature = Literal["listeners", "notify"]
# These name something else. They count in a chain's steps and calls too.
Reference = Literal["job", "queue", "signal", "after"]


def add(tx: Transaction, specs: Sequence[tuple[int, str]]) -> None:
    """Index these definitions, each given as its id and its JSON."""
    rows = [(key, value, id) for id, spec in specs for key, value in sorted(_entries(spec))]
    if rows:
        tx.insert("definition_keys", ["key", "value", "definition"], rows)


def _entries(spec: str) -> set[tuple[str, str]]:
    try:
        keys = json.loads(spec)
        features = {(each, "") for each in ("listeners", "notify") if keys.get(each)}
        tags = {("tag", str(each)) for each in keys.get("tags", ())}
        tags |= {("approve", str(each)) for each in keys.get("approve", ())}
        return features | tags | set(_references(keys))
    except BAD_DATA:  # A migration can meet a definition that is damaged.
        return set()


def _references(work: dict[str, Any], queue: str = "") -> Iterator[tuple[str, str]]:
    queue = str(work.get("queue", queue))
    if work.get("dedicated"):
        yield "dedicated", queue
    yield from ((key, str(work[key])) for key in ("job", "queue", "calendar") if work.get(key))
    yield from (("lock", str(name)) for name in work.get("locks", ()))
    yield from (("signal", str(w["signal"])) for w in work.get("wait_for", ()) if w.get("signal"))
    for entry in work.get("after", ()):
        yield from (("after", str(each["job"])) for each in entry.get("any") or [entry])
    for inner in (*work.get("steps", ()), *work.get("calls", ())):
        yield from _references(inner, queue)
