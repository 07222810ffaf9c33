"""The firings of a job date that has too many to keep in its own row.

A job can have a schedule for each of thousands of customers. One firing then costs one row.
"""

from collections.abc import Iterator, Mapping, MutableMapping

from rota.model.encoding import to_json
from rota.model.job_dates import Fired
from rota.model.structs import from_json, to_plain
from rota.store.transactions import Transaction

_OF_DATE = "date = ? AND job = ?"
_REPLACE = "ON CONFLICT (date, job, schedule) DO UPDATE SET details = excluded.details"


class StoredFirings(MutableMapping[str, Fired]):
    """By schedule, each read when it is asked for."""

    def __init__(self, tx: Transaction, job: str, day: str) -> None:
        self._tx, self._key = tx, (day, job)
        self._known: dict[str, Fired | None] = {}
        self._has_all, self._changed = False, set[str]()

    def __getitem__(self, schedule: str) -> Fired:
        if schedule not in self._known and not self._has_all:
            sql = f"SELECT details FROM firings WHERE {_OF_DATE} AND schedule = ?"
            text = self._tx.value(sql, *self._key, schedule)
            self._known[schedule] = from_json(text, Fired) if text else None
        if (found := self._known.get(schedule)) is None:
            raise KeyError(schedule)
        return found

    def __setitem__(self, schedule: str, fired: Fired) -> None:
        self._known[schedule] = fired
        self._changed.add(schedule)

    def __delitem__(self, schedule: str) -> None:
        self._known[schedule] = None
        self._changed.add(schedule)

    def __iter__(self) -> Iterator[str]:
        if not self._has_all:
            sql = f"SELECT schedule, details FROM firings WHERE {_OF_DATE} ORDER BY schedule"
            for schedule, text in self._tx.rows(sql, *self._key):
                self._known.setdefault(schedule, from_json(text, Fired))
            self._has_all = True
        return iter([name for name, fired in self._known.items() if fired])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def write(self) -> None:
        changed, self._changed = self._changed, set()
        kept = {name: fired for name in changed if (fired := self._known[name])}
        if gone := sorted(changed - kept.keys()):
            sql = f"DELETE FROM firings WHERE {_OF_DATE} AND schedule IN (?*)"
            self._tx.execute(sql, *self._key, gone)
        if rows := [(*self._key, name, to_json(to_plain(each))) for name, each in kept.items()]:
            self._tx.insert("firings", ["date", "job", "schedule", "details"], rows, _REPLACE)


def store(tx: Transaction, job: str, day: str, firings: Mapping[str, Fired]) -> StoredFirings:
    if not isinstance(firings, StoredFirings):
        erase(tx, [job], day)
        held, firings = firings, StoredFirings(tx, job, day)
        firings.update(held)
    firings.write()
    return firings


def erase(tx: Transaction, jobs: list[str], day: str) -> None:
    tx.execute("DELETE FROM firings WHERE date = ? AND job IN (?*)", day, jobs)
