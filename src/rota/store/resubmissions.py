"""Finds work that somebody repeated by submitting it afresh, which no link between runs shows."""

from rota.model.runs import RunRow
from rota.store import runs
from rota.store.transactions import Transaction


def of(tx: Transaction, run: RunRow, owner: str | None) -> list[int]:
    """Later runs by hand of the same job, date and parameters; with `owner`, only theirs."""
    where = "date = ? AND job = ? AND id > ? AND cause = 'manual' AND params = ?"
    return sorted(
        each.id
        for table in ("live", "runs")
        for each in runs.select(tx, table, where, run.date, run.job, run.id, run.params)
        if owner in (None, each.owner)
    )
