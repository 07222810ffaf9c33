"""Procrastinate on psycopg, with coroutines for bodies."""

import logging

import psycopg
from procrastinate import App, PsycopgConnector

from bench import peers, tasks
from bench.measuring import Contender, await_start


async def nothing():
    pass


async def ping():
    tasks.ping()


def application(url):
    app = App(connector=PsycopgConnector(conninfo=url, max_size=12))
    for body in (nothing, ping):
        app.task(name=body.__name__)(body)
    return app


class Procrastinate(Contender):
    module = "bench.peers.procrastinate"

    def __init__(self, url, folder):
        super().__init__(url, folder)
        self.app, self.reader = application(url).open(), psycopg.connect(url, autocommit=True)
        self.app.schema_manager.apply_schema()

    def fill(self, count):
        self.app.tasks["nothing"].batch_defer(*[{}] * count)

    def ping(self):
        self.app.tasks["ping"].defer()

    def succeeded(self):
        sql = "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'"
        return self.reader.execute(sql).fetchone()[0]


def work(url):
    app = application(url)
    await_start()
    app.run_worker(concurrency=10)


if __name__ == "__main__":
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    peers.main(Procrastinate, work)
