"""Finds the runs that share a key, which are those that repeat work in doubt."""

from rota.model.runs import RunRow
from rota.store import runs
from rota.store.transactions import Transaction


def earlier_runs(tx: Transaction, run: RunRow) -> list[RunRow]:
    """The ended external runs with this one's key, the latest first."""
    where = "date = ? AND job = ? AND key = ? AND phase IS NOT NULL ORDER BY id DESC"
    return runs.select(tx, "runs", where, run.date, run.job, run.key)
