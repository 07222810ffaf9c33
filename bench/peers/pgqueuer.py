"""PgQueuer on asyncpg and uvloop, with its default, logged tables."""

import json
import logging
from types import SimpleNamespace

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

from bench import peers, tasks
from bench.measuring import Contender, await_start, drain

complete = uvloop.new_event_loop().run_until_complete


class PgQueuer(Contender):
    module = "bench.peers.pgqueuer"

    def __init__(self, url, folder):
        super().__init__(url, folder)
        self.connection = complete(asyncpg.connect(url))
        self.queries = Queries(AsyncpgDriver(self.connection))
        complete(self.queries.install())

    def fill(self, count):
        complete(self.queries.enqueue(["nothing"] * count, [None] * count, [0] * count))

    def ping(self):
        complete(self.queries.enqueue("ping", None))

    def succeeded(self):
        sql = "SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'"
        return complete(self.connection.fetchval(sql))


def invoices(contender, count, workers):
    def fill(count):
        payloads = [json.dumps(each).encode() for each in tasks.invoices(count)]
        complete(contender.queries.enqueue(["invoice"] * count, payloads, [0] * count))

    contender.fill = fill
    return drain(contender, count, workers)


async def invoice(job):
    """PgQueuer has no place for a log or a result. The lines go to a file of the worker's."""
    tasks.invoice(SimpleNamespace(log=logging.root), **json.loads(job.payload))


async def nothing(job):
    pass


async def ping(job):
    tasks.ping()


async def work(url):
    manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(url))))
    line = "%(asctime)s %(levelname)s %(message)s"
    logging.basicConfig(filename="worker.log", level="INFO", format=line)
    for body in (nothing, ping, invoice):
        manager.entrypoint(body.__name__)(body)
    await_start()
    await manager.run(batch_size=100)


if __name__ == "__main__":
    peers.main(PgQueuer, lambda url: complete(work(url)), invoices=invoices)
