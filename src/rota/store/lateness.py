"""How late scheduled runs are."""

from rota.store.transactions import Transaction


def worst_start(tx: Transaction, since: float) -> float:
    """Of those that have started, or been skipped as too late, since then; and those held up."""
    # Runs are not indexed by when they started, but their events are in that order.
    cursor = tx.value("SELECT id FROM events WHERE at < ? ORDER BY id DESC LIMIT 1", since) or 0
    lately = "id IN (SELECT run FROM events WHERE id > ? AND schedule IS NOT NULL)"
    started = f"{lately} AND started >= ?"
    lapsed = f"{lately} AND status = 'skipped' AND reason IN ('missed', 'too_late')"
    held_up = "started IS NULL AND (status = 'queued' OR reason IN ('lock', 'overlap'))"
    scheduled = "cause = 'schedule' AND schedule IS NOT NULL"
    found = [
        tx.value(
            f"SELECT max(started - due) FROM {table} WHERE {scheduled} AND {started}", cursor, since
        )
        for table in ("live", "runs")
    ]
    found += [
        tx.value(f"SELECT max(finished - due) FROM runs WHERE {scheduled} AND {lapsed}", cursor),
        tx.value(f"SELECT ? - min(due) FROM live WHERE {scheduled} AND {held_up}", tx.now),
    ]
    return max([0.0, *(each for each in found if each is not None)])


def broken_schedules(tx: Transaction) -> int:
    """Each is tried again every minute, so none of them ever looks overdue."""
    return int(tx.value("SELECT count(*) FROM schedules WHERE error IS NOT NULL"))
