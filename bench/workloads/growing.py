"""Growth with what waits, with the number of jobs, and with time under load."""

import os
import sqlite3
import time
from contextlib import closing
from functools import partial

from bench import BenchError
from bench.measuring import seconds_to_reach, timed
from bench.processes import megabytes, percent_of_a_core
from bench.sites import calling

_AT_ONCE = 20_000  # in one file or one submission, which is well within the limits of both


def _schedules(site, numbers):
    hour = (time.gmtime().tm_hour + 12) % 24
    daily = {f"idle-{n}": {"job": "clock", "when": f"{n % 60} {hour} * * *"} for n in numbers}
    site.apply(f"schedules-{numbers[0]}", schedules=daily)
    return site.value("SELECT count(*) FROM schedules WHERE next_at > ?", time.time() + 3600)


def _lock_waiters(site, numbers):
    if numbers[0] == 0:
        # A run takes its locks before it is queued, so one in a held queue holds them for good.
        job = calling("nothing", locks=["ledger"])
        jobs = {"waiter": job, "holder": job | {"queue": "held"}}
        site.apply("waiters", locks={"ledger": 1}, queues={"held": {}}, jobs=jobs)
        site.client.hold_queue("held")
        site.client.submit("holder")
    return _waiters(site, numbers)


def _signal_waiters(site, numbers):
    site.apply("waiters", jobs={"waiter": calling("nothing", wait_for=[{"signal": "never"}])})
    return _waiters(site, numbers)


def _waiters(site, numbers):
    site.client.submit_many("waiter", [{}] * len(numbers))
    return site.client.count(job="waiter", status="waiting")


def waiting(rig, add, database):
    """`add` makes one waiting thing for each number, and says how many there now are."""
    figures, there, full = {}, 0, rig.size(100_000)
    with rig.site(database) as site:
        for column, size in (("empty", 0), ("tenth", full // 10), ("full", full)):
            for first in range(there, size, _AT_ONCE):
                there = add(site, range(first, min(first + _AT_ONCE, size)))
            if there != size:
                raise BenchError(f"{there:,} are waiting, not {size:,}")
            with site.workers() as (node,):
                pace = site.pace(rig.size(6000), rig.size(40))
                use = percent_of_a_core(node.pid, rig.seconds(5 if size else 1))
                idle = {"Idle, % of a core": use, "PSS, MB": megabytes(node.pid)}
            figures[column] = {"Waiting": size, **pace, **idle}
    return figures


def applying(rig):
    full = rig.size(10_000)
    _apply(rig, 10)  # so that neither size pays for imports
    return {"tenth": _apply(rig, full // 10), "full": _apply(rig, full)}


def _apply(rig, count):
    def job(n):
        return {
            "description": f"Loads feed {n}",
            "params": {"region": {"type": "string", "default": "emea"}},
            "run": f'./load.sh {n} "$region"',
            "retries": 2,
            "schedule": f"{n % 60} {n % 24} * * mon-fri",
        }

    with rig.site(applied=False) as site:
        path = site.write("feeds", jobs={f"feed-{n}": job(n) for n in range(count)})
        first = timed(site.client.apply, path)
        with closing(sqlite3.connect(site.url)) as witness:
            before = witness.execute("PRAGMA data_version").fetchone()
            again = timed(site.client.apply, path)
            wrote = witness.execute("PRAGMA data_version").fetchone() != before
    return {"Jobs": count, "Apply, s": first, "Again, s": again, "Writes again": int(wrote)}


def under_load(rig):
    """Submissions keep a backlog standing. The figures are peaks since the load began."""
    figures, full, batch = {}, rig.seconds(10, least=1), rig.size(2000)
    with rig.site() as site, site.workers() as (node,):
        site.fill(batch)
        seconds_to_reach(batch, site.succeeded)
        began, log, memory = time.monotonic(), 0, 0
        for column, seconds in (("tenth", full / 10), ("full", full)):
            while True:
                if site.value("SELECT count(*) FROM live") < 2 * batch:
                    site.fill(batch)
                time.sleep(0.05)
                log = max(log, os.path.getsize(f"{site.url}-wal") / 2**20)
                memory = max(memory, megabytes(node.pid))
                if time.monotonic() - began >= seconds:
                    break
            ended = site.client.count(status="succeeded") - batch
            peaks = {"Write-ahead log, MB": log, "PSS, MB": memory}
            figures[column] = {"Seconds": seconds, "Runs": ended, **peaks}
    return figures


_WAITERS = {"schedules": _schedules, "locks": _lock_waiters, "signals": _signal_waiters}
WAITING = {
    f"rota-{kind}{suffix}": partial(waiting, add=add, database=database)
    for suffix, database in (("", "sqlite"), ("-postgres", "postgres"))
    for kind, add in _WAITERS.items()
}
