"""The PostgreSQL dialect. It keeps no session state, so it works through a transaction pooler."""

import json
import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from rota.errors import DatabaseError
from rota.store import postgres_origin
from rota.store.connection import Connection, Presence, Row, alike, sends_values
from rota.store.postgres_servers import IS_READ_ONLY, SILENCE, Link, Servers

_LOCK = int.from_bytes(b"Rota")
_DOUBT_AFTER = 2.0  # seconds of silence, after which the server is looked for afresh
# A connection that only listens would otherwise take hours to learn that its server has gone.
_DEFAULTS = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
# The hot tables are small and their statistics always stale, so the planner is told how to go.
_SETTINGS = (
    "SET LOCAL search_path = rota; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;"
    "SET LOCAL extra_float_digits = 3"
)
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)
# No timeout of the server's ends a session whose client went silent halfway through a statement
# or its answer. It would keep the write lock, and so stop the whole site, until TCP gave up.
_END_STRANDED_WRITER = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (0, {_LOCK}, 1) AND granted
    AND datname = current_database() AND state = 'active'
    AND wait_event IN ('ClientRead', 'ClientWrite')
    AND state_change < clock_timestamp() - make_interval(secs => %s)
"""
# Bad data, a broken constraint, a program limit, and a value of the wrong type for its place.
_REFUSALS = ("22", "23", "54", "42804", "42846", "42883")

_TYPES = {float: "float8", int: "bigint", bytes: "bytea"}
_to_json = json.JSONEncoder(default=lambda data: "\\x" + data.hex(), separators=(",", ":")).encode


class Postgres:
    errors: tuple[type[Exception], ...] = (psycopg.Error,)
    upgrades_itself = False

    def __init__(self, url: str) -> None:
        try:
            options: dict[str, Any] = {"application_name": "rota", **_DEFAULTS}
            options |= conninfo_to_dict(url) | {"client_encoding": "utf8"}
        except psycopg.Error:
            # The driver's message quotes the URL, password and all.
            raise DatabaseError(
                "cannot read the database URL. Write it like postgresql://USER@HOST/NAME, "
                "with special characters percent-encoded."
            ) from None
        host, port, name = (options.get(key, "") for key in ("host", "port", "dbname"))
        address = f"{host}:{port}" if port else host
        self.name = f"postgresql://{address}/{name}"
        self._servers = Servers(self.name, options)

    def connect(self, *, create: bool, patience: float | None = None) -> Connection:
        if patience is None:
            return _PostgresConnection(self._servers.open(writing=False))
        return _PostgresConnection(self._servers.open(writing=True, patience=patience))

    def is_refusal(self, error: BaseException) -> bool:
        state = getattr(error, "sqlstate", None)
        if state is None:  # the driver refused it
            return isinstance(error, psycopg.DataError | psycopg.ProgrammingError)
        if state == "XX000":  # an internal error, which is also how it refuses a value over 1 GB
            return "invalid memory alloc request size" in str(error)
        return str(state).startswith(_REFUSALS)

    def attend(self, node: int) -> Presence:
        return _Listener(self._servers, node)

    def proved_dead(self, node: int) -> bool:
        return False

    is_gone = proved_dead

    def back_up(self, label: str) -> None:
        """That is for pg_dump."""

    def beside(self, suffix: str) -> None:
        return None


@lru_cache(maxsize=512)
def _translate(sql: str) -> str:
    return sql.replace("%", "%%").replace("IN (?*)", "= ANY(?)").replace("?", "%s")


class _PostgresConnection(Connection):
    at_home = postgres_origin.AT_HOME

    def __init__(self, raw: Link) -> None:
        self._raw = raw
        self._cursor = raw.cursor()

    @property
    def reusable(self) -> bool:
        """A standby serves one read, so that the next looks for the primary again."""
        return self._raw.is_current and not self._raw.read_only

    def restored(self) -> str | None:
        return postgres_origin.restored(self._cursor)

    def settle(self, last_event: int) -> None:
        postgres_origin.settle(self._cursor, last_event)

    def begin_write(self, patience: float) -> float:
        # A client that freezes with the lock loses its session before others lose patience.
        self._raw.silence, self._raw.doubt_after = 2 * patience, min(_DOUBT_AFTER, patience / 5)
        try:
            return self._take_lock(patience)
        except psycopg.errors.LockNotAvailable:
            with suppress(psycopg.Error):
                self.rollback()
                self._cursor.execute(_END_STRANDED_WRITER, [patience])
            raise

    def _take_lock(self, patience: float) -> float:
        self._cursor.execute(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; {_DURABLE};"
            f"SET LOCAL lock_timeout = {int(patience * 1000)};"
            f"SET LOCAL idle_in_transaction_session_timeout = {int(patience * 500)};"
            f"SELECT {IS_READ_ONLY}, date_part('epoch', clock_timestamp())"
            f" FROM pg_advisory_xact_lock({_LOCK})"
        )
        self._raw.read_only, now = self._last_row()
        if self._raw.read_only:
            raise psycopg.OperationalError("the server is read-only")
        return float(now)

    def begin_read(self) -> None:
        self._raw.silence, self._raw.doubt_after = SILENCE, _DOUBT_AFTER
        self._cursor.execute(
            f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}; SELECT {IS_READ_ONLY}"
        )
        # Behind a pooler, the server can change while the connection stays.
        (self._raw.read_only,) = self._last_row()

    def _last_row(self) -> Row:
        while self._cursor.nextset():
            pass
        return self._cursor.fetchall()[0]

    def commit(self, wake_but: int | None = None) -> None:
        self._cursor.execute("COMMIT" if wake_but is None else f"NOTIFY rota, '{wake_but}'; COMMIT")

    def rollback(self) -> None:
        self._cursor.execute("ROLLBACK")

    @sends_values
    def rows(self, sql: str, args: Sequence[Any] = ()) -> list[Row]:
        given = [_array(arg) if type(arg) is list else arg for arg in args]
        self._cursor.execute(_translate(sql), given)
        return self._cursor.fetchall() if self._cursor.rownumber is not None else []

    @sends_values
    def insert(
        self, table: str, columns: Sequence[str], rows: Sequence[Row], conflict: str = ""
    ) -> None:
        values, source, args = _given(rows)
        given = [
            (name, value) for name, value in zip(columns, values, strict=True) if value != "NULL"
        ]
        names, chosen = (",".join(each) for each in zip(*given, strict=True))
        self._cursor.execute(
            f"INSERT INTO {table} ({names}) SELECT {chosen} FROM {source} {conflict}", args
        )

    @sends_values
    def update(
        self, table: str, columns: Sequence[str], keys: Sequence[str], rows: Sequence[Row]
    ) -> None:
        values, source, args = _given(rows)
        pairs = [f"{name}={value}" for name, value in zip([*columns, *keys], values, strict=True)]
        changes, match = ",".join(pairs[: len(columns)]), " AND ".join(pairs[len(columns) :])
        if "given." in pairs[len(columns)]:
            # This keeps the planner from reading a whole table to change a few rows.
            match += (
                f" AND {keys[0]} = ANY(%(firsts)s::{_type([row[len(columns)] for row in rows])}[])"
            )
            args["firsts"] = _array({row[len(columns)] for row in rows})
        self._cursor.execute(f"UPDATE {table} SET {changes} FROM {source} WHERE {match}", args)

    def tables(self) -> set[str]:
        return {
            name
            for (name,) in self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'rota'")
        }

    def create(self, script: str) -> None:
        if not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'rota'"):
            self._cursor.execute("CREATE SCHEMA rota")
        # Byte order, as SQLite has it, whatever the database's locale.
        self._cursor.execute(script.replace(" TEXT", ' TEXT COLLATE "C"'))

    def close(self) -> None:
        self._raw.close()


def _given(rows: Sequence[Row]) -> tuple[list[str], str, dict[str, Any]]:
    """Any number of rows in one statement: each column's value, what to take it from, and the
    parameters. A value that all rows share travels once, and any other column as a JSON array.
    """
    shared, values, arrays, args = alike(rows, len(rows[0])), [], [], {}
    for n, column in enumerate(zip(*rows, strict=True)):
        if n not in shared:
            values.append(f"given.c{n}::{_type(column)}")
            arrays.append(n)
            args[f"c{n}"] = _to_json(column)
        elif shared[n] is not None:
            values.append(f"%(c{n})s")
            args[f"c{n}"] = shared[n]
        else:
            values.append("NULL")
    calls = ",".join(f"json_array_elements_text(%(c{n})s)" for n in arrays)
    source = f"ROWS FROM ({calls}) AS given({','.join(f'c{n}' for n in arrays)})"
    return values, source if arrays else f"generate_series(1, {len(rows)})", args


def _type(column: Sequence[Any]) -> str:
    kinds = set(map(type, column))
    return next((name for kind, name in _TYPES.items() if kind in kinds), "text")


def _array(values: Collection[Any]) -> Any:
    """The driver is slow to write a long list, and numbers need no quoting."""
    return f"{{{','.join(map(str, values))}}}" if set(map(type, values)) == {int} else list(values)


class _Listener:
    held_files: tuple[int, ...] = ()

    def __init__(self, servers: Servers, node: int) -> None:
        self._servers, self._own = servers, str(node).encode()
        self._raw: Link | None = None
        self._retry_at = 0.0

    def fileno(self) -> int | None:
        if self._raw is not None and not self._raw.is_current:
            self.close()
        if self._raw is None and time.monotonic() >= self._retry_at:
            try:
                # The node's loop waits for this, and can do without it.
                self._raw = self._servers.open(writing=True, patience=0)
                if self._raw.pid is None:  # a pooler would hand a LISTEN on to its other clients
                    self._retry_at = math.inf
                    self.close()
                else:
                    self._raw.execute("LISTEN rota")
            except (psycopg.Error, DatabaseError):
                self._retry_at = time.monotonic() + 5
                self.close()
        return self._raw.fileno() if self._raw else None

    def woken(self) -> bool:
        if self._raw is None:
            return False
        line = self._raw.pgconn
        try:
            line.consume_input()
        except psycopg.Error:
            self.close()
            return True
        return bool({notice.extra for notice in iter(line.notifies, None)} - {self._own})

    def close(self, *, left: bool = True) -> None:
        if self._raw is not None:
            with suppress(psycopg.Error):
                self._raw.close()
        self._raw = None
