"""Chooses the index that a search of runs with several conditions follows.

SQLite keeps no statistics here, so it may walk a million runs of one owner to find the thirty of
one job. Counting entries of an index is cheap, so this counts them and takes the fewest.
"""

from collections.abc import Iterator
from dataclasses import replace

from rota.store.history import Filter
from rota.store.scope import SITE, Where, both
from rota.store.transactions import Transaction

_MOST_COUNTED = 150_000
_MOST_PAIRS = 20_000  # of a date and a job, since each is looked up by itself
_Lead = tuple[str, ...]


def planned(tx: Transaction, wanted: Filter) -> Filter:
    """It finds the same runs."""
    if wanted.ids is not None:
        return replace(wanted, lead=("id",))
    if wanted.top and not wanted.scope.is_site and wanted.scope.owner is None:
        # With no calls to find, a team's scope is just its jobs.
        named = wanted.scope.jobs.intersection(wanted.jobs or wanted.scope.jobs)
        wanted = replace(wanted, jobs=["", *named], scope=SITE)
    choices = dict(_choices(wanted))
    if len(choices) < 2:
        return wanted
    best, fewest = next(iter(choices)), _MOST_COUNTED
    # Of equals the first is taken, but the later ones are likely to be smaller and end it sooner.
    for lead, parts in reversed(choices.items()):
        counting = "SELECT count(*) FROM (SELECT 1 FROM runs WHERE {} LIMIT ?) AS n"
        size = sum(tx.value(counting.format(sql), *args, fewest) for sql, args in parts)
        size *= len(lead)  # A pair is not in the order of ids, so all of it is read.
        if size < fewest:
            best, fewest = lead, size
    return replace(wanted, lead=best)


def _choices(wanted: Filter) -> Iterator[tuple[_Lead, list[Where]]]:
    """Each with the entries that following it would read."""
    jobs = [wanted.job] if wanted.job is not None else wanted.jobs
    of_dates, of_jobs = Where("date IN (?*)", (wanted.dates,)), Where("job IN (?*)", (jobs,))
    if wanted.dates:
        yield ("date",), [of_dates]
    if wanted.owner is not None:
        yield ("owner",), [Where("owner = ?", (wanted.owner,))]
    if not (scope := wanted.scope).is_site:
        owned = [Where("owner = ?", (scope.owner,))] if scope.owner else []
        yield ("scope",), [scope.of_jobs(), scope.of_calls(), *owned]
    if jobs:
        yield ("job",), [of_jobs]
    if jobs and wanted.dates and len(jobs) * len(wanted.dates) <= _MOST_PAIRS:
        yield ("date", "job"), [both(of_dates, of_jobs)]
    for column in ("schedule", "parent"):
        if (value := getattr(wanted, column)) is not None:
            yield (column,), [Where(f"{column} = ?", (value,))]
