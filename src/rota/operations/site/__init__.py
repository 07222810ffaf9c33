"""The site as a whole: its status, events, variables and database."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.site import database, events, status, variables

__all__ = ["database", "events", "status", "variables"]
__getattr__ = on_first_use(__name__, __all__)
