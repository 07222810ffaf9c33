"""What `steps` holds in an expression. Each part is read only when it is asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from rota.model.jobs import Step
from rota.model.outputs import guarded, read_copy
from rota.store import chains
from rota.store.chains import CallRow
from rota.store.transactions import Transaction


class Lazy(Mapping[str, Any]):
    def __init__(
        self, keys: Collection[str], read: Callable[[str], Any], kept: dict[str, Any] | None = None
    ) -> None:
        self._keys, self._read, self._kept = keys, read, kept

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise KeyError(key)
        if self._kept is None:
            return self._read(key)
        if key not in self._kept:
            self._kept[key] = self._read(key)
        return self._kept[key]


def step_result(tx: Transaction, run: int, name: str) -> dict[str, Any]:
    latest = chains.latest_pass(tx, run, name)
    rows = chains.calls_of(tx, run, latest.number) if latest else []
    calls = {}
    outputs: dict[str, Any] = {}
    masked: set[str] = set()
    for row in rows:
        values, altered = read_copy(row.outputs)
        calls[row.name] = _call_result(row, guarded(values, altered))
        outputs |= values
        masked.difference_update(values)  # a later call's output takes the place of an earlier
        masked.update(altered)
    codes = [row.return_code for row in rows if row.return_code is not None]
    return {
        "status": latest.status if latest else "pending",
        "return_code": max(codes, key=abs, default=None),
        "outputs": guarded(outputs, masked),
        "calls": calls,
    }


def step_under_way(tx: Transaction, run: int, number: int, step: Step) -> Lazy:
    """A call that looks at another of its step reads that one row, however many there are."""

    def call(name: str) -> dict[str, Any]:
        row = chains.calls_at(tx, run, number, [step.positions[name]])[0]
        return _call_result(row, guarded(*read_copy(row.outputs)))

    def part(key: str) -> Any:
        if key == "calls":
            return Lazy(step.positions, call)
        return step_result(tx, run, step.name)[key]

    return Lazy(("status", "return_code", "outputs", "calls"), part)


def _call_result(row: CallRow, outputs: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "status": {"ready": "pending", "open": "running"}.get(row.status, row.status),
        "return_code": row.return_code,
        "outputs": outputs,
    }
