"""Starting, reading, steering and repairing runs."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.runs import (
        allowed,
        artifacts,
        bulk,
        control,
        logs,
        queries,
        repair,
        submission,
    )

__all__ = ["allowed", "artifacts", "bulk", "control", "logs", "queries", "repair", "submission"]
__getattr__ = on_first_use(__name__, __all__)
