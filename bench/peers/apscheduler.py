"""APScheduler 3 with its SQLAlchemy job store on SQLite, and its default pool of threads."""

import sqlite3
import time
from contextlib import closing

from apscheduler.events import EVENT_JOB_EXECUTED
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from bench import peers, tasks
from bench.measuring import Contender, percentiles, schedule_at_once, until


class ApScheduler(Contender):
    module = "bench.peers.apscheduler"


def herd(peer, count):
    with closing(sqlite3.connect(peer.url)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    scheduler, starts = BackgroundScheduler(timezone="UTC"), []
    scheduler.add_jobstore(SQLAlchemyJobStore(f"sqlite:///{peer.url}"))
    scheduler.add_listener(lambda event: starts.append(event.retval["at"]), EVENT_JOB_EXECUTED)
    scheduler.start(paused=True)

    def add(count, instant):
        daily = dict(zip(("hour", "minute", "second"), time.gmtime(instant)[3:6], strict=True))
        for _ in range(count):
            # By default it drops a run that is a second late.
            scheduler.add_job(tasks.clock, "cron", misfire_grace_time=None, **daily)

    due = schedule_at_once(add, count)
    scheduler.resume()
    until(lambda: len(starts) == count, "every schedule to fire", pause=0.25)
    scheduler.shutdown()
    return {"Schedules": count, **percentiles(start - due for start in starts)}


if __name__ == "__main__":
    peers.main(ApScheduler, herd=herd)
