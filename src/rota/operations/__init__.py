"""What a user can ask for. The client, the command line and the server all come through here."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rota.operations import (
        accounts,
        allowed,
        applying,
        blackouts,
        cluster,
        control,
        etags,
        events,
        explaining,
        foresight,
        logs,
        maintenance,
        planning,
        queries,
        repair,
        scheduling,
        signals,
        site,
        submitting,
        variables,
    )

__all__ = [
    "accounts",
    "allowed",
    "applying",
    "blackouts",
    "cluster",
    "control",
    "etags",
    "events",
    "explaining",
    "foresight",
    "logs",
    "maintenance",
    "planning",
    "queries",
    "repair",
    "scheduling",
    "signals",
    "site",
    "submitting",
    "variables",
]


def __getattr__(name: str) -> ModuleType:
    # A command that only reads should not wait for the engine and its libraries to load.
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
