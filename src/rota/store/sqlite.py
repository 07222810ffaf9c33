"""The SQLite dialect."""

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from rota.errors import DatabaseError, NotFoundError
from rota.store.connection import Connection, Presence, Row, alike, without
from rota.store.node_files import NodeFiles

_APPLICATION_ID = int.from_bytes(b"Rota")
_PRAGMAS = ("synchronous = FULL", "fullfsync = ON", "journal_size_limit = 67108864")


class Sqlite:
    errors: tuple[type[Exception], ...] = (sqlite3.Error,)
    upgrades_itself = True

    def __init__(self, path: str, scratch: bool = False) -> None:
        self.name, self._scratch = path, scratch
        self.path = Path(path).expanduser().resolve()
        self._files = NodeFiles(self.path.with_name(f"{self.path.name}-nodes"))

    def connect(self, *, create: bool) -> Connection:
        if self._scratch:
            # With no name it is private to this connection, and on disk only past its cache.
            raw = sqlite3.connect("", isolation_level=None, cached_statements=512)
            raw.execute("PRAGMA cache_size = -131072")
            return _ScratchConnection(raw, self._files)
        if not create and not self.path.exists():
            raise NotFoundError(
                f"there is no database at {self.name}. Name one with --db or ROTA_DB, "
                "or make one with `rota apply` or `rota run`."
            )
        if not self.path.parent.is_dir():
            raise DatabaseError(f"cannot make {self.name}: there is no folder {self.path.parent}")
        raw = sqlite3.connect(
            self.path,
            isolation_level=None,
            check_same_thread=False,
            timeout=30,
            cached_statements=512,
        )
        try:
            self._refuse_foreign(raw)
            for pragma in _PRAGMAS:
                raw.execute(f"PRAGMA {pragma}")
        except BaseException:
            raw.close()
            raise
        return _SqliteConnection(raw, self._files)

    def _refuse_foreign(self, raw: sqlite3.Connection) -> None:
        query = (
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        )
        try:
            owner, objects = raw.execute(query).fetchone()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                raise
            owner = objects = 1
        if owner != _APPLICATION_ID and (owner or objects):
            raise DatabaseError(f"{self.name} is not a Rota database; it was left as it is")

    def attend(self, node: int) -> Presence:
        return self._files.attend(node)

    def proved_dead(self, node: int) -> bool:
        return self._files.proved_dead(node)

    def is_gone(self, node: int) -> bool:
        return self._files.is_gone(node)

    def back_up(self, label: str) -> None:
        stamp = time.strftime("%Y%m%dT%H%M%S")
        self.copy_to(self.path.with_name(f"{self.path.name}.{label}-{stamp}-{os.getpid()}"))

    def copy_to(self, target: Path) -> None:
        """One consistent state, while nodes go on. The target appears only once it is whole."""
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            partial.touch(mode=self.path.stat().st_mode & 0o777)
            with (
                closing(sqlite3.connect(self.path)) as source,
                closing(sqlite3.connect(partial)) as copy,
            ):
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                require_sound(copy, self.name)
            partial.rename(target)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise DatabaseError(f"cannot copy {self.name} to {target}: {cause}") from None
        finally:
            with suppress(OSError):
                partial.unlink()

    def overwrite_from(self, source: Path) -> None:
        """Through SQLite, so that a program which has it open sees the old state or the new."""
        try:
            with (
                closing(sqlite3.connect(source)) as copy,
                closing(sqlite3.connect(self.path)) as raw,
            ):
                copy.backup(raw)
        except sqlite3.Error as error:
            raise DatabaseError(
                f"cannot write {self.name}: {error}. Move it and its -wal file away, and try again."
            ) from None


def require_sound(raw: sqlite3.Connection, name: str) -> None:
    if (verdict := raw.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise DatabaseError(f"{name} is damaged: {verdict}")


@lru_cache(maxsize=512)
def _translate(sql: str) -> str:
    return sql.replace("IN (?*)", "IN (SELECT value FROM json_each(?))")


def _empty(rows: Sequence[Row], width: int) -> set[int]:
    """The columns that hold no value. The driver is slow to bind None."""
    return (
        {n for n, value in alike(rows, width).items() if value is None} if len(rows) > 3 else set()
    )


class _SqliteConnection(Connection):
    def __init__(self, raw: sqlite3.Connection, files: NodeFiles) -> None:
        self._raw, self._files = raw, files
        self._writer = False

    def begin_write(self, patience: float) -> None:
        # SQLite's own wait backs off to 100 ms a try, and a busy node would starve it.
        self._raw.execute("PRAGMA busy_timeout = 0")
        try:
            if not self._writer:
                self._persist("PRAGMA journal_mode = WAL", patience)
                self._writer = True
            self._persist("BEGIN IMMEDIATE", patience)
        finally:
            self._raw.execute("PRAGMA busy_timeout = 30000")

    def _persist(self, sql: str, patience: float) -> None:
        began = time.monotonic()
        while True:
            try:
                self._raw.execute(sql)
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or waited > patience:
                    raise
            time.sleep(0.0002 if waited < 0.02 else 0.001)

    def begin_read(self) -> None:
        self._raw.execute("BEGIN")

    def commit(self, wake_but: int | None = None) -> None:
        self._raw.execute("COMMIT")
        if wake_but is not None:
            self._files.wake(wake_but)

    def rollback(self) -> None:
        self._raw.rollback()

    def rows(self, sql: str, args: Sequence[Any] = ()) -> list[Row]:
        values = [json.dumps(arg) if type(arg) is list else arg for arg in args]
        return self._raw.execute(_translate(sql), values).fetchall()

    def insert(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], conflict: str = ""
    ) -> None:
        empty = _empty(rows, len(columns))
        names = [name for n, name in enumerate(columns) if n not in empty]
        sql = f"INSERT INTO {table} ({','.join(names)}) VALUES ({','.join('?' * len(names))})"
        self._raw.executemany(f"{sql} {conflict}", without(rows, empty) if empty else rows)

    def update(
        self, table: str, columns: Sequence[str], keys: Sequence[str], rows: Sequence[Row]
    ) -> None:
        empty = _empty(rows, len(columns))
        changes = ",".join(
            f"{name}={'NULL' if n in empty else '?'}" for n, name in enumerate(columns)
        )
        sql = f"UPDATE {table} SET {changes} WHERE {'=? AND '.join(keys)}=?"
        self._raw.executemany(sql, without(rows, empty) if empty else rows)

    def tables(self) -> set[str]:
        return {
            name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def create(self, script: str) -> None:
        # Only a key spelt INTEGER is the row's own id, and executescript would commit.
        for statement in script.replace("BIGINT", "INTEGER").replace("BYTEA", "BLOB").split(";\n"):
            self._raw.execute(statement)
        self._raw.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def close(self) -> None:
        self._raw.close()


class _ScratchConnection(_SqliteConnection):
    """There is no other writer to wait for, and no node to wake."""

    def begin_write(self, patience: float) -> None:
        self._raw.execute("BEGIN")

    def commit(self, wake_but: int | None = None) -> None:
        self._raw.execute("COMMIT")
