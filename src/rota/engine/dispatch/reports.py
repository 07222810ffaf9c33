"""Takes in what a node's runner has reported. It is safe to repeat, in case a commit failed."""

from collections.abc import Callable, Sequence
from functools import partial

from rota.engine.change import Change
from rota.engine.dispatch import context_calls
from rota.engine.dispatch.context_waits import ContextWaits, Replies
from rota.engine.isolation import set_aside
from rota.engine.isolation.attend import attend, attend_all
from rota.engine.runs import actions, finish, reopen, strays
from rota.errors import Canceled
from rota.model.attempts import AttemptNumber, LogChunk, OutboxClaim, Outcome, Report, Request
from rota.model.chain_state import EndStep
from rota.model.runs import RunRow
from rota.store import logs


def settle(
    change: Change,
    reports: Sequence[Report],
    learn: Callable[[RunRow, float], None],
    waits: ContextWaits,
) -> Replies:
    """The reports of the outbox's calls are left for `OutboxDispatch`."""
    reports = [each for each in reports if not isinstance(each.attempt, OutboxClaim)]
    found = change.get({report.run for report in reports})
    _store_logs(change, [each for each in reports if isinstance(each, LogChunk)], found)
    replies: Replies = []
    for report in reports:
        run = found.get(report.run)
        if isinstance(report, Request):
            if run is not None and is_current(run, report.attempt):
                replies += attend(change, _answer, run, report, waits) or []
            if run is None or not is_current(run, report.attempt):
                aside = run is not None and run.reason == "set_aside"
                why = "it was set aside" if aside else "its node was declared lost"
                replies.append((report.run, report.attempt, Canceled(why)))
        elif isinstance(report, Outcome):
            waits.forget(report.run, report.attempt)
            if run is not None and is_current(run, report.attempt):
                instead = partial(_set_aside_at_its_end, report)
                attend(change, _take, run, report, learn, instead=instead)
            elif run is not None and report.attempt in run.history.lost_attempts:
                strays.let_go(change, run.id)
                attend(change, _take_late, run, report)
    return replies


def is_current(run: RunRow, attempt: AttemptNumber) -> bool:
    """Whether the attempt is still running. A report of any other is for `_take_late`."""
    return not run.ended and run.node is not None and run.attempt == attempt


def _store_logs(change: Change, chunks: list[LogChunk], found: dict[int, RunRow]) -> None:
    by_run: dict[int, list[LogChunk]] = {}
    for chunk in chunks:
        by_run.setdefault(chunk.run, []).append(chunk)

    def store(change: Change, runs: list[RunRow]) -> None:
        logs.append(change.tx, [chunk for run in runs for chunk in by_run[run.id]])

    attend_all(change, store, [found[run] for run in by_run if run in found])


def _answer(change: Change, run: RunRow, request: Request, waits: ContextWaits) -> Replies:
    if request.verb != "wait":
        return [(run.id, run.attempt, context_calls.answer(change, run, request))]
    refusal = waits.add(change, run, request)
    return [(run.id, run.attempt, refusal)] if refusal else []


def _take(
    change: Change, run: RunRow, outcome: Outcome, learn: Callable[[RunRow, float], None]
) -> None:
    if outcome.ending != "unstarted":
        learn(run, outcome.seconds)
    finish.take_outcome(change, run, outcome)


def _set_aside_at_its_end(outcome: Outcome, change: Change, run: RunRow, why: str) -> None:
    run.doubt.known_gone = True
    how = f"exit code {outcome.code}" if outcome.ending == "exited" else outcome.ending
    set_aside.run(change, run, f"its attempt ended ({how}), but that could not be recorded. {why}")
    _note_heard_from(run, outcome)


def _note_heard_from(run: RunRow, outcome: Outcome) -> None:
    run.history.lost_attempts = tuple(n for n in run.history.lost_attempts if n != outcome.attempt)


def _take_late(change: Change, run: RunRow, outcome: Outcome) -> None:
    _note_heard_from(run, outcome)
    if outcome.ending == "lost":
        return
    change.event(
        "run.reported_late", run, attempt=outcome.attempt, ending=outcome.ending, code=outcome.code
    )
    # An attempt that was canceled when its node was declared lost may be half done.
    settles_it = outcome.ending != "canceled" and run.attempt == outcome.attempt
    if settles_it and run.status == "unknown" and run.in_doubt and _can_still_count(change, run):
        reopen.await_again(change, run)
        reopen.take_back_ending(change, run)
        finish.take_outcome(change, run, outcome)


def _can_still_count(change: Change, run: RunRow) -> bool:
    """A late outcome replaces `unknown` only if its chain, if any, has yet to judge the step."""
    parent = change.run(run.parent)
    if parent is None:
        return True
    if run.call is None or parent.chain is None:
        # A function's child reopens its parent as `set-ok` would, so the same must be possible.
        return actions.allows(change, run, "set_ok")
    after_its_calls = (parent.chain.todo or ())[1:]
    is_yet_to_judge = after_its_calls == (EndStep(),) and not (parent.ended or parent.stop)
    return is_yet_to_judge and reopen.is_current_call(change, parent, run)
