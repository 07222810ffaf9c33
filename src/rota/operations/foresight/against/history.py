"""A history as it is handed in."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class History:
    """The caller reads the file, so a server opens no path for it."""

    history: str = ""  # the file's text
    history_name: str = "history"  # for messages
    timezone: str | None = None  # of times that have none, in place of the definitions'
    date_format: str | None = None

    @classmethod
    def at(
        cls,
        path: str | os.PathLike[str],
        timezone: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
    ) -> "History":
        from rota.definitions.histories.reading import text_of

        return cls(text_of(Path(path), encoding), os.fspath(path), timezone, date_format)
