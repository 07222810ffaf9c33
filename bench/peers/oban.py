"""Oban's open-source edition for Python, on uvloop."""

import asyncio

import psycopg
import uvloop
from oban import Oban, schema, worker

from bench import peers, tasks
from bench.measuring import Contender, await_start

runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)


@worker()
class Nothing:
    async def process(self, job):
        pass


@worker()
class Ping:
    async def process(self, job):
        tasks.ping()


class ObanQueue(Contender):
    module = "bench.peers.oban"

    def __init__(self, url, folder):
        super().__init__(url, folder)
        pool = runner.run(Oban.create_pool(dsn=url))
        runner.run(schema.install(pool))
        self.oban, self.reader = Oban(pool=pool), psycopg.connect(url, autocommit=True)

    def fill(self, count):
        runner.run(self.oban.enqueue_many([Nothing.new({}) for _ in range(count)]))

    def ping(self):
        runner.run(self.oban.enqueue(Ping.new({})))

    def succeeded(self):
        sql = "SELECT count(*) FROM oban_jobs WHERE state = 'completed'"
        return self.reader.execute(sql).fetchone()[0]


async def work(url):
    pool = await Oban.create_pool(dsn=url)
    await_start()
    async with Oban(pool=pool, queues={"default": 500}):
        await asyncio.Future()


if __name__ == "__main__":
    with runner:
        peers.main(ObanQueue, lambda url: runner.run(work(url)))
