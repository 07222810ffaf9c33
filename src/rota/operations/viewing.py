"""Turns rows into what users are shown."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from rota.engine.gates.queue import stall_of
from rota.errors import UnreadableError
from rota.model.routing import read_routing_key
from rota.model.runs import RunRow
from rota.model.statuses import Level
from rota.model.unreadable import BAD_DATA, cause_of
from rota.model.views import BlackoutView, Broken, CallView, JobView, Run, ScheduleView, StepView
from rota.store import chains, definitions, runs, schedules, signals
from rota.store.chains import CallRow, PassRow
from rota.store.definitions import Version
from rota.store.run_views import moment, run_views, utc
from rota.store.schedules import ScheduleRow
from rota.store.transactions import Transaction

if TYPE_CHECKING:
    from rota.engine.definitions.catalog import Cache, Catalog


def explained(tx: Transaction, records: Sequence[RunRow]) -> list[Run]:
    """Views in which a ready run that no node will take says so."""
    keys = {run.routing_key for run in records if run.status == "queued"}
    stalls = {key: stall_of(tx, read_routing_key(key)) for key in keys if key}
    views = []
    for run, view in zip(records, run_views(tx, records), strict=True):
        stall = stalls.get(run.routing_key or "") if run.status == "queued" else None
        views.append(replace(view, message=stall.text) if stall else view)
    return views


def detailed(tx: Transaction, records: Sequence[RunRow], with_calls: bool = True) -> list[Run]:
    """Views in which a chain has its steps."""
    views = explained(tx, records)
    ids = [run.id for run in records if run.chain]
    if not ids:
        return views
    specs = {v.id: v.spec for v in definitions.by_id(tx, list({r.version for r in records}))}
    read = cache(json.loads)
    passes: dict[int, list[PassRow]] = defaultdict(list)
    for each in chains.passes_of(tx, ids):
        passes[each.run].append(each)
    calls: dict[tuple[int, int, bool], list[CallView]] = defaultdict(list)
    rows = chains.all_calls(tx, ids) if with_calls else []
    open_children = [row.child for row in rows if row.status == "open" and row.child]
    statuses = {run.id: run.status for run in runs.by_id(tx, open_children)}
    for row in rows:
        calls[row.run, row.pass_number, row.undo].append(_call(row, statuses.get(row.child or 0)))

    def with_steps(run: RunRow, view: Run) -> Run:
        if run.chain is None:
            return view
        try:
            return replace(view, steps=_steps(run, read(specs[run.version]), passes[run.id], calls))
        except BAD_DATA as error:
            return replace(view, unreadable=f"its steps cannot be read: {cause_of(error)}")

    return [with_steps(run, view) for run, view in zip(records, views, strict=True)]


def _call(row: CallRow, child_status: str | None) -> CallView:
    if row.status in ("pending", "ready"):
        return CallView(row.name, "pending", None)
    return CallView(row.name, child_status or row.status, row.child)


def _steps(
    run: RunRow,
    spec: Any,
    passes: list[PassRow],
    calls: dict[tuple[int, int, bool], list[CallView]],
) -> list[StepView]:
    names = [step["name"] for step in _nesting(run, spec)[-1]["steps"]]
    ahead = names[names.index(passes[-1].step) + 1 :] if passes else names
    return [
        StepView(
            name=each.step,
            status=each.status,
            started=moment(each.started, run.zone),
            finished=moment(each.finished, run.zone),
            message=each.message,
            handler=each.handler,
            calls=calls[run.id, each.number, False],
            undo=calls[run.id, each.number, True],
        )
        for each in passes
    ] + [StepView(name, "skipped" if run.ended else "pending") for name in ahead]


def _nesting(run: RunRow, spec: Any) -> list[Any]:
    """The stored definition, and within it each level down to the run's own."""
    levels = [spec]
    for name in run.job.split("/")[1:]:
        inner = levels[-1].get("steps") or levels[-1]["calls"]
        levels.append({each["name"]: each for each in inner}[name])
    return levels


def definition_used(tx: Transaction, run: RunRow) -> dict[str, Any]:
    (version,) = definitions.by_id(tx, [run.version])
    if cause := why_unreadable(version):
        raise UnreadableError(cause)
    *above, own = _nesting(run, json.loads(version.spec))
    # The handlers of a step are its chain's business, even if its body is a chain too.
    return {k: v for k, v in own.items() if not (k == "on" and above and "steps" in above[-1])}


def log_level_of(tx: Transaction, cache: "Cache", run: RunRow) -> Level:
    """A run whose definition cannot be read shows everything."""
    from rota.engine.site_view import SiteView

    site = SiteView(tx, cache)
    return "debug" if site.catalog.fault_in(run) else site.settings(run).log_level


def schedule_views(tx: Transaction, rows: Sequence[ScheduleRow]) -> list[ScheduleView]:
    from rota.model.schedules import Schedule

    versions = {v.id: v for v in definitions.by_id(tx, [each.definition for each in rows])}
    heard: dict[str, list[str]] = defaultdict(list)
    for name, day, signal in signals.heard_by(tx, [each.name for each in rows]):
        heard[name].append(f"{signal}@{day}" if day else signal)
    views = []
    for row in rows:
        version = versions[row.definition]
        spec, error = keys_of(version), why_unreadable(version) or row.error
        timed = spec.get("when") and not error
        try:
            coming = moment(row.next_at, Schedule.value_in(spec, "timezone")) if timed else None
        except BAD_DATA as cause:
            coming, error = None, f"its next firing cannot be shown: {cause_of(cause)}"
        views.append(
            ScheduleView(
                name=row.name,
                job=row.job,
                state=row.state,
                description=Schedule.value_in(spec, "description"),
                owner=row.owner,
                source=version.source or None,
                next=coming,
                error=error,
                definition=spec,
                heard=heard[row.name],
            )
        )
    return views


def job_view(version: Version, last_run: Run | None) -> JobView:
    from rota.model.jobs import Job

    spec = keys_of(version)
    return JobView(
        name=version.name,
        version=version.number,
        description=Job.value_in(spec, "description"),
        source=version.source,
        applied=utc(version.created),
        retired=moment(version.retired),
        definition=spec,
        last_run=last_run,
        unreadable=why_unreadable(version),
    )


def blackout_view(catalog: "Catalog", version: Version, now: float) -> BlackoutView:
    source = version.source or None
    try:
        _, spec, windows = catalog.in_force(version)
        coming = moment(windows.starts.next_after(now), spec.timezone)
        return BlackoutView(version.name, windows.covers(now), coming, source, keys_of(version))
    except BAD_DATA as error:
        return BlackoutView(version.name, False, None, source, {}, unreadable=cause_of(error))


def broken_definitions(tx: Transaction) -> list[Broken]:
    causes = {("schedule", each.name): each.error for each in schedules.with_errors(tx)}
    for version in definitions.current(tx):
        if cause := why_unreadable(version):
            causes[version.kind, version.name] = cause
    return [Broken(kind, name, cause or "") for (kind, name), cause in sorted(causes.items())]


def keys_of(version: Version) -> dict[str, Any]:
    """Empty for one that cannot be read, whose keys may have any shape."""
    return {} if why_unreadable(version) else dict(json.loads(version.spec))


@lru_cache(maxsize=50_000)
def why_unreadable(version: Version) -> str | None:
    # A command that only reads runs should not wait for the model of definitions to load.
    from rota.engine.definitions.catalog import parse

    try:
        parse(version)
    except BAD_DATA as error:
        return cause_of(error)
    return None
