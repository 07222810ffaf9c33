"""Sends statements to PostgreSQL in as few round trips as their order allows."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import psycopg

from rota.store.connection import Row, sends_values
from rota.store.postgres_servers import Link

Args = Sequence[Any] | Mapping[str, Any] | None

_MAX_STATEMENTS, _MAX_BYTES = 200, 4 * 2**20  # in one trip
_MAX_WAIT = 0.25  # The server ends a session that holds the lock and stays silent for long.


class _Waiting(NamedTuple):
    sql: str
    args: Args
    rows: list[Row] | None  # to be filled, if anyone wants them


class Trips:
    """A statement waits here until one's answer is needed. Its error is raised only then."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._waiting: list[_Waiting] = []
        self._bytes, self._since = 0, 0.0
        self.prelude: str | None = None  # that begins every trip

    def add(self, sql: str, args: Args = None, rows: list[Row] | None = None) -> None:
        if not self._waiting:
            self._bytes, self._since = 0, time.monotonic()
            if self.prelude:
                self._waiting.append(_Waiting(self.prelude, None, None))
        self._waiting.append(_Waiting(sql, args, rows))
        values = args.values() if isinstance(args, Mapping) else args or ()
        self._bytes += sum(map(_size, values))

    def send_if_due(self) -> None:
        is_large = len(self._waiting) >= _MAX_STATEMENTS or self._bytes >= _MAX_BYTES
        if is_large or time.monotonic() - self._since >= _MAX_WAIT:
            self.send()

    def drop(self) -> None:
        self._waiting, self.prelude = [], None

    @sends_values
    def send(self) -> None:
        waiting, self._waiting = self._waiting, []
        if len(waiting) > 1:
            with self._link.pipeline() as pipeline:
                cursors = [self._link.execute(each.sql, each.args) for each in waiting]
                _finish(pipeline)
        else:
            cursors = [self._link.execute(each.sql, each.args) for each in waiting]
        for each, cursor in zip(waiting, cursors, strict=True):
            if each.rows is not None and cursor.rownumber is not None:
                each.rows.extend(cursor.fetchall())


def _finish(pipeline: psycopg.Pipeline) -> None:
    """End it with one Sync message, and nothing after that.

    By itself psycopg adds a Flush. That stops the server's timeout for a client that freezes with
    the lock, and makes a pooler keep a server for a client that has finished. If a later psycopg
    has no `_exit_gen`, the only harm is a second Sync, and so one more trip.
    """
    pipeline.sync()
    setattr(pipeline, "_exit_gen", _nothing)  # noqa: B010


def _nothing() -> Iterator[None]:
    yield from ()


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return len(value) if isinstance(value, str | bytes) else 8
