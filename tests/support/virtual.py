"""The real engine and store, on a clock and runners that the test holds."""

import textwrap
from datetime import UTC, datetime

from rota.client import Client
from rota.engine.engine import Engine
from rota.engine.settings import Settings
from rota.model.attempts import Outcome
from rota.operations.session import Session
from rota.store.database import Database

START = "2027-01-04 08:00"  # a Monday


def instant(text):
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


class HandRunner:
    """Runs nothing: an attempt ends when the test says so."""

    def __init__(self, slots):
        self.slots, self.batches, self.reports = slots, [], []
        self.begun, self.stops, self.replies, self.until = [], [], [], None

    @property
    def attempts(self):
        return [attempt for batch in self.batches for attempt in batch]

    def free_slots(self):
        return self.slots - len(self.batches)

    def start(self, batches):
        self.batches += [list(batch) for batch in batches]
        self.begun += [attempt for batch in batches for attempt in batch]

    def stop(self, run, attempt, *, force):
        self.stops.append((run, force))

    def reply(self, run, attempt, value):
        self.replies.append(value)

    def renew(self, until):
        self.until = until

    def collect(self):
        reports, self.reports = self.reports, []
        return reports

    def end(self, run, code=0, ending="exited", **more):
        attempt = next(each for each in self.attempts if each.run == run)
        self.batches = [rest for b in self.batches if (rest := [a for a in b if a is not attempt])]
        self.reports.append(Outcome(run, attempt.number, ending, code, **more))


class VirtualSite:
    def __init__(self, url, folder):
        self.folder, self.now, self.elapsed = folder, instant(START), 0.0
        self.database = Database(url, lambda: self.now)
        self.client = Client(Session(self.database, "ann"))
        self.engines = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def define(self, text, name="jobs.yaml"):
        return self.client.apply(self.write(name, text))

    def add_node(self, slots=4, **settings):
        engine = Engine(self.database, Settings(slots, monotonic=lambda: self.elapsed, **settings))
        engine.runner = HandRunner(slots)
        engine.register()
        self.engines.append(engine)
        return engine

    @property
    def runner(self):
        return (self.engines or [self.add_node()])[0].runner

    def settle(self):
        """Step every node until none has anything more to do at this instant."""
        for _ in range(1000):
            if all([engine.step() > 0 for engine in self.engines or [self.add_node()]]):  # noqa: C419
                return
        raise AssertionError("the engine never came to rest")

    def jump(self, seconds):
        self.now += seconds
        self.elapsed += abs(seconds)
        self.settle()

    def jump_to(self, text):
        self.jump(instant(text) - self.now)

    def pass_time(self, seconds, step=1.0):
        for _ in range(round(seconds / step)):
            self.jump(step)

    def start(self, job, params=None, **options):
        run = self.client.submit(job, params, **options)
        self.settle()
        return run.id

    def end(self, run, code=0, ending="exited", **more):
        (runner,) = [e.runner for e in self.engines if any(a.run == run for a in e.runner.attempts)]
        runner.end(run, code, ending, **more)
        self.settle()

    def running(self):
        """The runs whose bodies are under way, by the last part of their job's name."""
        found = [self.get(a.run) for engine in self.engines for a in engine.runner.attempts]
        return {run.job.rpartition("/")[2]: run.id for run in found}

    def drive(self, decide=lambda run: 0):
        """End every attempt as it starts, with the code or the keys that `decide` gives."""
        order = []
        self.settle()
        while attempts := [a for engine in self.engines for a in engine.runner.attempts]:
            order.append(run := self.get(attempts[0].run))
            result = decide(run)
            self.end(run.id, **(result if isinstance(result, dict) else {"code": int(result)}))
        return order

    def get(self, run):
        return self.client.get(run)

    def state(self, run):
        found = self.get(run)
        return f"{found.status}/{found.reason}" if found.reason else found.status

    def runs(self, job=None, **search):
        """Oldest first."""
        return list(self.client.runs(job=job, **search))[::-1]
