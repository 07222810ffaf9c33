"""The SQLite dialect."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path
from typing import Any

from rota.errors import DatabaseError, NotFoundError
from rota.model.encoding import to_json
from rota.store import permissions
from rota.store.connection import Connection, Presence, Row, alike, sends_values, without
from rota.store.node_files import NodeFiles
from rota.store.sqlite_files import OpenFiles, has_foreign_wal

_APPLICATION_ID = int.from_bytes(b"Rota")
_BLOCK = 16  # rows in one statement
_WAL_LIMIT = 4 * 2**20  # a longer log is due a checkpoint, and is cut back to this after one
_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {_WAL_LIMIT}",
)
# Small pages and a small cache: a commit copies each page that it changes, and walks all unwritten.
_SCRATCH_PRAGMAS = "PRAGMA page_size = 1024; PRAGMA cache_size = 1000; PRAGMA journal_mode = MEMORY"


class Sqlite:
    errors: tuple[type[Exception], ...] = (sqlite3.Error,)
    upgrades_itself = True

    def __init__(self, path: str, scratch: bool = False) -> None:
        self.name, self._scratch = path, scratch
        self._named = Path(path).expanduser().absolute()
        self.path = self._named.resolve()
        self._nodes = NodeFiles(self.path)

    def connect(self, *, create: bool, patience: float | None = None) -> Connection:
        if self._scratch:
            # With no name it is private to this connection, and on disk only past its cache.
            raw = sqlite3.connect("", isolation_level=None, cached_statements=512)
            raw.executescript(_SCRATCH_PRAGMAS)
            return _SqliteConnection(raw)
        self._find(create=create)
        # Before it is opened, so that a file which is replaced in between does not go unnoticed.
        files = OpenFiles(self.name, self._named, self.path, self._nodes)
        if has_foreign_wal(self.path):
            raise DatabaseError(
                f"{self.name} is a backup, but {self.path}-wal is left from the database that it "
                "replaced, and would damage it. Stop whatever used that database, then delete "
                "the -wal and -shm files."
            )
        raw = _open(self.path)
        try:
            self._refuse_foreign(raw)
            _configure(raw)
        except BaseException:
            raw.close()
            raise
        return _FileConnection(raw, self.path, files, self._nodes)

    def _find(self, *, create: bool) -> None:
        try:
            with permissions.making:
                if create and not self.path.exists():
                    with suppress(FileExistsError):
                        permissions.make_private(self.path)
                self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            if create:
                raise DatabaseError(
                    f"cannot make {self.name}: there is no folder {self.path.parent}"
                ) from None
            raise NotFoundError(
                f"there is no database at {self.name}. Name one with --db or ROTA_DB, "
                "or make one with `rota apply` or `rota run`."
            ) from None
        except OSError as error:
            raise DatabaseError(f"cannot open {self.name}: {error.strerror}") from None
        if not os.access(self.path, os.R_OK, effective_ids=True):
            raise DatabaseError(
                f"cannot open {self.name}: it is private to its owner, "
                "who can share it with a group by `chmod g+rw`"
            )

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

    def is_refusal(self, error: BaseException) -> bool:
        if isinstance(error, sqlite3.OperationalError):
            # The plain code covers a statement past a limit, bad JSON and a sum that overflows.
            return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR
        return isinstance(
            error, sqlite3.DataError | sqlite3.IntegrityError | sqlite3.ProgrammingError
        )

    def attend(self, node: int) -> Presence:
        return self._nodes.attend(node)

    def proved_dead(self, node: int) -> bool:
        return self._nodes.proved_dead(node)

    def is_gone(self, node: int) -> bool:
        return self._nodes.is_gone(node)

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def back_up(self, label: str) -> None:
        stamp = time.strftime("%Y%m%dT%H%M%S")
        name = f"{self.path.name}.{label}-{stamp}-{os.getpid()}"
        self.copy_to(self.path.with_name(name), as_backup=True)

    def copy_to(self, target: Path, *, as_backup: bool = False) -> None:
        """One consistent state, while nodes go on. The target appears only once it is whole.

        A backup is marked, so that it is known for one however it comes to be used.
        """
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            partial.unlink(missing_ok=True)
            permissions.make_private(partial)
            with (
                closing(_open(self.path)) as source,
                closing(_open(partial)) as copy,
            ):
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                require_sound(copy, self.name)
                if as_backup and "origin" in _SqliteConnection(copy).tables():
                    copy.execute("INSERT INTO origin (seal) VALUES ('backup')")
            partial.rename(target)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise DatabaseError(f"cannot copy {self.name} to {target}: {cause}") from None
        finally:
            with suppress(OSError):
                partial.unlink()

    def overwrite_from(self, source: Path) -> None:
        """Through SQLite, so that a program which has it open sees the old state or the new."""
        self._find(create=True)
        try:
            with (
                closing(_open(source)) as copy,
                closing(_open(self.path)) as raw,
            ):
                _configure(raw)
                copy.backup(raw)
        except sqlite3.Error as error:
            raise DatabaseError(
                f"cannot write {self.name}: {error}. Move it and its -wal file away, and try again."
            ) from None


def _open(path: Path) -> sqlite3.Connection:
    """This never makes the file, which SQLite would leave for all to read."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        timeout=30,
        cached_statements=512,
    )


