"""DBOS on SQLite or PostgreSQL. A job is a queued workflow."""

import os
import signal
import sqlite3
import statistics
from contextlib import closing

import sqlalchemy
from dbos import DBOS, DBOSClient

from bench import peers
from bench.measuring import Contender, await_start, timed

VERSION = "1"


@DBOS.workflow(name="nothing")
def nothing():
    pass


@DBOS.workflow()
def queued_steps(count):
    for _ in range(count):
        step = DBOS.enqueue_workflow("steps", nothing)
        DBOS.wake_queue("steps")  # spares it the wait for the next poll
        step.get_result(polling_interval_sec=0.005)


def launch(url, queue):
    settings = {
        "name": "bench",
        "system_database_url": url if "://" in url else f"sqlite:///{url}",
        "application_version": VERSION,
        "executor_id": str(os.getpid()),
        "log_level": "ERROR",
        "enable_otlp": False,
    }
    DBOS(config=settings)
    DBOS.listen_queues([queue])
    DBOS.launch()
    return settings["system_database_url"]


class Dbos(Contender):
    module = "bench.peers.dbos"

    def __init__(self, url, folder):
        super().__init__(url, folder)
        on_sqlite = "://" not in url
        if on_sqlite:  # a write-ahead log, as Rota has; the mode stays with the file
            with closing(sqlite3.connect(url)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
        address = launch(url, "steps")
        limit = 100 if on_sqlite else None
        DBOS.register_queue("jobs", worker_concurrency=limit, polling_interval_sec=0.01)
        self.client = DBOSClient(system_database_url=address)
        self.engine = sqlalchemy.create_engine(address.replace("sql://", "sql+psycopg://"))
        self.table = "workflow_status" if on_sqlite else "dbos.workflow_status"

    def fill(self, count):
        job = {"workflow_name": "nothing", "queue_name": "jobs", "app_version": VERSION}
        with self.engine.begin() as transaction:
            for _ in range(count):
                self.client.enqueue_in_transaction(transaction, dict(job))

    def succeeded(self):
        sql = f"SELECT count(*) FROM {self.table} WHERE status = 'SUCCESS'"
        with self.engine.connect() as connection:
            return connection.exec_driver_sql(sql).scalar()


def chain(_, steps, rounds):
    DBOS.register_queue("steps")
    queued_steps(1)
    seconds = statistics.median(timed(queued_steps, steps) for _ in range(rounds))
    return {"Steps": steps, "A step, ms": 1000 * seconds / steps}


def work(url):
    await_start()
    launch(url, "jobs")
    signal.pause()


if __name__ == "__main__":
    try:
        peers.main(Dbos, work, chain=chain)
    finally:
        DBOS.destroy()
