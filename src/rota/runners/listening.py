"""Calls a listener, inside a worker."""

import asyncio
import inspect
from pkgutil import resolve_name
from typing import Any

from rota.model.views.runs import event_of


def tell(call: str, event: list[Any]) -> None:
    returned = resolve_name(call)(event_of(event))
    if inspect.iscoroutine(returned):
        asyncio.run(returned)
