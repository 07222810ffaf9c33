"""A history's file as text, and that text as rows."""

import codecs
from contextlib import suppress
from pathlib import Path

from rota.definitions import tables
from rota.definitions.histories.autorep import is_autorep, read_autorep
from rota.definitions.histories.csv_history import read_csv
from rota.definitions.histories.rows import Rows
from rota.errors import InvalidError


def text_of(path: Path, encoding: str | None) -> str:
    """Windows PowerShell saves a command's output as UTF-16, which marks itself as such."""
    with suppress(OSError):  # `read_text` says what is wrong
        if not encoding and tables.first_bytes(path, 2) in (codecs.BOM_LE, codecs.BOM_BE):
            encoding = "utf-16"
    try:
        return tables.read_text(path, encoding or "utf-8")
    except InvalidError as error:
        raise InvalidError(str(error).replace("its `encoding`", "its --encoding")) from None


def read_history(path: Path, text: str, date_format: str | None = None) -> Rows:
    """`path` is only for messages."""
    found = (read_autorep if is_autorep(text) else read_csv)(path, text, date_format)
    if not found.rows:
        raise InvalidError(f"{path} holds no run that has started")
    return found
