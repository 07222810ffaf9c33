"""Forces and reruns runs that have ended. Either lets a chain that the run had failed go on."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import date

from rota.engine import creation, doubts
from rota.engine.catalog import JobRef
from rota.engine.chains import calls
from rota.engine.chains.chain import Chain
from rota.engine.change import Change
from rota.errors import InvalidError, StateError, did_you_mean
from rota.model.attempts import to_json
from rota.model.handlers import UNSUCCESSFUL
from rota.model.jobs import Step
from rota.model.runs import Record
from rota.model.values import bind
from rota.store import chains
from rota.store.chains import CallRow

_PASSED_ON = ("over", "private", "description", "row", "bound", "of_attempt")


def force(change: Change, run: Record, reason: str, outputs: dict[str, object]) -> None:
    if run.status not in UNSUCCESSFUL:
        hint = "" if run.ended else "; cancel or kill it first"
        raise StateError(f"run {run.id} is {run.status}, so there is nothing to force{hint}")
    if "rerun" in run.state:
        raise StateError(f"run {run.id} was rerun as run {run.state['rerun']}; act on that one")
    was, finished = run.status, run.finished
    doubts.dispel(change, run)
    take_place(change, run, run)
    creation.reopen(change, run)
    spec, values = change.catalog.job_of(run).spec, json.loads(run.outputs or "{}") | outputs
    for name in values.keys() & spec.outputs.keys():
        with suppress(InvalidError):  # it is forced, whatever it left
            values[name] = spec.outputs[name].convert(values[name], spec.timezone)
    run.outputs = to_json(values) if values else None
    run.forced = 1
    change.end(run, "succeeded", message=f"it was {was}; {change.actor} forced it: {reason}")
    run.finished = finished


def rerun(
    change: Change, old: Record, *, failed: bool, step: str | None, latest: bool, cascade: bool
) -> Record:
    if not old.ended:
        raise StateError(f"run {old.id} is {old.status}; only one that has ended can be rerun")
    if (again := change.get([old.state.get("rerun", 0)])) and not all(
        each.ended for each in again.values()
    ):
        raise StateError(f"run {old.id} is being rerun already, as run {old.state['rerun']}")
    if latest and "/" in old.job:
        raise InvalidError(f"{old.job} is written in its chain, so rerun that with --latest")
    job = change.catalog.job(old.job) if latest else change.catalog.job_of(old)
    run = _copy(change, old, job, latest)
    if old.status == "unknown":
        run.key = old.key
    if not cascade and not (latest and "private" in old.state):
        run.state["sent"] = creation.sent_by(old)
    if step is not None or (failed and job.spec.steps):
        _keep_results(change, old, run, job, step)
    waits = change.catalog.job_of(old).spec.wait_for
    if waits == job.spec.wait_for and "met" in old.state:
        run.state["met"] = [n for n in old.state["met"] if waits[n].signal or "first" in run.state]
    doubts.dispel(change, old)
    if old.status in UNSUCCESSFUL:
        take_place(change, old, run)
    old.state["rerun"] = run.id
    change.touch(old)
    return run


def _copy(change: Change, old: Record, job: JobRef, latest: bool) -> Record:
    parent = change.get([old.parent]).get(old.parent) if old.parent else None
    if parent:
        run = creation.new_child(change, job, parent, cause="rerun")
        run.pin = None if parent.ended else parent.pin
        run.lane = creation.lane_for(job.spec, run.pin)
    else:
        day = date.fromisoformat(old.date)
        run = creation.new_run(change, job, "rerun", old.owner, day=day, schedule=old.schedule)
    run.state |= {key: old.state[key] for key in _PASSED_ON if key in old.state}
    run.state["rerun_of"] = old.id
    if latest:
        run.state.pop("private", None)
    if "/" in old.job and (old.started or "filled" in old.state):
        run.params = old.params  # its expressions were filled in from its chain
        run.state |= {"filled": old.state["filled"]} if "filled" in old.state else {}
    else:
        params = bind(job.spec.params, {}, job.spec.timezone, json.loads(old.params))
        creation.fill(change, run, job, params)
    return run


def _keep_results(change: Change, old: Record, run: Record, job: JobRef, step: str | None) -> None:
    """Copy the passes of the steps before `step`, or else up to where the old run stopped."""
    numbers, tx = job.spec.step_numbers, change.tx
    latest = {each.step: each for each in chains.passes_of(tx, [old.id])}
    if step is None and old.status == "succeeded":
        raise StateError(f"run {old.id} succeeded. Rerun it whole, or --from a step.")
    if step is None and "step" not in old.state:
        return  # it never began
    before = change.catalog.job_of(old).spec
    first = step or before.steps[old.state["step"]].name
    if first not in numbers:
        hint = did_you_mean(first, numbers) or f" It has {', '.join(numbers) or 'none'}."
        raise InvalidError(f'{job.name} has no step named "{first:.200}".{hint}')
    # The calls of a pass are known by their places, so those must not have moved.
    same = step is None and _names(before.steps[old.state["step"]]) == _names(
        job.spec.steps[numbers[first]]
    )
    names = [name for name in numbers if numbers[name] < numbers[first] + same and name in latest]
    for number, name in enumerate(names, 1):
        kept = replace(latest[name], run=run.id, number=number, message=f"kept from run {old.id}")
        chains.add_passes(tx, [kept])
        rows = chains.calls_of(tx, old.id, latest[name].number)
        chains.add_calls(tx, [replace(row, run=run.id, number=number) for row in rows])
        if (loop := chains.loop_of(tx, old.id, latest[name].number)) and name != first:
            chains.set_loop(tx, run.id, number, to_json(json.loads(loop) | {"ids": []}))
            run.state.setdefault("loops", {})[job.spec.steps[numbers[name] + 1].name] = number
    only_failed = first in names and latest[first].status != "skipped"
    run.state |= {"pass": len(names), "first": ["enter", numbers[first], only_failed]}


def _names(step: Step) -> list[str]:
    return [call.name for call in step.all_calls]


def take_place(change: Change, old: Record, new: Record) -> None:
    """Have the parent wait for `new` in the place of `old`, if it has not gone on without it."""
    parent = change.get([old.parent]).get(old.parent) if old.parent else None
    if parent is None or parent.stop or "rerun" in parent.state:
        return
    if parent.ended and parent.status != "failed":
        return
    if (row := current_call(change, parent, old)) is not None:
        _reopen(change, parent)
        _await_call(Chain(change, parent), row, new)
    elif parent.ended and parent.state.get("then") == "children" and "blamed" in parent.state:
        _reopen(change, parent)
        change.move(parent, "waiting", "children")


def current_call(change: Change, parent: Record, child: Record) -> CallRow | None:
    if "call" not in child.state or "todo" not in parent.state:
        return None
    number, position = child.state["call"]
    if abs(number) != parent.state["pass"] or _has_gone_on(parent):
        return None
    (row,) = chains.calls_at(change.tx, parent.id, number, [position])
    return row if row.child == child.id else None


def _has_gone_on(chain: Record) -> bool:
    todo = chain.state["todo"]
    return bool(todo) and todo[0][0] == "enter" and todo[0][1] > chain.state["step"]


def _reopen(change: Change, run: Record) -> None:
    if not run.ended:
        return
    take_place(change, run, run)
    creation.reopen(change, run)
    above = change.get([run.parent]).get(run.parent) if run.parent else None
    run.pin = above.pin if above and not above.ended else None
    run.lane = creation.lane_for(change.catalog.job_of(run).spec, run.pin)
    run.return_code = None if run.state.get("chain") else run.return_code
    for key in ("halted", "ends_by"):  # the time that a person took is not the chain's
        run.state.pop(key, None)
    change.event("run.reopened", run)
    change.move(run, "running")


def _await_call(chain: Chain, row: CallRow, child: Record) -> None:
    state, todo = chain.state, chain.state["todo"]
    if todo and todo[0][0] == "calls" and todo[0][1] != row.number:
        raise StateError(f"run {chain.run.id} is busy with an undo; try again when that has ended")
    rows = chains.calls_of(chain.change.tx, chain.run.id, row.number)
    for each in rows:
        if each.position == row.position:
            each.status, each.reason, each.child = "open", None, child.id
        elif (each.status, each.reason) == ("skipped", "unmet"):
            each.status, each.child = "pending", None
    calls.arrange(chain, rows)
    chains.update_calls(chain.change.tx, rows)
    child.state |= {"call": [row.number, row.position], "awaited": True}
    state["open"] = state.get("open", 0) + 1
    state.get("doubts", {}).pop(str(row.child), None)
    if not todo or todo[0][0] != "calls":
        todo[:0] = [["calls", row.number], *([["rejudge"]] if row.number > 0 else [])]
    if row.number > 0:
        chains.mark_pass(chain.change.tx, chain.run.id, row.number, "running")
    if chain.run.status != "held":
        chain.rest("running")
    chain.change.touch(chain.run)
