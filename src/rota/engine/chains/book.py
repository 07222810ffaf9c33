"""Keeps back a change's passes and calls, so that fifty chains cost as many statements as one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rota.model.runs import RunRow
from rota.store import chains
from rota.store.chains import CallRow, PassEnd, PassRow
from rota.store.transactions import Writing


class ChainBook:
    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._new_passes: list[PassRow] = []
        self._ended_passes: dict[tuple[int, int], PassEnd] = {}
        self._new_calls: list[CallRow] = []
        self._changed_calls: dict[tuple[int, int, bool, int], CallRow] = {}
        self._preloaded: dict[tuple[int, int], list[CallRow]] = {}  # by run and pass

    def add_passes(self, passes: Iterable[PassRow]) -> None:
        self._new_passes += passes

    def end_pass(self, end: PassEnd) -> None:
        self._ended_passes[end.run, end.number] = end

    def add_calls(self, rows: Iterable[CallRow]) -> None:
        self._new_calls += rows

    def update_calls(self, rows: Iterable[CallRow]) -> None:
        for row in rows:
            self._changed_calls[row.run, row.pass_number, row.undo, row.position] = row
            self._preloaded.pop((row.run, row.pass_number), None)

    def preload_ended_passes(self, runs: Sequence[RunRow]) -> None:
        """Read at once the calls of those chains whose steps are about to be judged."""
        by_pass: dict[int, list[int]] = defaultdict(list)
        for run in runs:
            chain = run.chain
            if chain and not (run.ended or run.stop or chain.open_calls or chain.ready_calls):
                by_pass[chain.pass_number].append(run.id)
        self._preloaded = {}
        # Changes are laid over the stored rows, since to write them first would cost a round trip.
        tx = self._tx if self._new_calls else self._tx.direct
        for number, ids in by_pass.items():
            tx.expect(chains.calls_of_chains, sorted(ids), number)
        for number, ids in by_pass.items():
            for row in chains.calls_of_chains(tx, sorted(ids), number):
                if changed := self._changed_calls.get((row.run, number, False, row.position)):
                    row = replace(changed, name=row.name, data=row.data)
                self._preloaded.setdefault((row.run, number), []).append(row)

    def calls_of(self, run: int, pass_number: int, *, undo: bool) -> list[CallRow]:
        if not undo and (rows := self._preloaded.pop((run, pass_number), None)):
            return rows
        return chains.calls_of(self._tx, run, pass_number, undo=undo)

    def write(self) -> None:
        if not (self._new_passes or self._ended_passes or self._new_calls or self._changed_calls):
            return
        tx = self._tx.direct
        chains.insert_passes(tx, self._new_passes)
        chains.end_passes(tx, list(self._ended_passes.values()))
        chains.insert_calls(tx, self._new_calls)
        chains.update_calls(tx, list(self._changed_calls.values()))
        self._new_passes, self._ended_passes = [], {}
        self._new_calls, self._changed_calls = [], {}
