"""Files to download."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from starlette.responses import StreamingResponse

from rota.model import spreadsheets
from rota.model.views import plain

# Gives the items that come before a cursor, and the next cursor if there may be more.
Pager = Callable[[int | None], tuple[Sequence[Any], int | None]]


def export(name: str, columns: Sequence[str], page: Pager) -> StreamingResponse:
    """A refusal comes before the first byte."""

    def lines(found: Sequence[Any], before: int | None) -> Iterator[bytes]:
        yield spreadsheets.header(columns)
        while True:
            yield spreadsheets.lines(
                [plain(getattr(each, key)) for key in columns] for each in found
            )
            if before is None:
                return
            found, before = page(before)

    return download(f"{name}.csv", "text/csv", lines(*page(None)))


def download(name: str, media_type: str, pieces: Iterator[bytes]) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)
