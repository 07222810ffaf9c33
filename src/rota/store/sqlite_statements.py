"""Rota's statements, as SQLite takes them."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, compress
from typing import Any

from rota.model.encoding import to_json
from rota.store.connection import Connection, Hint, Row, alike, sends_values, without

APPLICATION_ID = int.from_bytes(b"Rota")
_BLOCK = 16  # rows in one statement


@lru_cache(maxsize=512)
def _translate(sql: str, single: tuple[bool, ...]) -> str:
    """Most lists hold one value, which needs no temporary table."""
    for one in single:
        sql = sql.replace("IN (?*)", "IN (?)" if one else "IN (SELECT value FROM json_each(?))", 1)
    return sql


def _listed(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else to_json(values)


@lru_cache(maxsize=512)
def _insertion(table: str, columns: tuple[str, ...], conflict: str) -> str:
    marks = ",".join("?" * len(columns))
    return f"INSERT INTO {table} ({','.join(columns)}) VALUES ({marks}) {conflict}"


@lru_cache(maxsize=512)
def _change(table: str, columns: tuple[str, ...], given: tuple[bool, ...], where: str) -> str:
    pairs = (f"{name}={'?' if has else 'NULL'}" for name, has in zip(columns, given, strict=False))
    return f"UPDATE OR FAIL {table} SET {','.join(pairs)} WHERE {where}"


class SqliteConnection(Connection):
    """By itself it serves a scratch database: no other writer to wait for, and no node to wake."""

    at_home = "origin.seal IS NULL"

    def __init__(self, raw: sqlite3.Connection) -> None:
        self._raw = raw

    def restored(self) -> str | None:
        return "a backup was put in the database's place"

    def settle(self, last_event: int) -> None:
        self._raw.execute("DELETE FROM origin")

    def begin_write(self, patience: float) -> None:
        self._raw.execute("BEGIN")

    def begin_read(self) -> None:
        self._raw.execute("BEGIN")

    def commit(self, hint: Hint = Hint.NONE, sender: int = 0) -> None:
        self._raw.execute("COMMIT")

    def rollback(self) -> None:
        self._raw.rollback()

    @sends_values
    def rows(self, sql: str, args: Sequence[Any] = ()) -> list[Row]:
        if "IN (?*)" in sql:
            single = tuple(len(arg) == 1 for arg in args if type(arg) is list)
            sql = _translate(sql, single)
            args = [_listed(arg) if type(arg) is list else arg for arg in args]
        return self._raw.execute(sql, args).fetchall()

    @sends_values
    def insert(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], conflict: str = ""
    ) -> None:
        if whole := len(rows) - len(rows) % _BLOCK:
            self._insert_blocks(table, columns, rows[:whole], conflict)
        for row in rows[whole:]:
            given = [value is not None for value in row]  # the driver is slow to bind None
            sql = _insertion(table, tuple(compress(columns, given)), conflict)
            self._raw.execute(sql, tuple(compress(row, given)))

    def _insert_blocks(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], conflict: str
    ) -> None:
        """Binding costs more than storing, so what all rows share is bound once for a block."""
        shared = alike(rows, len(columns))
        shared.pop(0, None)  # VALUES needs a column, even if all rows are the same
        own = [n for n in range(len(columns)) if n not in shared]
        names = ",".join(columns[n] for n in (*shared, *own))
        block = ",".join([f"({','.join('?' * len(own))})"] * _BLOCK)
        # OR FAIL spares a journal for each statement. Any error ends the transaction anyway.
        sql = (
            f"INSERT OR FAIL INTO {table} ({names}) SELECT {'?,' * len(shared)} * "
            f"FROM (VALUES {block}) WHERE true {conflict}"
        )
        head, size = list(shared.values()), _BLOCK * len(own)
        values = list(chain.from_iterable(without(rows, shared)))
        self._raw.executemany(
            sql, (head + values[n : n + size] for n in range(0, len(values), size))
        )

    def update(
        self, table: str, columns: Sequence[str], keys: Sequence[str], rows: Sequence[Row]
    ) -> None:
        match = "=? AND ".join(keys)
        if len(keys) == 1 and len(rows) > 3:
            same: dict[Row, list[Any]] = defaultdict(list)
            for row in rows:
                same[row[:-1]].append(row[-1])
            if 2 * len(same) <= len(rows):  # as when runs are claimed together
                for values, ids in same.items():
                    self._set(table, columns, f"{match} IN (?*)", (*values, ids))
                return
        for row in rows:
            self._set(table, columns, f"{match}=?", row)

    def _set(self, table: str, columns: Sequence[str], where: str, row: Row) -> None:
        given = tuple([value is not None for value in row])
        self.rows(_change(table, tuple(columns), given, where), tuple(compress(row, given)))

    def tables(self) -> set[str]:
        return {
            name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def create(self, script: str) -> None:
        # Only a key spelt INTEGER is the row's own id, and executescript would commit.
        for statement in script.replace("BIGINT", "INTEGER").replace("BYTEA", "BLOB").split(";\n"):
            self._raw.execute(statement)
        self._raw.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    def close(self) -> None:
        self._raw.close()
