"""What differs between two definitions, key by key."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from rota.model.sizes import size_text
from rota.model.views.releases import Alteration
from rota.web.console.wording import as_json, value_text

# Matching lines takes a time that grows with the square of their number.
_MOST_LINES_TO_MATCH = 2000


class Difference(NamedTuple):
    place: str  # such as steps / load / run
    before: str | None
    after: str | None


def of(alteration: Alteration) -> list[Difference]:
    before, after = (json.loads(each or "{}") for each in (alteration.before, alteration.after))
    return list(_between((), before, after))


def of_file(alteration: Alteration) -> str:
    sides = [_file(json.loads(each)) for each in (alteration.before, alteration.after) if each]
    return " → ".join(dict.fromkeys(sides))


def _file(keys: dict[str, Any]) -> str:
    if keys["kind"] == "link":
        return f"a link to {keys['target']}"
    return size_text(keys["size"]) + (", executable" if keys["kind"] == "program" else "")


def _between(path: tuple[str, ...], old: Any, new: Any) -> Iterator[Difference]:
    # They are compared as JSON, since Python takes 1, 1.0 and true for the same.
    if as_json(old) == as_json(new):
        return
    place, old_parts, new_parts = " / ".join(path), _parts(old), _parts(new)
    if old_parts is not None and new_parts is not None and (old_parts or new_parts):
        for key in new_parts | old_parts:
            yield from _between((*path, key), old_parts.get(key), new_parts.get(key))
        is_list = isinstance(old, list) and isinstance(new, list)
        if is_list and _common(old_parts, new_parts) != _common(new_parts, old_parts):
            yield Difference(f"{place}, in the order", ", ".join(old_parts), ", ".join(new_parts))
    elif isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
        yield from _of_sequences(place, "line", old.split("\n"), new.split("\n"))
    elif isinstance(old, list) and isinstance(new, list) and len(old) + len(new) > 2:
        yield from _of_sequences(place, "entry", [*map(value_text, old)], [*map(value_text, new)])
    else:
        yield Difference(place, _text(old), _text(new))


def _parts(value: Any) -> dict[str, Any] | None:
    """A mapping's keys, or a chain's steps by their names. A plain value has none."""
    if value is None or isinstance(value, dict):
        return value or {}
    if not isinstance(value, list) or not all(isinstance(e, dict) and "name" in e for e in value):
        return None
    named = {value_text(e["name"]): {k: v for k, v in e.items() if k != "name"} for e in value}
    return named if len(named) == len(value) else None


def _common(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    return [key for key in ours if key in theirs]


def _of_sequences(place: str, unit: str, old: list[str], new: list[str]) -> Iterator[Difference]:
    """Only the stretches that differ, so that one new holiday is not lost among a hundred."""
    if max(len(old), len(new)) > _MOST_LINES_TO_MATCH:
        yield Difference(place, "\n".join(old), "\n".join(new))
        return
    for how, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
        if how != "equal":
            before = None if how == "insert" else "\n".join(old[old_from:old_to])
            after = None if how == "delete" else "\n".join(new[new_from:new_to])
            yield Difference(f"{place}, at {unit} {new_from + 1}", before, after)


def _text(value: Any) -> str | None:
    if isinstance(value, list) and value:
        return "\n".join(map(value_text, value))
    return None if value is None else value_text(value)
