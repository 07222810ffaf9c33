"""Logs: chunks of bytes in the database, so that any node can serve them."""

from collections.abc import Sequence

from rota.model.attempts import LogChunk
from rota.model.limits import LOG_HEAD, LOG_TAIL
from rota.model.views.runs import LogPiece
from rota.store.transactions import Transaction

_COLUMNS = ("run", "attempt", "position", "stream", "data")
_SELECT = f"SELECT {', '.join(_COLUMNS[1:])} FROM logs WHERE run = ?"
_PAGE = 32  # chunks are at most 64 KB


def append(tx: Transaction, chunks: Sequence[LogChunk]) -> None:
    """Safe to repeat, for a commit whose answer was lost."""
    if not chunks:
        return
    tx.insert("logs", _COLUMNS, chunks, "ON CONFLICT DO NOTHING")
    ends = {(each.run, each.attempt): each.offset + len(each.data) for each in chunks}
    for (run, attempt), end in ends.items():
        if end > LOG_HEAD + LOG_TAIL:
            tx.execute(
                "DELETE FROM logs WHERE run = ? AND attempt = ? AND position >= ?"
                " AND position + length(data) <= ?",
                run,
                attempt,
                LOG_HEAD,
                end - LOG_TAIL,
            )


def since(tx: Transaction, run: int, attempt: int, offset: int) -> list[LogPiece]:
    """The next few chunks from this place on, into later attempts too.

    The place may lie inside a chunk, and then the rest of that chunk comes first.
    """
    where = "AND (attempt, position) >= (?, ?) ORDER BY attempt, position"
    rows = tx.rows(f"{_SELECT} {where} LIMIT {_PAGE - 1}", run, attempt, offset)
    return [*_rest_of_chunk(tx, run, attempt, offset), *(LogPiece(*row) for row in rows)]


def _rest_of_chunk(tx: Transaction, run: int, attempt: int, offset: int) -> list[LogPiece]:
    last = "SELECT max(position) FROM logs WHERE run = ? AND attempt = ? AND position < ?"
    where = f"AND attempt = ? AND position = ({last}) AND position + length(data) > ?"
    rows = tx.rows(f"{_SELECT} {where}", run, attempt, run, attempt, offset, offset)
    return [
        LogPiece(attempt, offset, stream, data[offset - position :])
        for _, position, stream, data in rows
    ]


def before(tx: Transaction, run: int, attempt: int, offset: int) -> list[LogPiece]:
    """The few chunks that begin before this place, the last one first."""
    where = "AND (attempt, position) < (?, ?) ORDER BY attempt DESC, position DESC"
    rows = tx.rows(f"{_SELECT} {where} LIMIT {_PAGE}", run, attempt, offset)
    return [LogPiece(*row) for row in rows]
