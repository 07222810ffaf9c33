"""What `steps` holds in an expression. Each step is read only when it is asked for."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rota.model.jobs import Job
from rota.store import chains
from rota.store.chains import CallRow
from rota.store.database import Transaction


class StepResults(Mapping[str, Any]):
    def __init__(self, tx: Transaction, run: int, chain: Job) -> None:
        self._tx, self._run, self._chain = tx, run, chain
        self._read: dict[str, Any] = {}

    def __iter__(self) -> Iterator[str]:
        return (step.name for step in self._chain.steps)

    def __len__(self) -> int:
        return len(self._chain.steps)

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            if name not in list(self):
                raise KeyError(name)
            self._read[name] = self._result(name)
        return self._read[name]

    def _result(self, name: str) -> dict[str, Any]:
        latest = chains.latest_pass(self._tx, self._run, name)
        rows = chains.calls_of(self._tx, self._run, latest.number) if latest else []
        calls = {row.name: _call_result(row) for row in rows}
        codes = [row.return_code for row in rows if row.return_code is not None]
        return {
            "status": latest.status if latest else "pending",
            "return_code": max(codes, key=abs, default=None),
            "outputs": {k: v for call in calls.values() for k, v in call["outputs"].items()},
            "calls": calls,
        }


def _call_result(row: CallRow) -> dict[str, Any]:
    outputs = json.loads(row.outputs or "{}")
    return {"status": row.status, "return_code": row.return_code, "outputs": outputs}
