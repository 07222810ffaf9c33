"""An exception in any duty of the engine stops only the item that it belongs to.

Each case adds a job named `bad` to the simulation's load, and makes one function raise for it,
after that function has done its work. The checker then judges the rest of the load as usual.
"""

import pkgutil

import pytest

from rota.client import Client
from rota.engine.change import Change
from rota.operations.session import Session

from faults import checker
from faults.seeds import sqlite_worlds
from faults.simulated_runner import SimulatedRunner

PLAIN = "call: 'bodies:quick'"
CHAIN = "steps: [{name: only, call: 'bodies:quick'}]"
EXTERNAL = "external: {adapter: 'remote:WithFind', poll_every: 1s}"
HEARD = f"{PLAIN}, listeners: ['bodies:hear_transfers']"
DUE = f"{PLAIN}, deadline: {{by: '23:00'}}"
AWAITS = f"{PLAIN}, wait_for: {{signal: '%s', timeout: %s}}"

# For each duty: the function that raises, the job that leads to it, and the event that says so.
DUTIES = {
    "firing": ("schedules.fire.record_firing", PLAIN, "schedule.broken"),
    "trigger": ("schedules.triggers.hear", PLAIN, "schedule.broken"),
    "timer": ("runs.timers.admit", AWAITS % ("never", "1s"), "run.set_aside"),
    "signal": ("schedules.send_signal._meet", AWAITS % ("tally:succeeded", "20s"), "run.set_aside"),
    "file": (
        "gates.file_watch._pass_on",
        f"{PLAIN}, wait_for: {{file: bad.yaml, stable: 0s}}",
        "run.set_aside",
    ),
    "lock": ("locks.line.admit", f"{PLAIN}, locks: {{pool: 3}}", "run.set_aside"),
    "last look": ("dispatch.claim.still_ready", PLAIN, "run.set_aside"),
    "start": ("dispatch.attempts.Attempts.of", PLAIN, "run.set_aside"),
    "outcome": ("runs.finish.take_outcome", PLAIN, "run.set_aside"),
    "request": ("dispatch.context_calls.answer", "call: 'bodies:tally'", "run.set_aside"),
    "waiter": ("dispatch.context_waits._resume", "call: 'bodies:waits'", "run.set_aside"),
    "rescue": ("runs.finish.lose", "call: 'bodies:slow'", "run.set_aside"),
    "ending": ("schedules.send_signal.announce_endings", PLAIN, "run.set_aside"),
    "chain's start": ("chains.advance.begin", CHAIN, "run.set_aside"),
    "chain's step": ("chains.calls.take_ends", CHAIN, "run.set_aside"),
    "external start": ("external.advance.begin", EXTERNAL, "run.set_aside"),
    "adapter's call": ("external.adapter_calls.AdapterCalls.call", EXTERNAL, "run.set_aside"),
    "adapter's answer": ("external.adapter_calls.AdapterCalls.take", EXTERNAL, "run.set_aside"),
    "listener's entry": ("outbox.listeners.new_entry", HEARD, "listener.failed"),
    "listener's call": ("outbox.listeners.ListenerCalls.call", HEARD, "listener.failed"),
    "listener's return": ("outbox.listeners.ListenerCalls.take", HEARD, "listener.failed"),
    "new deadline": ("deadlines.opening._adopt", DUE, "deadline.set_aside"),
    "forecast": ("deadlines.monitor._look_at", DUE, "deadline.set_aside"),
    "met deadline": ("deadlines.monitor.close", DUE, "deadline.set_aside"),
    "restraints": ("definitions.unreadable.report_unreadable", PLAIN, "node.error"),
    "retention": ("maintenance.retention.prune_runs", PLAIN, "node.error"),
}
VICTIM = """
jobs: {bad: {%s}}
schedules:
  bad: {job: bad, when: every 4s, overlap: allow}
  bad-follower: {job: bad, trigger: "tally:succeeded", overlap: allow}
"""
SEEDS = range(2000, 2020)


def is_bad(value):
    if isinstance(value, list):
        return any(map(is_bad, value))
    job = getattr(value, "job", None) or ""
    return job.partition("/")[0] == "bad" or '"job":"bad"' in str(getattr(value, "data", ""))


def break_function(patch, name, always):
    path = f"rota.engine.{name}"
    real, raised = pkgutil.resolve_name(path), []

    def broken(*args, **kwargs):
        result = real(*args, **kwargs)
        (change,) = (each for each in args if isinstance(each, Change))
        if change.node and (always or is_bad(list(args))):
            raised.append(name)
            raise ZeroDivisionError("injected")
        return result

    patch.setattr(path, broken)
    return raised


def add_waiting_body(patch):
    usual = SimulatedRunner._body

    def body(self, attempt):
        if attempt.body.call != "bodies:waits":
            return (yield from usual(self, attempt))
        yield "wait", [None, [], None]
        return 0

    patch.setattr(SimulatedRunner, "_body", body)


def leave_out_the_victim(seen):
    bad = {run.id for run in seen.runs.values() if is_bad(run)}
    seen.runs = {run.id: run for run in seen.runs.values() if run.id not in bad}
    for run in bad:
        seen.bodies.pop(run, None)
    seen.events = [event for event in seen.events if not is_bad(event)]
    for events in seen._events.values():
        events[:] = [event for event in events if not is_bad(event)]
    seen.followed = [event for event in seen.followed if not is_bad(event)]
    seen.works = [work for work in seen.works if work.run not in bad]
    seen.hearings = [each for each in seen.hearings if not is_bad(each.event)]


@pytest.fixture(scope="module")
def world_of():
    with sqlite_worlds() as make:
        yield make


@pytest.mark.parametrize("duty", DUTIES)
def test_an_exception_in_any_duty_stops_only_its_item(world_of, tmp_path, monkeypatch, duty):
    function, job, event = DUTIES[duty]
    raised = break_function(monkeypatch, function, always=event == "node.error")
    add_waiting_body(monkeypatch)
    for module in ("bodies", "remote"):
        (tmp_path / f"{module}.py").symlink_to(checker.__file__.replace("checker", module))
    (tmp_path / "bad.yaml").write_text(VICTIM % job, encoding="utf-8")
    monkeypatch.setattr(checker, "violations", lambda *_: [])
    for seed in SEEDS:  # not every seed loses a node, or makes a run wait for a lock
        world = world_of(seed)
        Client(Session(world.database, "ann")).apply(tmp_path / "bad.yaml")
        assert world.play() == []
        told = [each for each in world.seen.events if "injected" in (each.note or "")]
        if told:
            break
    assert raised
    assert event in {each.type for each in told}
    assert [run.id for run in world.seen.runs.values() if not run.ended] == []
    leave_out_the_victim(world.seen)
    found = [text for check in checker.SIMULATED_CHECKS for text in check(world.seen)]
    assert found == [], f"seed {seed}"
