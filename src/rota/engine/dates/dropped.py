"""Reports the dates that a skip has left with no result, although nobody ordered that."""

from collections.abc import Iterable

from rota.engine.change import Change
from rota.model.after import job_of
from rota.model.conditions import Need
from rota.model.job_dates import JobDate
from rota.store.job_dates import Key

_ALWAYS = ("overlap", "missed", "too_late", "unmet", "superseded")
_IF_AWAITED = ("paused", "blackout")


def look_at(change: Change, keys: Iterable[Key]) -> None:
    records = (change.dates.record(*key) for key in keys)
    # Going through thousands of firings is worth it only when one has just been skipped.
    _report(change, (r for r in records if not r.has_many or _has_new_skip(change, r)), _ALWAYS)


def _has_new_skip(change: Change, record: JobDate) -> bool:
    skip = record.unstarted
    return skip is not None and skip.reason in _ALWAYS and skip.at == change.now


def look_at_awaited(change: Change, needs: Iterable[Need]) -> None:
    """Some work has begun to wait for these."""
    _report(change, (change.dates.record(job_of(n.name), n.date) for n in needs), _IF_AWAITED)


def _report(change: Change, records: Iterable[JobDate], reasons: tuple[str, ...]) -> None:
    dates_by_run: dict[int, list[str]] = {}
    for record in records:
        if record.firings and (run := _dropped_by(change, record, reasons)):
            change.dates.edit(record.job, record.date).dropped = run
            dates_by_run.setdefault(run, []).append(record.date)
    for skipped in change.get(dates_by_run).values():
        first, *others = sorted(dates_by_run[skipped.id])
        dates = f"{len(others) + 1:,} dates, from {first} to {others[-1]}" if others else first
        cause = f"{skipped.reason}: {skipped.message}" if skipped.message else skipped.reason
        note = f"It was skipped ({cause}), which leaves no result for {dates}."
        change.event("run.dropped", skipped, note=note, dates=len(others) + 1)


def _dropped_by(change: Change, record: JobDate, reasons: tuple[str, ...]) -> int | None:
    if record.dropped or record.orders.skip:
        return None
    unasked = (pair for pair in record.firings.items() if pair[1].excuse in (None, "rule"))
    lost = {name: fired.run for name, fired in unasked if fired.skip in reasons}
    if not lost:
        return None
    dates, key = change.dates, (record.job, record.date)
    if record.has_many:  # The others are not waited for.
        to_come = {each.name for each in dates.to_come(*key)}
        return next((run for name, run in lost.items() if name not in to_come), None)
    run = next(iter(lost.values()))
    return None if dates.result(*key) or dates.unfinished(*key) or any(dates.to_come(*key)) else run
