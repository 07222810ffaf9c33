"""Remembers which of a run's outputs were masked, so that no other job is given them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from rota.model.attempts import Outcome
from rota.model.outputs import copy_for_chain, guarded, still_masked
from rota.model.runs import RunRow
from rota.model.views import Run
from rota.store.run_views import run_views
from rota.store.transactions import Transaction


def note_attempt(run: RunRow, outcome: Outcome) -> None:
    if run.this_attempt.masked_outputs:
        run.this_attempt.masked_outputs = ()
    if outcome.masked:
        _note(run, (path[0] for path in outcome.masked))


def note_adapter_call(run: RunRow, outcome: Outcome) -> None:
    """Each call adds to the outputs of those before it, directly or in its result."""
    for within in (("outputs",), ("result", "outputs")):
        depth = len(within)
        paths = (path for path in outcome.masked if path[:depth] == within)
        _note(run, (path[depth] for path in paths if len(path) > depth))


def _note(run: RunRow, names: Iterable[str]) -> None:
    if found := set(names):
        attempt = run.this_attempt
        attempt.masked_outputs = tuple(sorted(found.union(attempt.masked_outputs)))


def for_chain(run: RunRow) -> str | None:
    """Its outputs, as the chain that called it keeps them."""
    return copy_for_chain(run.outputs, run.this_attempt.masked_outputs)


def views_for_function(tx: Transaction, run_rows: Sequence[RunRow]) -> list[Run]:
    """The runs, as a job's context hands them out."""
    views = run_views(tx, run_rows)
    for number, (run, view) in enumerate(zip(run_rows, views, strict=True)):
        if masked := still_masked(view.outputs, run.this_attempt.masked_outputs):
            outputs: Any = guarded(view.outputs, masked)
            views[number] = replace(view, outputs=outputs)
    return views
