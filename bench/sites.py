"""Rota as a contender. Run as a program, this is its node."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import rota
from bench import BenchError, tasks
from bench.measuring import Contender, await_start, medians, pings, seconds_to_reach
from bench.processes import started
from rota.cli.serve import collect_seldom
from rota.node import Node
from rota.store.database import Database

SLOTS = 16
ROTA = [sys.executable, "-m", "rota"]


def calling(function, **keys):
    return {"call": f"tasks:{function}", "on_crash": "retry", **keys}


JOBS = {
    "nothing": calling("nothing"),
    "nothing-unknown": calling("nothing", on_crash="unknown"),
    "ping": calling("ping"),
    "clock": calling("clock"),
    "true": {"run": ["true"]},
    "invoice": calling(
        "invoice",
        params={"customer": "string", "items": "int", "rate": "float"},
        outputs={"customer": "string", "total": "float"},
    ),
}


def parameters(job, count):
    return tasks.invoices(count) if job == "invoice" else [{}] * count


class Site(Contender):
    module = "bench.sites"

    def __init__(self, url, folder, watching, job):
        """`job` is the one that `fill` submits."""
        super().__init__(url, folder)
        self.watching, self.job, self._counted = watching, job, 0
        self.client, self.database = rota.connect(url), Database(url)
        shutil.copy(tasks.__file__, folder)

    def close(self):
        self.client.close()
        self.database.close()

    def write(self, name, **definitions):
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(definitions, indent=1))
        return path

    def apply(self, name, **definitions):
        return self.client.apply(self.write(name, **definitions))

    def value(self, sql, *args):
        with self.database.read() as tx:
            return tx.value(sql, *args)

    def fill(self, count):
        self.client.submit_many(self.job, parameters(self.job, count))

    def ping(self):
        self.client.submit("ping")

    def succeeded(self):
        """Since `pace` last looked. Unlike `client.count`, it does not slow as history grows."""
        sql = "SELECT count(*) FROM runs WHERE job = ? AND id > ? AND status = 'succeeded'"
        return self.value(sql, self.job, self._counted)

    def run(self, job):
        run = self.client.wait(self.client.submit(job), timeout=300)
        if run.status != "succeeded":
            raise BenchError(f"{job} ended {run.status}: {run.message}")
        return run

    def pace(self, count, samples):
        """Drain and latency on a node that is already running."""

        def drain(count):
            self._counted = self.value("SELECT last_run FROM site")
            self.fill(count)
            return {"Drained a second": count / seconds_to_reach(count, self.succeeded)}

        drain(max(1, count // 20))  # starts the workers
        delay = pings(self, samples)["p50, ms"]
        return medians([drain(count) for _ in range(3)]) | {"Latency p50, ms": delay}

    @contextmanager
    def serving(self):
        """A node as people start it, with the default number of slots."""
        command = [*ROTA, "serve", "--no-web", "--db", self.url]
        with started(command, stderr=subprocess.DEVNULL) as node, self.watching(node.pid):
            yield node


if __name__ == "__main__":
    node = Node(sys.argv[2], slots=int(sys.argv[3]) if sys.argv[3:] else SLOTS)
    signal.signal(signal.SIGTERM, lambda *_: node.drain(kill=True))
    collect_seldom()
    await_start()
    node.start().join()
