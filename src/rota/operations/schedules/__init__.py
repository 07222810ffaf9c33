"""Schedules, and the blackouts and signals that bear on them."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.schedules import blackouts, changes, listing, signals

__all__ = ["blackouts", "changes", "listing", "signals"]
__getattr__ = on_first_use(__name__, __all__)
