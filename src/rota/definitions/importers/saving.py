"""Writes an estate's files, all of them or none."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rota.errors import InvalidError


def check_folder(folder: Path) -> None:
    """People edit what was imported, so a second import never writes over it."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InvalidError(f"{folder} is not empty. Give --out a new or an empty folder.")
    except OSError as error:
        raise InvalidError(f"cannot write to {folder}: {error.strerror}") from None


def save(files: Mapping[str, str], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The draft is hidden, so that the files of an import that is cut short are never read.
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder) as draft:
            for path, text in files.items():
                Path(draft, path).write_bytes(text.encode())
            for path in files:
                os.rename(Path(draft, path), folder / path)
    except OSError as error:
        raise InvalidError(f"cannot write to {folder}: {error.strerror}") from None
