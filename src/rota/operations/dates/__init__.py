"""Job dates: a day's work, what hangs on a job, people's orders, and backfills."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.dates import backfill, queries, steering

__all__ = ["backfill", "queries", "steering"]
__getattr__ = on_first_use(__name__, __all__)
