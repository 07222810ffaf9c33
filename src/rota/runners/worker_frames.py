"""Checks what a confined team's worker sends. The team's code can write anything to that line."""

import math
from typing import Any

from rota.model.limits import MAX_VALUES_DEPTH

_ENDINGS = ("exited", "garbled", "failed", "canceled")


def is_sound(heard: Any, *, of_outbox: bool) -> bool:
    """Whether the guardian, which every job of the node depends on, can take it in."""
    match heard:
        case {"serial": int(), "verb": str(), "arguments": list(), **rest} if not rest:
            return _is_shallow(heard)
        case [bool(), ending, int() | None, dict() | None, str() | None, float(seconds)]:
            is_plain = ending in _ENDINGS and 0 <= seconds < math.inf and _is_shallow(heard)
            return is_plain and (not of_outbox or _is_answer(heard[3] or {}))
    return False


def _is_answer(outputs: dict[str, Any]) -> bool:
    result = outputs.get("result")
    return not result or (isinstance(result, dict) and "code" in result)


def _is_shallow(heard: Any) -> bool:
    level = [heard]
    for _ in range(2 * MAX_VALUES_DEPTH):
        holders = (each for each in level if isinstance(each, dict | list))
        level = [v for each in holders for v in (each.values() if type(each) is dict else each)]
    return not level
