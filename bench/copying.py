"""Makes a long history quickly, from copies of a site's real rows."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta

import psycopg

_SPAN = 28 * 86400  # within the default `keep`, so nothing expires of itself
_DATE_TIMES = ("at", "started", "origin", "deadline")
_RUN, _TIME = "{} + :runs", "{} - :age"
_SHIFTS = {
    "runs": dict.fromkeys(("id", "parent", "root"), _RUN)
    | dict.fromkeys(("due", "started", "finished", "expires"), _TIME)
    | {"date": "date(due - :age, 'unixepoch')", "key": "lower(hex(randomblob(length(key) / 2)))"},
    "events": {"id": "{} + :events", "run": _RUN, "at": _TIME},
    "logs": {"run": _RUN},
    "passes": {"run": _RUN, "started": _TIME, "finished": _TIME},
    "calls": {"run": _RUN, "child": _RUN},
}
_ON_POSTGRES = {"date": "to_timestamp(due - :age)::date::text", "key": "md5(random()::text)"}
_NIGHTLY = {"date": "date(date, -:age || ' seconds')", "expires": "expires"}


def _earlier(job, day, status, changed, details, days, runs):
    def shifted(record):
        times = {key: record[key] - days * 86400 for key in _DATE_TIMES if record.get(key)}
        return record | times | ({"run": record["run"] + runs} if record.get("run") else {})

    text = json.dumps(json.loads(details, object_hook=shifted))
    return job, str(date.fromisoformat(day) - timedelta(days)), status, changed, text


class History:
    """What the site holds now is the sample. No node may be running while it is changed."""

    def __init__(self, path, eventual_size):
        self._path, self._copies, self._is_file = path, 0, "://" not in path
        with self._changing() as db:
            self.runs, self._events = db.execute("SELECT last_run, last_event FROM site").fetchone()
        self._interval = _SPAN / (eventual_size / self.runs + 4)
        self._shifts = _SHIFTS | ({} if self._is_file else {"runs": _SHIFTS["runs"] | _ON_POSTGRES})

    def grow_to(self, size):
        """At least one copy, so that the newest rows are alike at every size."""
        with self._changing() as db:
            inserts = [self._insert(db, table) for table in _SHIFTS]
            (there,) = db.execute("SELECT count(*) FROM runs").fetchone()
            for _ in range(max(1, round((size - there) / self.runs))):
                self._copy(db, inserts, max(0, _SPAN - self._copies * self._interval))

    def repeat_nights(self, count):
        """The sample is one night. Each date before it gets a copy, with its job dates."""
        self._shifts = _SHIFTS | {"runs": _SHIFTS["runs"] | _NIGHTLY}
        with self._changing() as db:
            inserts = [self._insert(db, table) for table in _SHIFTS]
            records = db.execute("SELECT job, date, status, changed, details FROM job_dates")
            sample, sql = records.fetchall(), "INSERT INTO job_dates VALUES (?, ?, ?, NULL, ?, ?)"
            for days in range(count, 0, -1):
                runs = self._copy(db, inserts, days * 86400)
                db.executemany(sql, (_earlier(*each, days, runs) for each in sample))

    def _copy(self, db, inserts, age):
        """Gives what it has added to the id of each run."""
        runs, events = db.execute("SELECT last_run, last_event FROM site").fetchone()
        given = {"runs": runs, "events": events, "age": round(age)}
        for sql in inserts:
            db.execute(re.sub(r":(runs|events|age)", lambda name: f"({given[name[1]]})", sql))
        db.execute(
            f"UPDATE site SET last_run = {runs + self.runs}, last_event = {events + self._events}"
        )
        self._copies += 1
        return runs

    def expire(self, count):
        """Make the oldest runs due for pruning, bar the sample, and no others."""
        oldest = f"SELECT id FROM runs WHERE id > {self.runs} AND expires IS NOT NULL ORDER BY id"
        with self._changing() as db:
            now = time.time()
            db.execute(f"UPDATE runs SET expires = {now + _SPAN} WHERE expires <= {now}")
            db.execute(f"UPDATE runs SET expires = id WHERE id IN ({oldest} LIMIT {count})")

    def _insert(self, db, table):
        sample = {
            "runs": f"id <= {self.runs}",
            "events": f"id <= {self._events} AND (run IS NOT NULL OR type = 'signal.sent')",
        }.get(table, f"run <= {self.runs}")
        db.execute(f"CREATE TEMP TABLE sample_{table} AS SELECT * FROM {table} WHERE {sample}")
        columns = [each[0] for each in db.execute(f"SELECT * FROM {table} LIMIT 0").description]
        values = ", ".join(self._shifts[table].get(name, "{}").format(name) for name in columns)
        return f"INSERT INTO {table} SELECT {values} FROM sample_{table}"

    def _changing(self):
        return self._changing_file() if self._is_file else self._changing_server()

    @contextmanager
    def _changing_server(self):
        with psycopg.connect(self._path, autocommit=True, options="-c search_path=rota") as db:
            with db.transaction():
                yield db
            # Or the server would do these during the measurement.
            db.execute("VACUUM ANALYZE")
            db.execute("CHECKPOINT")

    @contextmanager
    def _changing_file(self):
        with closing(sqlite3.connect(self._path)) as db:
            for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -262144"):
                db.execute(f"PRAGMA {pragma}")
            yield db
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        with open(self._path, "rb") as file:
            os.fsync(file.fileno())  # or the disk would still be busy during the measurement
