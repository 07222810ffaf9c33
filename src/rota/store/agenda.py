"""In one query each, which of a node's duties have anything to do."""

from typing import NamedTuple

from rota.store.signals import FILE
from rota.store.transactions import Transaction


class Agenda(NamedTuple):
    """For every step."""

    node_state: str | None
    next_wake: float | None
    next_firing: float | None
    next_outbox: float | None
    next_deadline: float | None
    next_alarm: float | None
    stops: bool


class Rounds(NamedTuple):
    """For every heartbeat."""

    has_file_watches: bool
    has_nested_waits: bool
    has_strays: bool
    next_lapse: float | None  # of a request for approval
    next_expiry: float | None  # of a run
    file_waits: str  # It changes whenever a run begins or ceases to wait for files.


def agenda(tx: Transaction, node: int) -> Agenda:
    sql = """SELECT
        (SELECT state FROM nodes WHERE id = ?),
        (SELECT min(wake) FROM live WHERE wake IS NOT NULL),
        (SELECT min(next_at) FROM schedules WHERE next_at IS NOT NULL),
        (SELECT min(due) FROM outbox WHERE due IS NOT NULL),
        (SELECT min(look_at) FROM deadlines),
        (SELECT min(look_at) FROM alarms),
        EXISTS (SELECT 1 FROM live WHERE stop IS NOT NULL AND node = ?)"""
    return Agenda(*tx.rows(sql, node, node)[0])


def rounds(tx: Transaction) -> Rounds:
    digest = "count(*) || ' ' || coalesce(sum(run) || ' ' || sum((run % 65521) * (run % 9973)), '')"
    sql = f"""SELECT
        EXISTS (SELECT 1 FROM file_watches),
        EXISTS (SELECT 1 FROM lock_waits WHERE parent IS NOT NULL),
        EXISTS (SELECT 1 FROM strays),
        (SELECT min(expires) FROM approvals WHERE state = 'open'),
        (SELECT min(expires) FROM runs WHERE expires IS NOT NULL),
        (SELECT {digest} FROM waits WHERE name = '{FILE}')"""
    return Rounds(*tx.rows(sql)[0])


def has_come(instant: float | None, now: float) -> bool:
    return instant is not None and instant <= now
