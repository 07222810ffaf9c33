"""Does the engine's work item by item, so that one bad thing stops only itself.

Every duty hands each run, schedule, deadline or outbox entry to `attend`. See `Suspects` for how an
error is traced to its item, and `set_aside` for what becomes of that item.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from rota.engine.change import Change
from rota.engine.isolation import set_aside
from rota.model.runs import RunRow
from rota.store.alarms import AlarmRow
from rota.store.deadlines import DeadlineRow
from rota.store.events import EventRow
from rota.store.outbox import OutboxEntry
from rota.store.schedules import ScheduleRow

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Instead = Callable[[Change, _Item, str], None]

# Each error costs a step, and nothing commits until a whole step passes.
_CAREFUL_BATCH = 20


def batch_size(change: Change, usual: int) -> int:
    return usual if change.suspects is None else min(usual, _CAREFUL_BATCH)


def attend(
    change: Change,
    work: Callable[..., _Result],
    item: _Item,
    *args: Any,
    instead: Instead[_Item] = set_aside.item,
) -> _Result | None:
    """Gives `work(change, item, *args)`, or None if the item is set aside instead."""
    if isinstance(item, RunRow) and not item.ended and (why := change.catalog.fault_in(item)):
        instead(change, item, why)
        return None
    if change.suspects is None:  # This is by far the commonest case, so it spares a call.
        return work(change, item, *args)
    return isolate(change, work, item, *args, instead=instead)


def isolate(
    change: Change,
    work: Callable[..., _Result],
    item: _Item,
    *args: Any,
    instead: Instead[_Item] = set_aside.item,
) -> _Result | None:
    """Like `attend`, for work that may succeed even with a run that cannot be read."""
    if change.suspects is None:
        return work(change, item, *args)
    return _with_care(change, work, item, lambda: work(change, item, *args), instead)


def attend_all(
    change: Change,
    work: Callable[[Change, list[_Item]], None],
    items: Sequence[_Item],
    instead: Instead[_Item] = set_aside.item,
) -> None:
    """For work that costs less in a batch. Only a careful step does it one by one."""
    if items and change.suspects is None:
        work(change, list(items))
        return
    for item in items:
        _with_care(change, work, item, lambda item=item: work(change, [item]), instead)


def _with_care(
    change: Change,
    work: Callable[..., object],
    item: _Item,
    do: Callable[..., _Result],
    instead: Instead[_Item],
) -> _Result | None:
    assert change.suspects is not None
    piece = work.__module__, work.__qualname__, _identity(change, item)
    if why := change.suspects.guilty.get(piece):
        instead(change, item, why)
        return None
    _send(change)
    try:
        result = do()
        _send(change)
    except Exception as error:
        change.suspects.accuse(piece, error)
        raise
    return result


def _send(change: Change) -> None:
    change.write()
    change.tx.flush()


def _identity(change: Change, item: object) -> Hashable:
    """What names the item again in the next transaction."""
    if isinstance(item, RunRow) and change.has_made(item):
        # Its id is rolled back with it, and may go to another run.
        return item.job, item.date, item.schedule, item.params, str(item.call)
    if isinstance(item, RunRow):
        return item.id
    if isinstance(item, ScheduleRow):
        return item.name
    if isinstance(item, DeadlineRow):
        return item.job, item.date, item.schedule, item.run
    if isinstance(item, AlarmRow):
        return item.kind, item.job, item.date, item.schedule, item.run, item.callee
    if isinstance(item, OutboxEntry):
        return item.id
    if isinstance(item, EventRow):
        return item.type, item.job, item.schedule
    assert isinstance(item, Hashable)
    return item