def _configure(raw: sqlite3.Connection) -> None:
    for pragma in _PRAGMAS:
        raw.execute(f"PRAGMA {pragma}")


def require_sound(raw: sqlite3.Connection, name: str) -> None:
    if (verdict := raw.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise DatabaseError(f"{name} is damaged: {verdict}")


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


class _SqliteConnection(Connection):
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

    def commit(self, wake_but: int | None = None) -> None:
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
        self._raw.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def close(self) -> None:
        self._raw.close()


class _FileConnection(_SqliteConnection):
    def __init__(
        self, raw: sqlite3.Connection, path: Path, files: OpenFiles, nodes: NodeFiles
    ) -> None:
        super().__init__(raw)
        self._path, self._files, self._nodes = path, files, nodes
        self._writer = False
        self._checkpointer: sqlite3.Connection | None = None

    def begin_write(self, patience: float) -> None:
        self._files.check()
        # SQLite's own wait backs off to 100 ms a try, and a busy node would starve it.
        self._raw.execute("PRAGMA busy_timeout = 0")
        try:
            if not self._writer:
                self._persist("PRAGMA journal_mode = WAL", patience)
            self._persist("BEGIN IMMEDIATE", patience)
            if not self._writer:
                self._writer = True
                self._files.hold_wal()
            self._files.check_contents(self._raw)
            if self._files.wal_size > _WAL_LIMIT:
                self._checkpoint()
                # The log starts over only in a transaction that began after the checkpoint.
                self._raw.rollback()
                self._persist("BEGIN IMMEDIATE", patience)
        finally:
            self._raw.execute("PRAGMA busy_timeout = 30000")

    def _checkpoint(self) -> None:
        """Copy the log into the database, while this connection keeps every writer out.

        SQLite would do it by itself, but just after letting go of the write lock. Up to 3.51.2, a
        writer that starts the log over at that instant can make a later checkpoint skip commits:
        https://sqlite.org/wal.html#walresetbug
        """
        # A failure, as on a full disk, leaves everything in the log for the next try.
        with suppress(sqlite3.OperationalError):
            if self._checkpointer is None:
                self._checkpointer = _open(self._path)
                _configure(self._checkpointer)
            self._checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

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
        self._files.check()
        super().begin_read()

    def commit(self, wake_but: int | None = None) -> None:
        super().commit()
        if wake_but is not None:
            self._nodes.wake(wake_but)

    def close(self) -> None:
        with self._files.sparing_a_backup():
            if self._checkpointer is not None:
                self._checkpointer.close()
            super().close()
