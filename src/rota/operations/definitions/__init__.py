"""Definition files, and the jobs that they define."""

from typing import TYPE_CHECKING

from rota.operations.lazy import on_first_use

if TYPE_CHECKING:
    from rota.operations.definitions import files, jobs, releases, rollbacks, sources

__all__ = ["files", "jobs", "releases", "rollbacks", "sources"]
__getattr__ = on_first_use(__name__, __all__)
