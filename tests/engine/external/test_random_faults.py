"""Operators, lost nodes and failing calls, in any order, against a model of the external system."""

import json
import os
import random
import sys
from collections import Counter
from contextlib import suppress

import pytest

import rota
from rota.model.attempts import Outcome
from rota.runners import adapter_call

from support.virtual import VirtualSite

SEEDS = int(os.environ.get("ROTA_TEST_SEEDS", "25"))
ADAPTERS = """
import rota

def adapter(*names):
    methods = {n: lambda self, run, n=n: world.act(n, run) for n in ("start", *names)}
    return type("Played", (rota.Adapter,), methods)

Bare, Plain, Finding = adapter(), adapter("poll", "abort"), adapter("poll", "find")
Full = adapter(*rota.adapters.base.METHODS)
"""
KEYS = ("retry_start: true", "on_error: page", "auto_finish: true", "go_back_on_error: true")
JOB_KEYS = ("timeout: 100s", "retries: 2", "locks: [ledger]", "deadline: '08:03'", "queue: few")


class Monkey:
    def __init__(self, site, seed):
        self.site, self.chance, self.calm = site, random.Random(seed), False
        self.work, self.starts, self.story = {}, Counter(), []  # the outside's, by key
        self.keys = {}  # by run
        self.finished = set()  # runs that a person has finished, perhaps while they were starting
        self.vouched = set()  # keys of work that a person has taken charge of
        self.adapter = self.chance.choice(["Bare", "Plain", "Finding", "Full", "Full", "Full"])
        keys, job = (
            ", ".join(each for each in pool if self.chance.random() < 0.4)
            for pool in (KEYS, JOB_KEYS)
        )
        self.story.append(f"{self.adapter} {keys} {job}")
        site.define(f"""
            locks: {{ledger: 1}}
            queues: {{few: {{limit: 1}}, night: {{}}}}
            jobs:
              page: {{run: x}}
              x:
                {{external: {{adapter: "played:{self.adapter}", max_poll_errors: 2, {keys}}},
                 {job}}}
              c: {{steps: [{{name: work, job: x}}]}}
        """)
        site.start(self.chance.choice("xxc"))

    def act(self, method, run):
        self.keys[run.id] = run.key
        luck = 1 if self.calm else self.chance.random()
        if luck < 0.2:
            raise rota.NotStartedError("down") if method == "start" else OSError("down")
        result = getattr(self, f"_{method}", lambda run: None)(run)
        if luck < 0.35:
            raise OSError("cut") if method != "start" or self.finds else TimeoutError()
        return result

    @property
    def finds(self):
        return self.adapter in ("Finding", "Full")

    def _after_create(self, run):
        run.queue = self.chance.choice([run.queue, "night"])

    def _start(self, run):
        going = {key for key, state in self.work.items() if state != "over"} - self.vouched
        going -= {self.keys.get(each) for each in self.finished}
        self.starts[run.key] += 1 + len(going - {run.key})
        self.work[run.key] = "over" if "auto_finish" in self.story[0] else "going"
        self.vouched.discard(run.key)
        return run.key

    def _find(self, run):
        return run.key if run.key in self.work else None

    def _poll(self, run):
        if self.work[run.handle] == "suspended" or self.chance.random() < 0.6:
            return None
        self.work[run.handle] = "over"
        return rota.Result(ok=self.chance.random() < 0.5)

    def _abort(self, run):
        self.work[run.handle] = "over"

    def _suspend(self, run):
        self.work[run.handle] = self.work[run.handle].replace("going", "suspended")

    def _resume(self, run):
        self.work[run.handle] = self.work[run.handle].replace("suspended", "going")

    def work_one(self):
        runner = self.site.runner
        if not runner.attempts:
            return self.site.jump(self.chance.choice([1, 30, 60]))
        attempt = runner.attempts[0]
        runner.batches.pop(0)
        fate = "exited" if self.calm else self.chance.choice([*["exited"] * 9, *FATES])
        answer = None
        if attempt.is_of_outbox and fate != "unstarted" and (fate == "exited" or self.coin()):
            answer = json.loads(json.dumps(adapter_call.call(**json.loads(attempt.params))))
        told = answer and answer.get("error", answer.get("result"))
        method = json.loads(attempt.params).get("method")
        self.story.append(f"{attempt.run} {attempt.key[:4]} {method} {fate} {told}")
        if fate == "node":
            self.site.engines.pop().leave()
        else:
            runner.reports.append(
                Outcome(*attempt[:2], fate, 0, answer if fate == "exited" else None)
            )
        return self.site.settle()

    def coin(self):
        return self.chance.random() < 0.5

    def meddle(self):
        client, run = self.site.client, self.chance.choice(self.site.runs()[-3:])
        verb = self.chance.choice([*VERBS, "hold", "release", "release"])
        with suppress(rota.StateError):
            VERBS[verb](client, run.id)
            self.story.append(f"{verb} {run.id}")
            if verb == "finish":
                self.finished.add(run.id)
            if verb in ("finish", "set_ok") or (run.ended and not self.finds):
                self.vouched |= set(self.work)
                self.starts = Counter({key: n - 1 for key, n in self.starts.items()})
            if verb == "release" and run.ended:
                self.vouched |= set(self.work)
        self.site.settle()

    def calm_down(self):
        """With nothing failing and nobody holding it, every run ends."""
        self.calm = True
        for _ in range(120):
            if not (left := [run for run in self.site.runs() if not run.ended]):
                return
            for run in left:
                self.site.client.why(run.id)
                with suppress(rota.StateError):
                    if run.status == "held":
                        self.site.client.release(run.id)
                    elif run.reason == "question":
                        self.site.client.answer(run.id, False)
                    elif self.adapter == "Bare" and run.phase == "started":
                        self.site.client.finish(run.id)
                        self.vouched |= set(self.work)
            if any(run.reason == "lock" for run in left):
                for run in (each for each in self.site.runs() if each.ended):
                    with suppress(rota.StateError):
                        self.site.client.release(run.id, reason="seen")
            self.work_one()
        raise AssertionError(f"stuck: {[(run.id, run.status, run.phase) for run in left]}")


FATES = ("node", "timeout", "unstarted", "lost")
VERBS = {
    "cancel": lambda client, run: client.cancel(run),
    "kill": lambda client, run: client.kill(run),
    "hold": lambda client, run: client.hold(run),
    "release": lambda client, run: client.release(run, reason="seen"),
    "finish": lambda client, run: client.finish(run),
    "rerun": lambda client, run: client.rerun(run),
    "rerun failed": lambda client, run: client.rerun(run, failed=True),
    "set_ok": lambda client, run: client.set_ok(run, reason="by hand"),
}


@pytest.fixture
def played(tmp_path, monkeypatch):
    (tmp_path / "played.py").write_text(ADAPTERS)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("RUN_ID", "DATE", "KEY", "ATTEMPT", "CALLBACK_TOKEN"):
        monkeypatch.setenv(f"ROTA_{name}", "")
    yield __import__("played")
    del sys.modules["played"]
    adapter_call.find_adapter.cache_clear()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_starts_twice_and_every_run_ends(played, tmp_path, seed):
    site = VirtualSite(str(tmp_path / "rota.db"), tmp_path)
    played.world = monkey = Monkey(site, seed)
    try:
        for _ in range(40):
            monkey.meddle() if monkey.chance.random() < 0.4 else monkey.work_one()
        monkey.calm_down()
        assert max(monkey.starts.values(), default=0) <= 1
        for run in site.runs():
            site.client.why(run.id)
    finally:
        print(*monkey.story, sep="\n")
        site.database.close()
