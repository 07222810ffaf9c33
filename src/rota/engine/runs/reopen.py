"""Lets the runs above a repaired one go on: a failed chain, or a function that awaits children."""

from rota.engine.chains import calls
from rota.engine.chains.chain import Chain
from rota.engine.change import Change
from rota.engine.locks import holders
from rota.engine.runs import create, in_doubt
from rota.engine.site_view import SiteView
from rota.errors import StateError
from rota.model.chain_state import AwaitCalls, CallState, RecheckStep, StartStep
from rota.model.run_state import EarlierEnding
from rota.model.runs import RunRow
from rota.model.triggers import SENT
from rota.store import chains


def waiting_parent(site: SiteView, run: RunRow) -> RunRow | None:
    """The parent, if it has not gone on without this run and would go on once that is repaired."""
    parent = site.run(run.parent)
    return parent if parent is not None and _depends_on(site, parent, run) else None


def require_parents_can_go_on(site: SiteView, run: RunRow) -> None:
    """Raises if the runs above would have to go on after a repair, and cannot do so now."""
    reopening = []
    while parent := waiting_parent(site, run):
        task = parent.chain.next_task if parent.chain else None
        if run.call and isinstance(task, AwaitCalls) and task.undo != run.call.undo:
            raise StateError(f"run {parent.id} is busy with an undo; try again when that has ended")
        if not parent.ended:
            break
        reopening.append(run := parent)
    holders.require_free(site, reopening)


def await_instead(change: Change, old: RunRow, new: RunRow) -> None:
    """Have the parent await `new` in the place of `old`, and reopen the parent if it has failed.

    The caller has checked `require_parents_can_go_on`.
    """
    if (parent := waiting_parent(change, old)) is None:
        return
    if parent.ended:
        _go_on(change, parent)
    if old.call is not None:
        _await_call(Chain(change, parent), old.call, new)
    elif parent.status == "running" and parent.node is None:
        change.move(parent, "waiting", "children", wake=parent.this_attempt.ends_by)


def await_again(change: Change, run: RunRow) -> None:
    """For an ended run that is to go on, or to end anew."""
    await_instead(change, run, run)


def take_back_ending(change: Change, run: RunRow) -> None:
    """The caller then moves the run on, or ends it anew."""
    if run.counts_for_date:
        change.dates.note_reopening(run)
    run.history.endings_signalled = endings_signalled(run)
    run.doubt.acted_on = False
    run.finished = run.expires = run.pin = run.message = None
    run.routing_key = create.routing_key_for(change.catalog.job_or_remains_of(run), None)


def endings_signalled(run: RunRow) -> tuple[str, ...]:
    """The signals, such as `failed`, that this run or the run that it reruns has sent."""
    return tuple(sorted({*run.history.endings_signalled, *SENT[run.status]}))


def is_current_call(site: SiteView, parent: RunRow, child: RunRow) -> bool:
    """Whether the child has a place in the pass that its chain is still at."""
    chain, call = parent.chain, child.call
    if chain is None or call is None or chain.todo is None or call.pass_number != chain.pass_number:
        return False
    task = chain.next_task
    if isinstance(task, StartStep) and task.index > (chain.step or 0):
        return False
    return chains.row_of(site.tx, parent.id, call).child == child.id


def _depends_on(site: SiteView, parent: RunRow, child: RunRow) -> bool:
    if parent.stop or parent.rerun or (parent.ended and parent.status != "failed"):
        return False
    if child.call is None:
        return parent.function.ends_with == "children" and parent.this_attempt.blamed is not None
    if not parent.ended and parent.under_way is None:
        raise StateError(
            f"run {parent.id} is about to retry from its first step. Cancel it first, and then "
            f"use `rota rerun {parent.id} --failed`."
        )
    if not is_current_call(site, parent, child):
        return False
    # A chain that its own caller has since restarted or left behind must stay ended.
    if parent.ended and parent.call is not None and (caller := site.run(parent.parent)):
        return _depends_on(site, caller, parent)
    return True


def _go_on(change: Change, run: RunRow) -> None:
    await_again(change, run)
    attempt = run.this_attempt
    run.history.reopened_after = EarlierEnding(run.message, run.return_code, attempt.halted)
    attempt.halted = False
    take_back_ending(change, run)
    above = change.run(run.parent)
    run.pin = above.pin if above and not above.ended else None
    run.routing_key = create.routing_key_for(change.catalog.job_of(run), run.pin)
    if run.chain is not None:
        run.return_code = None
    if timeout := change.settings(run).timeout:  # The time that a person took is not the run's.
        attempt.ends_by = change.now + timeout
    change.event("run.reopened", run)
    change.move(run, "running")
    if request := holders.request_of(change, run):
        holders.take(change, run, request.units)


def _await_call(chain: Chain, call: CallState, child: RunRow) -> None:
    rows = chain.calls(undo=call.undo)
    for row in rows:
        if row.position == call.position:
            in_doubt.forget_child(chain.run, row.child)
            row.status, row.reason, row.child = "open", None, child.id
        elif (row.status, row.reason) == ("skipped", "unmet"):
            row.status, row.child = "pending", None
    calls.arrange(chain, rows)
    chain.change.chains.update_calls(rows)
    chain.note_begun_again(rows[call.position] if not call.undo else None)
    child.call = CallState(call.pass_number, call.position, call.undo, awaited=True)
    chain.state.open_calls += 1
    if not isinstance(chain.state.next_task, AwaitCalls):
        recheck = () if call.undo else (RecheckStep(),)
        chain.plan(AwaitCalls(call.undo), *recheck, *chain.todo)
    if not call.undo:
        chains.mark_pass(chain.change.tx, chain.run.id, call.pass_number, "running")
    if chain.run.status != "held":
        chain.rest("running")
