"""Finds the run that a user means."""

import re

from rota.errors import InvalidError, NotFoundError
from rota.model.runs import RunRow
from rota.operations.arguments import printable
from rota.operations.session import Session
from rota.store import history, runs
from rota.store.transactions import Transaction
from rota.timing.moments import parse_date

_REPEATS = 5  # that one date can have, with a schedule edited again and again

RunRef = int | str  # an id, or JOB@DATE for that date's latest run


def find_run(session: Session, tx: Transaction, run: RunRef) -> RunRow:
    job, at, day = str(run).strip().partition("@")
    if at:
        wanted = history.Filter(
            job=printable(job), date=parse_date(day).isoformat(), owner=session.owner
        )
        found = latest_first(tx, wanted, 1)
    elif re.fullmatch(r"[0-9]{1,18}", job):
        found = runs.by_id(tx, [int(job)])
    else:
        raise InvalidError(f"{run!r:.60} names no run. Give its id, or JOB@DATE.")
    # Another's run is as good as absent.
    if (
        not found
        or session.owner not in (None, found[0].owner)
        or session.callback_of not in (None, found[0].id)
    ):
        raise NotFoundError(f"there is no run {run!s:.200}")
    return found[0]


def latest_first(tx: Transaction, wanted: history.Filter, limit: int) -> list[RunRow]:
    """The record of a firing that would have repeated a date comes after the run that it names."""
    found = history.page(tx, wanted, None, limit + _REPEATS)
    return sorted(found, key=lambda run: run.reason == "already_ran")[:limit]
