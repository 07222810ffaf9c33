"""Makes a long history quickly, from copies of a SQLite site's real rows."""

import os
import sqlite3
import time
from contextlib import closing, contextmanager

_SPAN = 28 * 86400  # within the default `keep`, so nothing expires of itself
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


class History:
    """What the site holds now is the sample. No node may be running while it is changed."""

    def __init__(self, path, eventual_size):
        self._path, self._copies = path, 0
        with self._changing() as db:
            self.runs, self._events = db.execute("SELECT last_run, last_event FROM site").fetchone()
        self._interval = _SPAN / (eventual_size / self.runs + 4)

    def grow_to(self, size):
        """At least one copy, so that the newest rows are alike at every size."""
        with self._changing() as db:
            inserts = [self._insert(db, table) for table in _SHIFTS]
            (there,) = db.execute("SELECT count(*) FROM runs").fetchone()
            for _ in range(max(1, round((size - there) / self.runs))):
                runs, events = db.execute("SELECT last_run, last_event FROM site").fetchone()
                age = max(0, _SPAN - self._copies * self._interval)
                for sql in inserts:
                    db.execute(sql, {"runs": runs, "events": events, "age": age})
                counters = (runs + self.runs, events + self._events)
                db.execute("UPDATE site SET last_run = ?, last_event = ?", counters)
                self._copies += 1

    def expire(self, count):
        """Make the oldest runs due for pruning, bar the sample, and no others."""
        oldest = "SELECT id FROM runs WHERE id > ? AND expires IS NOT NULL ORDER BY id LIMIT ?"
        with self._changing() as db:
            now = time.time()
            db.execute("UPDATE runs SET expires = ? WHERE expires <= ?", (now + _SPAN, now))
            db.execute(f"UPDATE runs SET expires = id WHERE id IN ({oldest})", (self.runs, count))

    def _insert(self, db, table):
        sample = {
            "runs": f"id <= {self.runs}",
            "events": f"id <= {self._events} AND (run IS NOT NULL OR type = 'signal.sent')",
        }.get(table, f"run <= {self.runs}")
        db.execute(f"CREATE TEMP TABLE sample_{table} AS SELECT * FROM {table} WHERE {sample}")
        columns = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
        values = ", ".join(_SHIFTS[table].get(name, "{}").format(name) for name in columns)
        return f"INSERT INTO {table} SELECT {values} FROM sample_{table}"

    @contextmanager
    def _changing(self):
        with closing(sqlite3.connect(self._path)) as db:
            for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -262144"):
                db.execute(f"PRAGMA {pragma}")
            yield db
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        with open(self._path, "rb") as file:
            os.fsync(file.fileno())  # or the disk would still be busy during the measurement
