"""Finds what a chain is really waiting for, when none of the runs below it is at work."""

from collections import defaultdict
from typing import NamedTuple

from rota.model.runs import RunRow
from rota.operations.access import EVERYONE, allows
from rota.operations.runs.find import RunRef, find_run
from rota.operations.session import Session
from rota.store import runs


class Wait(NamedTuple):
    run: int
    job: str
    cause: str  # its reason, or else its status
    message: str | None


class Waits(NamedTuple):
    idle: dict[int, Wait]  # for each run that only waits, the one at or below it that it hangs on
    questions: list[Wait]


@allows(EVERYONE)
def below(session: Session, run: RunRef) -> Waits:
    """For the run and all that is unfinished below it."""
    with session.read() as tx:
        top = find_run(session, tx, run)
        tree = runs.unfinished_tree(tx, top.root or top.id)
    family, children = {top.id: top}, defaultdict[int, list[int]](list)
    for each in tree:
        if each.parent is not None and each.parent in family:
            family[each.id] = each
            children[each.parent].append(each.id)
    idle: dict[int, Wait] = {}
    for each in reversed(family.values()):  # A child comes before its parent.
        if found := _hangs_on(each, [idle.get(id) for id in children[each.id]]):
            idle[each.id] = found
    return Waits(idle, [_own(each) for each in family.values() if each.reason == "question"])


def _hangs_on(run: RunRow, of_children: list[Wait | None]) -> Wait | None:
    waits = [each for each in of_children if each]
    if run.ended or run.under_way == "process" or len(waits) < len(of_children):
        return None
    if run.status != "running" and run.reason != "children":
        return _own(run)
    return min(waits, key=lambda each: each.cause != "question", default=None)


def _own(run: RunRow) -> Wait:
    return Wait(run=run.id, job=run.job, cause=run.reason or run.status, message=run.message)
