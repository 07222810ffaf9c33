"""Listeners in programs and in definitions, and a node that stalls."""

import json
import subprocess
import threading

import pytest

import rota
from rota.engine.engine import Engine

from support.real import alive, until

TASKS = """
    import time

    def note(event):
        with open("trace", "a") as file:
            print(event.type, event.job, file=file)

    def raises(event):
        raise RuntimeError("no")

    def hangs(event):
        time.sleep(600)
"""


def test_named_listeners_hear_in_order_and_bad_ones_harm_nothing(live):
    live.define(
        """
        jobs:
          a:
            run: "true"
            listeners:
              - {call: "tasks:hangs", on: run.created, timeout: 2s}
              - {call: "tasks:raises", on: run.finished}
              - {call: "tasks:note", on: ["run.*ed"]}
          b:
            run: "true"
            schedule: {trigger: go, listeners: {call: "tasks:note", on: [run.finished, "*.paused"]}}
        """,
        TASKS,
    )
    live.node(slots=1)
    live.node(slots=1)
    assert live.run("a").status == "succeeded"
    live.client.wait(live.client.signal("go").runs[0], 30)
    live.client.pause("b")
    until(lambda: len(live.trace()) == 5)
    assert live.trace() == [
        *("run.created a", "run.started a", "run.finished a"),
        *("run.finished b", "schedule.paused b"),
    ]
    until(lambda: len(list(live.client.events(types="listener.failed"))) == 2)


def test_a_program_listens_until_it_removes_its_listener(live):
    live.define("jobs: {a: {run: 'true'}}")
    heard, later, stuck = [], [], threading.Event()
    live.client.listen(lambda event: stuck.wait())
    live.client.listen(lambda event: 1 / 0)
    with live.client.listen(heard.append, "run.finished", job="a"):
        first = live.run("a")
        until(lambda: heard)
    live.client.listen(later.append, ["run.finished"])
    second = live.run("a")
    until(lambda: later)
    stuck.set()
    assert [event.run for event in heard + later] == [first.id, second.id]


def test_events_are_followed_from_the_command_line(real):
    real.define("jobs: {a: {run: 'true'}}")
    real.node()
    follower = real.spawn(
        "events", "-f", "--json", "--type", "run.finished", stdout=subprocess.PIPE
    )
    run = real.run("a")
    assert json.loads(follower.stdout.readline())["run"] == run.id


def test_a_node_whose_loop_stalls_is_unhealthy_and_gives_up(real, monkeypatch):
    monkeypatch.setattr("rota.node._LEAST_STALL", 0)
    real.define("jobs: {a: {run: echo $$ > trace; sleep 60}}")
    node, stuck = rota.Node(real.url, lease="1s").start(), threading.Event()
    real.client.submit("a")
    (pid,) = until(real.trace)
    until(lambda: node.healthy)
    monkeypatch.setattr(Engine, "step", lambda self, called: stuck.wait() and 0)
    with pytest.raises(rota.RotaError, match="stood still"):
        node.join(60)
    assert not node.healthy
    until(lambda: not alive(pid))
    stuck.set()
