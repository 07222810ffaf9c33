"""A seeded site whose runs meet every gate, and an operator who keeps changing what holds them."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime

from rota.engine.files.states import FileState
from rota.errors import RotaError

QUEUES = ("default", "narrow", "remote")
JOBS = [f"j{number}" for number in range(6)]


class RandomSite:
    def __init__(self, site, seed):
        self.site, self.client, self.rng = site, site.client, random.Random(seed)
        self.has_file = False
        site.define(json.dumps(self._definitions()))
        site.add_node(3, queues=QUEUES[:2], file_state=self._file_state)

    def _maybe(self, chance, **keys):
        return keys if self.rng.random() < chance else {}

    def _definitions(self):
        overlap = {"job": JOBS[0], "when": "every 1m", "overlap": "queue"}
        return {
            "locks": {"ledger": 1, "pool": 2},
            "queues": {"narrow": {"limit": 1}},
            "jobs": {name: self._job(depth=0) for name in JOBS},
            "schedules": {"often": overlap},
        }

    def _job(self, depth):
        rng = self.rng
        locks = rng.choice([{"ledger": 1}, {"pool": 1}, {"pool": 2}, {"ledger": 1, "pool": 1}])
        waits = rng.sample(
            [{"signal": "go"}, {"file": "in.csv", "stable": "0s"}], rng.randint(1, 2)
        )
        keys = self._maybe(0.4, locks=locks) | self._maybe(0.25, wait_for=waits)
        match rng.choice(["command", "command", "external", "chain" if depth == 0 else "command"]):
            case "chain":
                calls = [{"name": f"c{n}", **self._job(depth + 1)} for n in range(2)]
                steps = [{"name": "work", "calls": calls}, {"name": "sure", "ask": "Go on?"}]
                return keys | {"steps": rng.sample(steps, 2)}
            case "external":
                keys["external"] = {"adapter": "command", "start": "x"}
            case _:
                keys |= {"run": "x", **self._maybe(0.3, retries=1, retry_delay="30s")}
        return keys | self._maybe(0.4, queue=rng.choices(QUEUES, [1, 4, 1])[0])

    def _file_state(self, path):
        return FileState(1, 1, 60) if self.has_file else None

    def move(self):
        """Do one thing at random, and let the engine come to rest."""
        moves = [self._submit] * 4 + [self._end] * 4 + [self._wait] * 2
        with suppress(RotaError):
            self.rng.choice([*moves, self._signal, self._file, self._blackout, self._queue])()
        self.site.settle()

    def _submit(self):
        later = datetime.fromtimestamp(self.site.now + 50, UTC)
        self.client.submit(self.rng.choice(JOBS), **self._maybe(0.2, at=later))

    def _end(self):
        if not (attempts := self.site.runner.attempts):
            return
        attempt = self.rng.choice(attempts)
        if attempt.is_of_outbox:
            methods = self.rng.choice([["start"], ["start", "abort", "suspend", "resume"]])
            queue = self.site.get(attempt.run).queue
            self.site.end(attempt.run, outputs={"methods": methods, "handle": "T", "queue": queue})
        else:
            ending = [(0, "exited"), (0, "exited"), (1, "exited"), (None, "lost")]
            self.site.end(attempt.run, *self.rng.choice(ending))

    def _wait(self):
        self.site.pass_time(40, step=10)

    def _signal(self):
        self.client.signal("go", self.rng.choice([None, None, "2027-01-04"]))

    def _file(self):
        self.has_file = not self.has_file

    def _blackout(self):
        if self.client.blackouts():
            self.client.remove_blackout("freeze")
        else:
            jobs = self.rng.sample(JOBS, 3)
            self.client.add_blackout(
                "freeze", from_="2027-01-04", to="2027-01-05", jobs=jobs, then="defer"
            )

    def _queue(self):
        if any(each.held_by for each in self.client.queues()):
            self.client.release_queue("narrow")
        else:
            self.client.hold_queue("narrow")
