"""Moves chains on. A step's end and the next step's start are one transaction."""

import json
from collections.abc import Sequence
from typing import Any

from rota.engine import creation, endings
from rota.engine.admission import admit
from rota.engine.catalog import JobRef
from rota.engine.change import Change
from rota.engine.step_results import StepResults
from rota.errors import RotaError
from rota.model.expressions import render
from rota.model.jobs import Call, Step
from rota.model.runs import Record
from rota.model.values import bind
from rota.store import chains
from rota.store.chains import CallRow, Pass

_WORST_FIRST = ("unknown", "killed", "canceled", "failed")


def begin(change: Change, run: Record) -> None:
    job = change.catalog.job_of(run)
    change.start(run, None, job.spec.timeout and change.now + job.spec.timeout)
    _enter(change, run, job, 0)


def calls_ended(change: Change, run: Record, children: Sequence[Record]) -> None:
    rows = []
    for child in children:
        number, position = child.state["call"]
        result = child.status, child.id, child.return_code, child.outputs
        rows.append(CallRow(run.id, number, position, "", *result))
    chains.end_calls(change.tx, rows)
    run.state["open"] -= len(children)
    change.touch(run)
    if run.state["open"] == 0:
        _leave(change, run, change.catalog.job_of(run))


def _enter(change: Change, run: Record, job: JobRef, index: int) -> None:
    step, number = job.spec.steps[index], run.state.get("pass", 0) + 1
    run.state |= {"pass": number, "step": index, "open": len(step.all_calls)}
    scope = creation.scope(change, run, job) | {"steps": StepResults(change.tx, run.id, job.spec)}
    rows = []
    for position, call in enumerate(step.all_calls):
        child = _launch(change, run, job, step, call, scope)
        child.state["call"] = [number, position]
        rows.append(CallRow(run.id, number, position, call.name, "open", child.id))
    chains.add_passes(change.tx, [Pass(run.id, number, step.name, "running", change.now)])
    chains.add_calls(change.tx, rows)
    change.touch(run)


def _launch(
    change: Change, run: Record, job: JobRef, step: Step, call: Call, scope: dict[str, Any]
) -> Record:
    catalog = change.catalog
    called = catalog.called_job(call.job, job.scope) if call.job else job.within(step.path(call))
    child = creation.new_child(change, called, run)
    try:
        given = render(call.with_, scope)
        inherited = {} if call.job else json.loads(run.params)
        params = bind(called.spec.params, given, called.spec.timezone, inherited)
        creation.fill(change, child, called, params, scope)
    except RotaError as error:
        change.end(child, "failed", message=str(error))
    else:
        admit(change, child)
    return child


def _leave(change: Change, run: Record, job: JobRef) -> None:
    index = run.state["step"]
    calls = chains.calls_of(change.tx, run.id, run.state["pass"])
    statuses = {call.status for call in calls}
    status = next((each for each in _WORST_FIRST if each in statuses), "succeeded")
    chains.end_pass(change.tx, run.id, run.state["pass"], status, None)
    if run.stop:
        endings.end_stopped(change, run)
    elif status != "succeeded":
        endings.fail(change, run, _blame(change, job.spec.steps[index], calls, status))
    elif index + 1 < len(job.spec.steps):
        _enter(change, run, job, index + 1)
    else:
        endings.succeed(change, run, {})


def _blame(change: Change, step: Step, calls: Sequence[CallRow], status: str) -> str:
    call = next(call for call in calls if call.status == status)
    child = change.get([call.child]).get(call.child) if call.child else None
    where = step.name if call.name == step.name else f"{step.name}/{call.name}"
    return f"step {where} {status}" + (f": {child.message}" if child and child.message else "")
