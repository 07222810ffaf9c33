"""Lists as CSV files, in which a spreadsheet finds no formula."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from starlette.responses import StreamingResponse

from rota.model.views import plain
from rota.web.console.wording import value_text

_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")

Pager = Callable[[int | None], Sequence[Any]]  # the items that come before this one


def export(name: str, columns: Sequence[str], page: Pager) -> StreamingResponse:
    """The first column is what an item is known by. A refusal comes before the first byte."""

    def lines(found: Sequence[Any]) -> Iterator[bytes]:
        yield "\ufeff".encode() + _written([columns])  # by this mark Excel knows UTF-8
        while found:
            yield _written([[_cell(getattr(each, key)) for key in columns] for each in found])
            found = page(getattr(found[-1], columns[0]))

    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(lines(page(None)), media_type="text/csv", headers=headers)


def _cell(value: Any) -> Any:
    if type(value) is int:
        return value
    text = "" if value is None else value_text(plain(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA) else text


def _written(rows: Sequence[Sequence[Any]]) -> bytes:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode(errors="replace")
