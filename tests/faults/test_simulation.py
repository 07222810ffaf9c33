"""Seeds of the simulation, and proof that its checker notices when a safeguard is taken away."""

import math
from collections import Counter

import pytest

from rota.engine import engine, settling
from rota.engine.lock_book import LockBook
from rota.engine.rescue import Rescue
from rota.store import schedules

from faults import checker
from faults.seeds import prepare, sqlite_worlds
from faults.simulated_runner import SimulatedRunner
from faults.simulation import FAULTS, World


@pytest.fixture(scope="module")
def world_of():
    with sqlite_worlds() as make:
        yield make


@pytest.mark.parametrize("first", [0, 100, 200])
def test_every_guarantee_holds_on_sqlite(world_of, first):
    faults, events = Counter(), set()
    for seed in range(first, first + 100):
        world = world_of(seed)
        assert world.play() == [], f"seed {seed}"
        faults += world.faults
        events |= {event.type for event in world.seen.events}
    assert faults.keys() == {f"{kind} {where}" for where in FAULTS for kind in FAULTS[where]}
    assert events >= {"node.lost", "run.reported_late", "run.handler", "run.rerun", "run.retrying"}


@pytest.mark.parametrize("seed", range(1000, 1006))
def test_every_guarantee_holds_on_postgresql(postgres_url, tmp_path, seed):
    prepare(postgres_url, tmp_path)
    assert World(postgres_url, seed).play() == []


def test_a_seed_plays_the_same_every_time(world_of):
    told = []
    for _ in range(2):
        (world := world_of(7)).play()
        told.append(world.seen.events)
    assert told[0] == told[1]


def without_the_fence(patch):
    patch.setattr(settling, "is_current", lambda run, attempt: not run.ended)


def with_the_cursor_advanced_in_a_later_transaction(patch):
    fire_due, owed = engine.fire_due, {}

    def fire_now_and_advance_later(change):
        schedules.update(change.tx, owed.pop(change.node, []))
        with patch.context() as inner:
            inner.setattr(schedules, "update_progress", lambda _, c: owed.update({change.node: c}))
            fire_due(change)

    patch.setattr(engine, "fire_due", fire_now_and_advance_later)


def without_a_look_after_a_lost_reply(patch):
    patch.setattr(engine.Engine, "_reconcile", lambda self, change: None)


def with_a_hand_back_told_twice(patch):
    patch.setattr(engine.Engine, "_let_go_of_unstarted", lambda self: None)


def with_attempts_that_outlive_their_lease(patch):
    patch.setattr(SimulatedRunner, "_lapse", lambda self, until: None)


def with_half_a_lease(patch):
    step = Rescue.step
    patch.setattr(Rescue, "step", lambda self, change, watched: step(self, change, 2 * watched))


def without_counting_locks(patch):
    patch.setattr(LockBook, "used", lambda self, lock: 0)


def without_queue_limits(patch):
    patch.setattr("rota.engine.dispatch.room_in", lambda *_: math.inf)


@pytest.mark.parametrize(
    ("spoil", "guarantee"),
    [
        (without_the_fence, "fence"),
        (with_the_cursor_advanced_in_a_later_transaction, "firings"),
        (without_a_look_after_a_lost_reply, "finished"),
        (with_a_hand_back_told_twice, "once"),
        (with_attempts_that_outlive_their_lease, "fence"),
        (with_half_a_lease, "lease"),
        (without_counting_locks, "locks"),
        (without_queue_limits, "limits"),
    ],
)
def test_the_checker_fails_when_a_safeguard_is_removed(world_of, monkeypatch, spoil, guarantee):
    spoil(monkeypatch)
    found = (text for seed in range(600) for text in world_of(seed).play())
    assert any(text.startswith(f"{guarantee}: ") for text in found)


def lose_a_run(seen):
    del seen.runs[min(seen.acknowledged)]


def miss_an_event(seen):
    del seen.followed[len(seen.followed) // 2]


def join_twice(seen):
    join = seen.named("join")[0]
    seen.children[join.parent].append(join)


def doubt_a_run_with_no_crash(seen):
    seen.events[:] = [event for event in seen.events if event.type != "node.lost"]


@pytest.mark.parametrize(
    ("tamper", "guarantee"),
    [
        (lose_a_run, "durable"),
        (miss_an_event, "stream"),
        (join_twice, "chains"),
        (doubt_a_run_with_no_crash, "doubt"),
    ],
)
def test_the_checker_fails_on_a_history_that_is_wrong(world_of, tamper, guarantee):
    worlds = (world for world in map(world_of, range(100)) if not world.play())
    seen = next(
        world.seen
        for world in worlds
        if any(run.status == "unknown" for run in world.seen.named("part"))
    )
    tamper(seen)
    assert list(getattr(checker, guarantee)(seen))
