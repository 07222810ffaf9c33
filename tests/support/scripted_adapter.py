"""Plays the worker for external runs, with the real calls to an adapter that follows a script."""

import json
import sys
from contextlib import contextmanager

from rota.definitions.checks import adapters
from rota.runners import adapter_call

ADAPTERS = """
import datetime, rota

calls, script = [], {}

def act(name, run):
    calls.append(name)
    todo = script.get(name) or [None]
    result = todo.pop(0) if len(todo) > 1 else todo[0]
    if isinstance(result, Exception):
        raise result
    return result(run) if callable(result) else result

def adapter(*names):
    methods = {name: lambda self, run, name=name: act(name, run) for name in ("start", *names)}
    return type("Scripted", (rota.Adapter,), methods)

Bare, Plain = adapter(), adapter("poll")
Full = adapter(*rota.adapters.base.METHODS)
"""


class Outside:
    def __init__(self, site, module):
        self.site, self.calls, self.script = site, module.calls, module.script
        self.keys, self.dies_in = [], None

    def start(self, adapter, keys="", job="", **script):
        self.script |= {"start": ["H-1"], **script}
        self.site.define(f"""
            jobs:
              page: {{params: {{error: string, phase: string}}, run: x}}
              x: {{external: {{adapter: "scripted:{adapter}", poll_every: 1m, {keys}}}, {job}}}
              c: {{steps: [{{name: ok, ask: Go?}}, {{name: work, job: x}}]}}
        """)
        self.run = self.site.start("x")
        return self.pass_time(0)

    def after_the_looks(self):
        """A start that failed is looked for several times, seconds apart."""
        return [self.pass_time(4) for _ in range(4)][-1]

    def pass_time(self, seconds):
        self.site.jump(seconds)
        while calls := [each for each in self.site.runner.attempts if each.is_of_outbox]:
            asked = json.loads(calls[0].params)
            self.keys += [calls[0].key] * (asked["method"] == "start")
            answer = json.loads(json.dumps(adapter_call.call(**asked)))
            if asked["method"] == self.dies_in:
                self.dies_in = None
                self.site.engines.pop().leave()
            else:
                self.site.runner.end(calls[0].run, outputs=answer)
            self.site.settle()
        return self.site.get(self.run)


@contextmanager
def scripted(site, monkeypatch):
    (site.folder / "scripted.py").write_text(ADAPTERS)
    monkeypatch.syspath_prepend(site.folder)
    # They are called in this process, so no other need be started to check them at each apply.
    monkeypatch.setattr(
        adapters, "_elsewhere", lambda _, asked: [adapters.faults(*each) for each in asked]
    )
    for name in ("RUN_ID", "DATE", "KEY", "ATTEMPT", "CALLBACK_TOKEN"):
        monkeypatch.setenv(f"ROTA_{name}", "")
    yield Outside(site, __import__("scripted"))
    del sys.modules["scripted"]
    adapter_call.find_adapter.cache_clear()
