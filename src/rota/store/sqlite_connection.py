"""A connection to a SQLite file: its turn to write, its log, and its size."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from rota.store.connection import Hint
from rota.store.node_files import NodeFiles
from rota.store.sqlite_files import OpenFiles
from rota.store.sqlite_statements import SqliteConnection

_WAL_LIMIT = 4 * 2**20  # a longer log is due a checkpoint, and is cut back to this after one
# Free pages are soon used again, so the file shrinks only once this share of it is free.
_WASTE, _LEAST_WASTE = 0.25, 256
_PAGES_AT_ONCE = 500
_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {_WAL_LIMIT}",
)


def open_file(path: Path) -> sqlite3.Connection:
    """This never makes the file, which SQLite would leave for all to read."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        timeout=30,
        cached_statements=512,
    )


def configure(raw: sqlite3.Connection) -> None:
    for pragma in _PRAGMAS:
        raw.execute(f"PRAGMA {pragma}")


class FileConnection(SqliteConnection):
    def __init__(
        self, raw: sqlite3.Connection, path: Path, files: OpenFiles, nodes: NodeFiles
    ) -> None:
        super().__init__(raw)
        self._path, self._files, self._nodes = path, files, nodes
        self._writer = self._is_shrinking = self._has_shrunk = False
        self._checkpointer: sqlite3.Connection | None = None

    def begin_write(self, patience: float) -> None:
        self._files.check()
        # SQLite's own wait backs off to 100 ms a try, and a busy node would starve it.
        self._raw.execute("PRAGMA busy_timeout = 0")
        try:
            if not self._writer:
                if not self._raw.execute("PRAGMA page_count").fetchone()[0]:
                    self._persist("PRAGMA auto_vacuum = INCREMENTAL", patience)
                self._persist("PRAGMA journal_mode = WAL", patience)
            self._persist("BEGIN IMMEDIATE", patience)
            if not self._writer:
                self._writer = True
                self._files.hold_wal()
            self._files.check_contents(self._raw)
            if self._files.wal_size > _WAL_LIMIT or self._has_shrunk:
                self._has_shrunk = False  # It takes a checkpoint to cut the file.
                self._checkpoint()
                # The log starts over only in a transaction that began after the checkpoint.
                self._raw.rollback()
                self._persist("BEGIN IMMEDIATE", patience)
        finally:
            self._raw.execute("PRAGMA busy_timeout = 30000")

    def shrink(self) -> bool:
        sql = "SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_auto_vacuum"
        ((free, pages, can_shrink),) = self.rows(sql)
        least = 1 if self._is_shrinking else max(_LEAST_WASTE, _WASTE * pages)
        self._is_shrinking = bool(can_shrink and free >= least)
        # Some versions of Python run only the first step of this statement, which frees one page.
        for _ in range(min(free, _PAGES_AT_ONCE) if self._is_shrinking else 0):
            self._raw.execute("PRAGMA incremental_vacuum(1)").close()
        self._has_shrunk = self._is_shrinking and free <= _PAGES_AT_ONCE
        return self._is_shrinking

    def compact(self) -> None:
        # That takes room for a copy. Without it the site works as well, but its file never shrinks.
        with suppress(sqlite3.OperationalError):
            self._raw.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")

    def _checkpoint(self) -> None:
        """Copy the log into the database, while this connection keeps every writer out.

        SQLite would do it by itself, but just after letting go of the write lock. Up to 3.51.2, a
        writer that starts the log over at that instant can make a later checkpoint skip commits:
        https://sqlite.org/wal.html#walresetbug
        """
        # A failure, as on a full disk, leaves everything in the log for the next try.
        with suppress(sqlite3.OperationalError):
            if self._checkpointer is None:
                self._checkpointer = open_file(self._path)
                configure(self._checkpointer)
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

    def commit(self, hint: Hint = Hint.NONE, sender: int = 0) -> None:
        super().commit()
        if hint:
            self._nodes.wake(sender)

    def close(self) -> None:
        with self._files.sparing_a_backup():
            if self._checkpointer is not None:
                self._checkpointer.close()
            super().close()
