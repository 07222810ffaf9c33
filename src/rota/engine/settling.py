"""Takes in what a node's runner has reported. Safe to repeat, for a commit that may have failed."""

from collections.abc import Callable, Sequence

from rota.engine import creation, endings, repair, requests
from rota.engine.change import Change
from rota.engine.waiters import Replies, Waiters
from rota.errors import Canceled
from rota.model.attempts import LogChunk, Outcome, Report, Request
from rota.model.runs import Record
from rota.store import logs


def settle(
    change: Change,
    reports: Sequence[Report],
    learn: Callable[[Record, float], None],
    waiters: Waiters,
) -> Replies:
    reports = [each for each in reports if each.attempt > 0]  # the rest are errands
    found = change.get({report.run for report in reports})
    chunks = [each for each in reports if isinstance(each, LogChunk) and each.run in found]
    logs.append(change.tx, chunks)
    replies: Replies = []
    for report in reports:
        run = found.get(report.run)
        if isinstance(report, Request):
            if run is None or not is_current(run, report.attempt):
                replies.append((*report[:2], Canceled("its node was declared lost")))
            elif report.verb != "wait":
                replies.append((*report[:2], requests.answer(change, run, report)))
            elif refusal := waiters.add(change, run, report):
                replies.append((*report[:2], refusal))
        elif isinstance(report, Outcome):
            waiters.forget(*report[:2])
            if run is not None and is_current(run, report.attempt):
                if report.ending != "unstarted":
                    learn(run, report.seconds)
                endings.take_outcome(change, run, report)
            elif run is not None and report.attempt in run.state.get("lost", ()):
                _take_late(change, run, report)
    return replies


def is_current(run: Record, attempt: int) -> bool:
    """The fence. A node that stalled past its lease may report late; this shuts it out."""
    return not run.ended and run.node is not None and run.attempt == attempt


def _take_late(change: Change, run: Record, outcome: Outcome) -> None:
    run.state["lost"].remove(outcome.attempt)
    change.touch(run)
    if outcome.ending == "lost":
        return
    change.event(
        "run.reported_late", run, attempt=outcome.attempt, ending=outcome.ending, code=outcome.code
    )
    # One that gave up because it was shut out was stopped halfway, and that stays in doubt.
    told = outcome.ending != "canceled" and run.attempt == outcome.attempt
    if told and run.status == "unknown" and run.in_doubt and _is_unheeded(change, run):
        repair.take_place(change, run, run)
        creation.reopen(change, run)
        endings.take_outcome(change, run, outcome)


def _is_unheeded(change: Change, run: Record) -> bool:
    """Whether its chain, if it has one, has yet to judge the step."""
    if run.parent is None or "call" not in run.state:
        return True
    parent = change.get([run.parent])[run.parent]
    if parent.ended or parent.stop or parent.state.get("todo", [])[1:] != [["judge"]]:
        return False
    return repair.current_call(change, parent, run) is not None
