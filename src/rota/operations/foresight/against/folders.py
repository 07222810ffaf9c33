"""Tells the rows of a history that are a folder's own, or an opened box's, and no job's."""

from collections.abc import Sequence

from rota.definitions.histories.rows import Row
from rota.definitions.importers.naming import as_name
from rota.operations.foresight.against.outline import Outline


class Folders:
    def __init__(self, outline: Outline, rows: Sequence[Row]) -> None:
        self._outline = outline
        self._marked = {name.lower() for name in outline.markers.values()}
        # A history that gives some rows the type of a folder gives it to all that are.
        self._has_types = any(row.is_folder for row in rows)
        # A folder is often named after its only job, so a row is no evidence about itself.
        self._holding = {
            name
            for folder, job in {(row.folder, row.job) for row in rows}
            for name in (folder, *folder.split("/"))
            if job not in (name, folder)
        }

    def has(self, row: Row, job: str | None) -> bool:
        """`job` is the one that has the row's name. A folder may have become such a chain."""
        if job is not None:
            return row.is_folder and not self._outline.called(job)
        if row.is_folder or (not self._has_types and row.job in self._holding):
            return True
        names = (row.job, f"{row.folder}/{row.job}")
        return any(as_name(f"{name}.")[:-1].lower() in self._marked for name in names)
