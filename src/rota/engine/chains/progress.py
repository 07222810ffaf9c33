"""Does what a chain has left to do, until it ends or must wait."""

from collections.abc import Sequence

from rota.engine import doubts, endings
from rota.engine.chains import calls, entering, judging
from rota.engine.chains.chain import Chain
from rota.engine.chains.row_files import RowFiles
from rota.engine.change import Change, fit
from rota.model.handlers import step_status
from rota.model.runs import Record
from rota.store import chains
from rota.timing.durations import format_duration


def begin(change: Change, run: Record, files: RowFiles) -> None:
    if "todo" not in run.state:
        run.state |= {"todo": [run.state.get("first", ["enter", 0])], "starts": {}}
        if timeout := change.setting(run, "timeout"):
            run.state["ends_by"] = change.now + timeout
        change.start(run, None)
    advance(change, run, files)


def calls_ended(change: Change, run: Record, children: Sequence[Record]) -> None:
    if of_steps := [child for child in children if "call" in child.state]:
        calls.take_ends(Chain(change, run), of_steps)
        change.touch(run)
        advance(change, run)


def advance(change: Change, run: Record, files: RowFiles | None = None) -> None:
    """Safe to call at any time. Only a node has `files`."""
    chain = Chain(change, run)
    while "todo" in run.state and not run.ended:
        if run.stop:
            if not run.state.get("open"):
                _stopped(chain)
            return
        if run.status == "held" or not _do(chain, files):
            return


def _do(chain: Chain, files: RowFiles | None) -> bool:
    """The first thing on its list. False if that must wait."""
    todo, now = chain.state["todo"], chain.change.now
    match todo[0] if todo else None:
        case ["enter", index, *only_failed]:
            if index == len(chain.spec.steps):
                judging.complete(chain)
            elif not judging.is_spent(chain, index):
                doubts.dispel_from(chain.change, chain.run, index)
                return entering.enter(chain, index, any(only_failed), files)
        case ["calls", number]:
            calls.launch_ready(chain, number)
            if chain.state.get("open"):
                chain.rest("running")
                return False
            todo.pop(0)
        case ["judge", *verdict]:
            judging.judge(chain, *verdict)
        case ["rejudge"]:  # after a repair; a handler that has acted does not act again
            todo.pop(0)
            status = step_status({row.status for row in chain.calls()})
            chains.mark_pass(chain.change.tx, chain.run.id, chain.number, status)
            if status == "succeeded":
                chain.plan(["judge"])
        case ["skip", first, end, why]:
            todo.pop(0)
            judging.skip(chain, first, end, why)
        case ["undo", job]:
            todo.pop(0)
            judging.undo(chain, job)
        case ["undone"]:
            rows = chains.calls_of(chain.change.tx, chain.run.id, -chain.number)
            if step_status({row.status for row in rows}) == "succeeded":
                todo.pop(0)
            else:
                chain.state["halted"] = True  # a retry would work on what was left half undone
                judging.blame(chain, rows, f"the undo of step {chain.step.name}")
        case ["ask" | "confirm", question]:
            chain.rest("waiting", "question", question)
            return False
        case ["after", seconds]:
            todo[0] = ["until", now + seconds, seconds]
        case ["until", instant, seconds]:
            if instant > now:
                told = f"it restarts after {format_duration(seconds)}"
                chain.rest("scheduled", None, told, instant)
                return False
            todo.pop(0)
        case _:  # it was reopened for a repair that did not mend every call
            message, chain.run.return_code, halted = chain.state.pop("ended_as")
            chain.state |= {"halted": True} if halted else {}
            chain.change.end(chain.run, "failed", message=message)
    return True


def answer(change: Change, run: Record, yes: bool, note: str | None) -> None:
    chain = Chain(change, run)
    said = f"{change.actor} answered {'yes' if yes else 'no'}" + (f": {note}" if note else "")
    verb, _ = run.state["todo"].pop(0)
    run.state |= {} if yes else {"halted": True}
    chain.rest("running")
    if verb == "ask":
        chain.plan(["judge", "succeeded" if yes else "failed", said])
    else:
        chains.add_to_handler(change.tx, run.id, chain.number, f"; {fit(said)}")
        if not yes:
            judging.fail(chain, f"step {chain.step.name} was not restarted: {said}")
    advance(change, run)


def _stopped(chain: Chain) -> None:
    change, run, todo = chain.change, chain.run, chain.state["todo"]
    chains.skip_unstarted(change.tx, run.id, chain.number)
    chain.state["ready"] = 0
    if {"judge", "rejudge"} & {each[0] for each in todo}:
        status = "canceled" if run.stop == "cancel" else "killed"
        chains.end_pass(change.tx, run.id, chain.number, status, None, None)
    if {"undo", "undone"} & {each[0] for each in todo}:
        run.state["halted"] = True  # as when the undo fails
    if run.stop == "cancel" and run.reason == "question" and todo[0][0] == "confirm":
        run.state["halted"] = True
        judging.fail(chain, f"step {chain.step.name} was not restarted: it was canceled")
    else:
        endings.end_stopped(change, run)
