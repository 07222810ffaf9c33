"""Turns rows into what users are shown."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from rota.model.runs import Record
from rota.model.views import CallView, Event, Run, ScheduleView, StepView
from rota.store import chains, definitions, runs
from rota.store.chains import CallRow, Pass
from rota.store.database import Transaction
from rota.store.events import EventRow
from rota.store.schedules import Cursor


def moment(instant: float | None, zone: str = "UTC") -> datetime | None:
    return None if instant is None else datetime.fromtimestamp(instant, ZoneInfo(zone))


def utc(instant: float) -> datetime:
    return datetime.fromtimestamp(instant, UTC)


def run_views(tx: Transaction, records: Sequence[Record]) -> list[Run]:
    numbers = definitions.numbers(tx, list({run.version for run in records})) if records else {}
    return [_run(run, numbers.get(run.version) or None) for run in records]


def _run(run: Record, version: int | None) -> Run:
    return Run(
        id=run.id,
        job=run.job,
        version=version,
        status=run.status,
        reason=run.reason,
        message=run.message,
        date=date.fromisoformat(run.date),
        params=json.loads(run.params),
        outputs=json.loads(run.outputs) if run.outputs else {},
        return_code=run.return_code,
        attempt=run.attempt,
        parent=run.parent,
        schedule=run.schedule,
        cause=run.cause,
        owner=run.owner,
        queue=run.queue,
        node=run.node,
        warning=bool(run.warning),
        forced=bool(run.forced),
        count=run.count,
        phase=None,
        due=datetime.fromtimestamp(run.due, ZoneInfo(run.zone)),
        started=moment(run.started, run.zone),
        finished=moment(run.finished, run.zone),
    )


def detailed(tx: Transaction, records: Sequence[Record]) -> list[Run]:
    """Views in which a chain has its steps."""
    views = run_views(tx, records)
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
    rows = chains.all_calls(tx, ids)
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
    return CallView(row.name, child_status or row.status, row.child)


def _steps(
    run: Record, spec: Any, passes: list[Pass], calls: dict[tuple[int, int], list[CallView]]
) -> list[StepView]:
    for name in run.job.split("/")[1:]:
        spec = next(each for each in spec.get("steps") or spec["calls"] if each["name"] == name)
    names = [step["name"] for step in spec["steps"]]
    ahead = names[names.index(passes[-1].step) + 1 :] if passes else names
    return [
        StepView(
            *(each.step, each.status, moment(each.started, run.zone)),
            *(moment(each.finished, run.zone), each.message, each.handler),
            calls[run.id, each.number],
        )
        for each in passes
    ] + [StepView(name, "skipped" if run.ended else "pending") for name in ahead]


def event_view(row: EventRow) -> Event:
    return Event(row.id, utc(row.at), *row[2:-1], json.loads(row.data or "{}"))


def schedule_views(tx: Transaction, cursors: Sequence[Cursor]) -> list[ScheduleView]:
    versions = {v.id: v for v in definitions.by_id(tx, [each.definition for each in cursors])}
    views = []
    for cursor in cursors:
        version = versions[cursor.definition]
        spec = json.loads(version.spec)
        coming = None if cursor.error else moment(cursor.next_at, spec.get("timezone", "UTC"))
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
            )
        )
    return views
