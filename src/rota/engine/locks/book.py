"""The locks as one transaction sees them, so that a thousand waiters cost a few statements."""

from collections.abc import Mapping, Sequence

from rota.store import locks
from rota.store.locks import Hold, LockWait, Place
from rota.store.transactions import Transaction


class LockBook:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self.to_recheck: set[str] = set()  # locks whose waiters may now go on
        self._used: dict[str, int] = {}
        self._first: dict[str, Place | None] = {}
        self._holds: dict[int, list[Hold]] = {}
        self._waits: dict[int, list[LockWait]] = {}
        self._gone: dict[str, list[int]] = {"holds": [], "lock_waits": []}

    def used(self, lock: str) -> int:
        if lock not in self._used:
            self._used[lock] = locks.used(self._tx, lock)
        return self._used[lock]

    def first(self, lock: str) -> Place | None:
        if lock not in self._first:
            self._first[lock] = next(
                (each.place for each in locks.waiting(self._tx, lock, 1)), None
            )
        return self._first[lock]

    def hold(self, holds: list[Hold]) -> None:
        for each in holds:
            self._used[each.lock] = self.used(each.lock) + each.units
        self._holds[holds[0].run] = holds

    def wait(self, waits: list[LockWait]) -> None:
        for each in waits:
            self._first[each.lock] = min(self.first(each.lock) or each.place, each.place)
        self._waits[waits[0].run] = waits

    def release(self, run: int, held: Mapping[str, int]) -> None:
        self._holds.pop(run, None)
        self._gone["holds"].append(run)
        for lock in held.keys() & self._used:
            self._used[lock] -= held[lock]
        self.to_recheck.update(held)

    def stop_waiting(self, run: int, names: Sequence[str]) -> None:
        self._waits.pop(run, None)
        self._gone["lock_waits"].append(run)
        for lock in names:
            self._first.pop(lock, None)
        self.to_recheck.update(names)

    def write(self, tx: Transaction) -> None:
        for table, runs in self._gone.items():
            locks.drop(tx, table, runs)
            runs.clear()
        new_holds = [hold for each in self._holds.values() for hold in each]
        locks.add(tx, new_holds, [wait for each in self._waits.values() for wait in each])
        self._holds, self._waits = {}, {}
