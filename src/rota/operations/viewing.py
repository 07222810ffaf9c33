"""Turns rows into what users are shown."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rota.model.runs import Record
from rota.model.views import CallView, JobView, Run, ScheduleView, StepView
from rota.operations.stalls import stalls
from rota.store import chains, definitions, runs, signals
from rota.store.chains import CallRow, Pass
from rota.store.database import Transaction
from rota.store.definitions import Version
from rota.store.run_views import moment, run_views, utc
from rota.store.schedules import Cursor


def explained(tx: Transaction, records: Sequence[Record]) -> list[Run]:
    """Views in which a ready run that no node will take says so."""
    views = run_views(tx, records)
    lanes = {run.lane for run in records if run.status == "queued" and run.lane}
    found = stalls(tx, lanes) if lanes else {}
    return [
        replace(view, message=found[run.lane].text)
        if run.status == "queued" and run.lane in found
        else view
        for run, view in zip(records, views, strict=True)
    ]


def detailed(tx: Transaction, records: Sequence[Record], with_calls: bool = True) -> list[Run]:
    """Views in which a chain has its steps."""
    views = explained(tx, records)
    ids = [run.id for run in records if run.state.get("chain")]
    if not ids:
        return views
    specs = {
        v.id: json.loads(v.spec) for v in definitions.by_id(tx, list({r.version for r in records}))
    }
    passes: dict[int, list[Pass]] = defaultdict(list)
    for each in chains.passes_of(tx, ids):
        passes[each.run].append(each)
    calls: dict[tuple[int, int], list[CallView]] = defaultdict(list)
    rows = chains.all_calls(tx, ids) if with_calls else []
    open_children = [row.child for row in rows if row.status == "open" and row.child]
    statuses = {run.id: run.status for run in runs.by_id(tx, open_children)}
    for row in rows:
        calls[row.run, row.number].append(_call(row, statuses.get(row.child or 0)))
    return [
        replace(view, steps=_steps(run, specs[run.version], passes[run.id], calls))
        if run.state.get("chain")
        else view
        for run, view in zip(records, views, strict=True)
    ]


def _call(row: CallRow, child_status: str | None) -> CallView:
    if row.status in ("pending", "ready"):
        return CallView(row.name, "pending", None)
    return CallView(row.name, child_status or row.status, row.child)


def _steps(
    run: Record, spec: Any, passes: list[Pass], calls: dict[tuple[int, int], list[CallView]]
) -> list[StepView]:
    names = [step["name"] for step in _nesting(run, spec)[-1]["steps"]]
    ahead = names[names.index(passes[-1].step) + 1 :] if passes else names
    return [
        StepView(
            *(each.step, each.status, moment(each.started, run.zone)),
            *(moment(each.finished, run.zone), each.message, each.handler),
            *(calls[run.id, each.number], calls[run.id, -each.number]),
        )
        for each in passes
    ] + [StepView(name, "skipped" if run.ended else "pending") for name in ahead]


def _nesting(run: Record, spec: Any) -> list[Any]:
    """The stored definition, and within it each level down to the run's own."""
    levels = [spec]
    for name in run.job.split("/")[1:]:
        inner = levels[-1].get("steps") or levels[-1]["calls"]
        levels.append(next(each for each in inner if each["name"] == name))
    return levels


def definition_used(tx: Transaction, run: Record) -> dict[str, Any]:
    (version,) = definitions.by_id(tx, [run.version])
    *above, own = _nesting(run, json.loads(version.spec))
    # The handlers of a step are its chain's business, even if its body is a chain too.
    return {k: v for k, v in own.items() if not (k == "on" and above and "steps" in above[-1])}


def log_level_of(tx: Transaction, run: Record) -> str:
    (version,) = definitions.by_id(tx, [run.version])
    levels = [*_nesting(run, json.loads(version.spec)), run.state.get("over", {})]
    return next((each["log_level"] for each in reversed(levels) if "log_level" in each), "info")


def schedule_views(tx: Transaction, cursors: Sequence[Cursor]) -> list[ScheduleView]:
    versions = {v.id: v for v in definitions.by_id(tx, [each.definition for each in cursors])}
    heard: dict[str, list[str]] = defaultdict(list)
    triggered = [each.name for each in cursors if '"trigger"' in versions[each.definition].spec]
    for name, day, signal in signals.heard_by(tx, triggered) if triggered else ():
        heard[name].append(f"{signal}@{day}" if day else signal)
    views = []
    for cursor in cursors:
        version = versions[cursor.definition]
        spec = json.loads(version.spec)
        coming = (
            None
            if cursor.error or not spec.get("when")
            else moment(cursor.next_at, spec.get("timezone", "UTC"))
        )
        views.append(
            ScheduleView(
                name=cursor.name,
                job=cursor.job,
                state=cursor.state,
                description=spec.get("description", ""),
                owner=cursor.owner,
                source=version.source or None,
                next=coming,
                error=cursor.error,
                definition=spec,
                heard=heard[cursor.name],
            )
        )
    return views


def job_view(version: Version, last_run: Run | None) -> JobView:
    spec = json.loads(version.spec)
    return JobView(
        *(version.name, version.number, spec.get("description", ""), version.source),
        *(utc(version.created), moment(version.retired), spec, last_run),
    )
