"""A transaction that reads, and one that holds the site's write lock."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rota.errors import DatabaseError
from rota.store.connection import Connection, Row

_TABLE = re.compile(r"\b(?:FROM|JOIN|UPDATE|INTO)\s+(\w+)")


class Transaction:
    def __init__(self, connection: Connection, now: float) -> None:
        self.now = now
        self.insert, self.update = connection.insert, connection.update
        self._connection = connection
        self.has_new_definitions = False
        self.schedule_writes = 0  # so that whoever keeps schedules' rows knows when they are stale

    def rows(self, sql: str, *args: Any) -> list[Row]:
        return self._connection.rows(sql, args)

    def execute(self, sql: str, *args: Any) -> None:
        self.rows(sql, *args)

    def column(self, sql: str, *args: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *args)]

    def value(self, sql: str, *args: Any) -> Any:
        rows = self.rows(sql, *args)
        return rows[0][0] if rows else None


class Written(NamedTuple):
    """What a program remembers of its last commit."""

    identity: str
    last_event: int
    server_started: float | None


class Writing(Transaction):
    """A transaction that holds the write lock.

    Its owner may keep rows back, to write many at once. They are written before any SQL that names
    their table, so a query never sees stale rows.
    """

    def __init__(self, connection: Connection, now: float, name: str) -> None:
        super().__init__(connection, now)
        self.direct = Transaction(connection, now)  # writes nothing that is kept back
        self._kept_back: dict[str, Callable[[], None]] = {}
        rows = self.direct.rows(
            f"SELECT format, identity, {connection.at_home}, server_started, origin.last_event, "
            "revision, last_run, site.last_event, last_other FROM site LEFT JOIN origin ON true"
        )
        if not rows:
            raise unfilled(name)
        self.format, self.identity, _, self._server_started, self._arrived_with, *counters = rows[0]
        self.at_home = all(row[2] for row in rows)
        self._counters: list[int] = counters
        self._stored = list(self._counters)
        self._went_back = False
        self.wakes = False  # whether nodes should hear of it at once

    def keep_back(self, tables: Iterable[str], write: Callable[[], None]) -> None:
        self._kept_back |= dict.fromkeys(tables, write)

    def rows(self, sql: str, *args: Any) -> list[Row]:
        for table in _tables_in(sql):
            if write := self._kept_back.get(table):
                write()
        return self._connection.rows(sql, args)

    def close(self) -> None:
        """Let go of its owner, so that all which that has read is freed at once."""
        self._kept_back = {}

    @property
    def written(self) -> Written:
        return Written(self.identity, self._counters[2], self._server_started)

    def compare(self, last: Written) -> None:
        """Note whether the database has lost a commit. Others may have written to it since."""
        moved = self._server_started != last.server_started and self._arrived_with is not None
        self._went_back = last.last_event > (self._arrived_with if moved else self._counters[2])

    def restored(self) -> str | None:
        """How the site went back to an earlier state, if it did and that is not yet dealt with."""
        how = None if self.at_home else self._connection.restored()
        if how is None and self._went_back:
            return "the database has lost changes that it had acknowledged"
        return how

    def settle(self) -> None:
        self._connection.settle(self._counters[2])
        self._server_started = self.value("SELECT server_started FROM origin")

    def skip_ahead(self, gap: int) -> None:
        self._counters = [counter + gap for counter in self._counters]

    @property
    def revision(self) -> int:
        """Rises whenever the definitions that runs depend on change."""
        return self._counters[0]

    def revise(self) -> None:
        self._counters[0] += 1

    def skip_past(self, counters: Sequence[int]) -> None:
        self._counters = [max(pair) for pair in zip(self._counters, counters, strict=True)]

    @property
    def last_run(self) -> int:
        return self._counters[1]

    def new_run_id(self) -> int:
        return self._next(1)

    def new_event_id(self) -> int:
        return self._next(2)

    def new_id(self) -> int:
        return self._next(3)

    def _next(self, counter: int) -> int:
        self._counters[counter] += 1
        return self._counters[counter]

    def save_counters(self) -> None:
        if self._counters != self._stored:
            sql = "UPDATE site SET revision = ?, last_run = ?, last_event = ?, last_other = ?"
            self.execute(sql, *self._counters)
            self._stored = list(self._counters)


@lru_cache(maxsize=1024)
def _tables_in(sql: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_TABLE.findall(sql)))


def unfilled(name: str) -> DatabaseError:
    return DatabaseError(f"{name} has a site's tables but not its data. Is it being restored?")
