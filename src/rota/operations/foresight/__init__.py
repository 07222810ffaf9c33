"""Looking ahead and explaining: plans, rehearsals, forecasts and `why`."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.foresight import explain, forecasts, plans, rehearsals

__all__ = ["explain", "forecasts", "plans", "rehearsals"]
__getattr__ = on_first_use(__name__, __all__)
