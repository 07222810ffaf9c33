"""The runs that can go no further without a node that serves their routing key."""

from rota.model.runs import RunRow
from rota.store import runs
from rota.store.signals import FILE
from rota.store.transactions import Transaction

# Beside the runs that are ready: those that wait for a file, which a node must look for, and those
# whose adapter is due to be called.
_ATTENDED = f"""SELECT run FROM waits WHERE name = '{FILE}'
    UNION SELECT run FROM outbox WHERE due <= ? AND run IS NOT NULL"""
# A retry that is stranded anew is reported anew.
_UNREPORTED = """coalesce((
    SELECT type FROM events WHERE run = live.id AND type IN ('run.stranded', 'run.retrying')
    ORDER BY id DESC LIMIT 1
), '') <> 'run.stranded'"""


def awaiting_calls(tx: Transaction) -> list[str]:
    """The routing keys of the runs whose adapter is due to be called."""
    where = "id IN (SELECT run FROM outbox WHERE due <= ?) AND routing_key IS NOT NULL"
    return tx.column(f"SELECT DISTINCT routing_key FROM live WHERE {where}", tx.now)


def unreported(tx: Transaction, routing_key: str, limit: int) -> list[RunRow]:
    """The oldest run of each job, schedule and chain, unless people have been told of it."""
    needy = f"""SELECT id, job, schedule, root FROM live WHERE status = 'queued' AND routing_key = ?
        UNION ALL SELECT id, job, schedule, root FROM live
        WHERE id IN ({_ATTENDED}) AND routing_key = ? AND status <> 'held'"""
    oldest = f"SELECT min(id) FROM ({needy}) AS needy GROUP BY job, schedule, root"
    where = f"id IN ({oldest}) AND {_UNREPORTED} ORDER BY id LIMIT ?"
    return runs.select(tx, "live", where, routing_key, tx.now, routing_key, limit)
