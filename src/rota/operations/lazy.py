"""Imports a package's modules as they are used, so that a command which only reads starts fast."""

from collections.abc import Callable, Collection
from importlib import import_module
from types import ModuleType


def on_first_use(package: str, modules: Collection[str]) -> Callable[[str], ModuleType]:
    """Gives the package's `__getattr__`."""

    def load(name: str) -> ModuleType:
        if name not in modules:
            raise AttributeError(name)
        return import_module(f"{package}.{name}")

    return load
