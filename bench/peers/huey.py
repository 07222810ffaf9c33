"""Huey on SQLite, syncing each commit and storing each result, with two worker processes."""

from huey import SqliteHuey

from bench import peers, tasks
from bench.measuring import Contender, await_start


class Huey(Contender):
    module = "bench.peers.huey"

    def __init__(self, url, folder):
        super().__init__(url, folder)
        self.huey = SqliteHuey(filename=url, fsync=True, store_none=True, timeout=30)
        self.nothing, self.ping = map(self.huey.task(), (tasks.nothing, tasks.ping))

    def fill(self, count):
        for _ in range(count):
            self.nothing()

    def succeeded(self):
        return self.huey.result_count()


def work(url):
    huey = Huey(url, None).huey
    huey.storage.close()  # its workers are forked, and each needs a connection of its own
    polling = {"initial_delay": 0.01, "max_delay": 0.01}
    consumer = huey.create_consumer(workers=2, worker_type="process", periodic=False, **polling)
    await_start()
    consumer.run()


if __name__ == "__main__":
    peers.main(Huey, work)
