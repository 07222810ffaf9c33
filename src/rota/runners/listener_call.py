"""Calls a listener, inside a worker."""

import asyncio
import inspect
from pkgutil import resolve_name
from typing import Any

from rota.model.views.runs import event_of
from rota.runners import process_state


def tell(call: str, event: list[Any]) -> None:
    listener = resolve_name(call)
    process_state.accept_imports()
    returned = listener(event_of(event))
    if inspect.iscoroutine(returned):
        asyncio.run(returned)
