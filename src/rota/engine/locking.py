"""Takes and gives back a run's locks: all or none, and in turn.

Waiters stand in one order, by priority and then age. Only a run below a holder may pass others,
since its family cannot give back what it holds until that run has had its turn.
"""

from collections.abc import Iterator

from rota.engine.change import Change
from rota.errors import StateError
from rota.model.runs import Record
from rota.store.locks import Hold, LockWait

NESTED = -(2**40)  # the tier of a waiter below a holder


def ancestors(change: Change, run: Record) -> Iterator[tuple[Record, Record]]:
    """Each run above this one, with its child on the way here."""
    while run.parent and (parent := change.get([run.parent]).get(run.parent)):
        yield parent, run
        run = parent


def wanted(change: Change, run: Record) -> tuple[dict[str, int], bool]:
    """The locks that it must take itself, and whether a run above it holds any."""
    wants, nested, shares = dict(change.catalog.job_of(run).spec.locks), False, True
    for parent, child in ancestors(change, run) if wants else ():
        shares &= "call" in child.state and not parent.ended  # other children can outlive it
        held = parent.state.get("holds", {})
        nested |= bool(held)
        wants = {name: units for name, units in wants.items() if not (shares and name in held)}
    return wants, nested


def take(change: Change, run: Record) -> list[str]:
    """The locks for which it must wait; none if it now has all that it needs."""
    wants, nested = ({}, False) if "holds" in run.state else wanted(change, run)
    if not wants:
        return []
    book, scope = change.locks, change.catalog.job_of(run).scope
    # A rerun stands where its original stood, so nothing comes between a failure and its repair.
    fresh = [NESTED if nested else -run.priority, run.state.get("rerun_of", run.id), run.id]
    place = tuple(run.state.get("in_line", {}).get("place", fresh))
    blocking = [
        name
        for name, units in wants.items()
        if book.used(name) + units > change.catalog.units(name, scope)
        or (place[0] != NESTED and (book.first(name) or place) < place)
    ]
    if not blocking:
        _leave_line(change, run)
        _hold(change, run, wants)
    elif "in_line" not in run.state:
        run.state["in_line"] = {"place": place, "locks": list(wants)}
        parent = run.parent if nested else None
        book.wait([LockWait(n, place[0], place[1], run.id, u, parent) for n, u in wants.items()])
    return blocking


def too_many(change: Change, run: Record, names: list[str]) -> str | None:
    """A lock can shrink after a run was made, and the run must not then block its line for ever."""
    job = change.catalog.job_of(run)
    for name in names:
        if job.spec.locks[name] > (units := change.catalog.units(name, job.scope)):
            return f"it takes {job.spec.locks[name]} of the lock {name}, which now has {units}"
    return None


def retake(change: Change, run: Record) -> None:
    """For a run that is reopened, out of turn."""
    wants = {} if "holds" in run.state else wanted(change, run)[0]
    scope = change.catalog.job_of(run).scope
    for name, units in wants.items():
        if change.locks.used(name) + units > change.catalog.units(name, scope):
            raise StateError(
                f"run {run.id} cannot go on without the lock {name}, which is taken; `rota locks` "
                f"shows by whom. Try again later, or queue up with `rota rerun {run.id} --failed`."
            )
    if wants:
        _hold(change, run, wants)


def give_up(change: Change, run: Record) -> None:
    """Release what it holds, and leave any line that it stands in."""
    _leave_line(change, run)
    if held := run.state.pop("holds", None):
        change.locks.release(run.id, held)
        change.touch(run)


def stand_aside(change: Change, run: Record) -> None:
    """A run that has never started keeps no lock while something else holds it up."""
    if run.started is None:
        give_up(change, run)


def _leave_line(change: Change, run: Record) -> None:
    if line := run.state.pop("in_line", None):
        change.locks.stop_waiting(run.id, line["locks"])
        change.touch(run)


def _hold(change: Change, run: Record, wants: dict[str, int]) -> None:
    root = run.root or run.id
    change.locks.hold([Hold(name, run.id, n, root, change.now) for name, n in wants.items()])
    run.state["holds"] = wants
    change.touch(run)
