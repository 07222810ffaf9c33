"""Reads a run's log."""

from rota.errors import InvalidError
from rota.model.views import LogPiece
from rota.operations.access import EVERYONE, allows
from rota.operations.finding import RunRef, find_run, whole
from rota.operations.session import Session
from rota.store import logs


@allows(EVERYONE)
def read(session: Session, run: RunRef, attempt: int = 1, offset: int = 0) -> list[LogPiece]:
    """The next pieces from this place on: at most 2 MB, and none at the end."""
    with session.read() as tx:
        chunks = logs.since(tx, find_run(session, tx, run).id, whole(attempt), whole(offset))
    return [LogPiece(*chunk[1:]) for chunk in chunks]


@allows(EVERYONE)
def tail(session: Session, run: RunRef, lines: int, stream: str | None = None) -> list[LogPiece]:
    """The pieces that hold the last lines."""
    if not 1 <= lines <= 2**30:
        raise InvalidError("a tail is at least 1 line, and at most 2**30")
    pieces: list[LogPiece] = []
    with session.read() as tx:
        found = find_run(session, tx, run)
        place = found.attempt + 1, 0
        while chunks := logs.before(tx, found.id, *place):
            place = chunks[-1].attempt, chunks[-1].offset
            for _, attempt, offset, name, data in (c for c in chunks if stream in (None, c.stream)):
                lines += not pieces and data.endswith(b"\n")  # the last line's own end
                parts = data.rsplit(b"\n", lines)
                lines -= len(parts) - 1
                cut = len(parts[0]) + 1 if lines == 0 else 0
                pieces.append(LogPiece(attempt, offset + cut, name, data[cut:]))
                if lines == 0:
                    return pieces[::-1]
    return pieces[::-1]
