"""Seeds of the simulation, and proof that its checker notices when a safeguard is taken away."""

import math
from collections import Counter

import pytest

from rota.engine import engine
from rota.engine.dates import follow, orders
from rota.engine.dates.book import DateBook
from rota.engine.definitions import reschedule
from rota.engine.definitions.catalog import Catalog
from rota.engine.dispatch import reports
from rota.engine.external import advance
from rota.engine.external.work import ExternalWork
from rota.engine.gates.backfill import BackfillGate
from rota.engine.locks.book import LockBook
from rota.engine.maintenance.rescuer import Rescuer
from rota.engine.outbox.listeners import ListenerCalls
from rota.engine.runs import strays
from rota.engine.schedules import fire
from rota.store import outbox, schedules

from faults import checker
from faults.seeds import prepare, sqlite_worlds
from faults.simulated_runner import SimulatedRunner
from faults.simulation import FAULTS, World


@pytest.fixture(scope="module")
def world_of():
    with sqlite_worlds() as make:
        yield make


def test_every_guarantee_holds_on_sqlite(world_of):
    faults, events, reasons, endings = Counter(), set(), set(), set()
    for seed in range(60):
        world = world_of(seed)
        assert world.play() == [], f"seed {seed}"
        faults += world.faults
        events |= {event.type for event in world.seen.events}
        reasons |= {(event.type, event.data.get("reason")) for event in world.seen.events}
        endings |= {work.state for work in world.seen.works}
        endings |= {hearing.ending for hearing in world.seen.hearings}
    assert faults.keys() == {f"{kind} {where}" for where in FAULTS for kind in FAULTS[where]}
    assert events >= {"node.lost", "run.reported_late", "run.handler", "run.rerun", "run.retrying"}
    assert events >= {"job.changed", "schedule.changed", "blackout.changed", "blackout.retired"}
    assert events >= {f"date.{verb}" for verb in ("start", "skip", "hold", "bypass", "backfill")}
    assert reasons >= {("run.waiting", "after"), ("run.waiting", "backfill")}
    assert reasons >= {("run.finished", "operator"), ("run.finished", "unmet")}
    assert reasons >= {("run.waiting", "blackout"), ("run.finished", "blackout")}
    assert endings == {"succeeded", "failed", "aborted", "returned", "raised", "hung", "cut short"}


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
    patch.setattr(reports, "is_current", lambda run, attempt: not run.ended)


def with_the_schedule_advanced_in_a_later_transaction(patch):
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
    others = Rescuer._others

    def with_half_their_leases(*args):
        return [(node._replace(lease=node.lease / 2), silence) for node, silence in others(*args)]

    patch.setattr(Rescuer, "_others", with_half_their_leases)


def without_counting_locks(patch):
    patch.setattr(LockBook, "used", lambda self, lock: 0)


def without_queue_limits(patch):
    patch.setattr("rota.engine.dispatch.claim.room_in", lambda *_: math.inf)


def with_firings_beside_an_unknown_run(patch):
    patch.setattr(strays, "record", lambda change, ended: None)


def with_a_bug_in_the_look_for_blackouts(patch):
    patch.setattr(
        "rota.engine.dispatch.claim.still_ready", lambda change, run: 1 / (run.job != "wire")
    )


def with_a_second_start_in_place_of_find(patch):
    plan = ExternalWork.plan

    def never_find(self, method, *delay):
        plan(self, "start" if method == "find" else method, *delay)

    patch.setattr(ExternalWork, "plan", never_find)


def with_a_start_in_doubt_taken_for_a_failure(patch):
    fail = advance.fail

    def fail_with_no_doubt(work, phase, why, in_doubt):
        fail(work, phase, why, in_doubt=in_doubt and phase != "start_error")

    patch.setattr(advance, "fail", fail_with_no_doubt)


def with_a_lost_call_of_a_listener_taken_as_made(patch):
    take = ListenerCalls.take

    def take_as_made(self, change, entry, outcome, log):
        ending = "exited" if outcome.ending == "lost" else outcome.ending
        take(self, change, entry, outcome._replace(ending=ending), log)

    patch.setattr(ListenerCalls, "take", take_as_made)


def with_a_listener_called_on_two_nodes_at_once(patch):
    patch.setattr(outbox, "busy_channels", lambda tx, kind: [])
    all_due = "UPDATE outbox SET due = ? WHERE kind = 'listener' AND due IS NULL AND node IS NULL"
    patch.setattr(outbox, "open_line", lambda tx, *_: tx.execute(all_due, tx.now))


def without_a_last_look_for_a_blackout(patch):
    patch.setattr("rota.engine.dispatch.claim.still_ready", lambda change, run: True)


def with_deferred_firings_merged_uncounted(patch):
    record = fire.record_firing

    def record_as_one(*args, **keys):
        run = record(*args, **keys)
        if not run.ended:
            run.count = 1
        return run

    patch.setattr(fire, "record_firing", record_as_one)


def without_catching_up_before_an_edit(patch):
    patch.setattr(fire, "catch_up", lambda change, row: None)


def with_an_edited_rule_that_has_a_past(patch):
    next_place = reschedule.next_place

    def earlier_place(was, schedule, *more):
        place = next_place(was, schedule, *more)
        is_edited = schedule.job == "revised"
        return place._replace(fired_until=place.fired_until - 2) if is_edited else place

    patch.setattr(reschedule, "next_place", earlier_place)


def with_runs_that_take_the_latest_version(patch):
    patch.setattr(Catalog, "job_of", lambda self, run: self.job(run.job))


def with_results_that_ignore_a_rerun(patch):
    patch.setattr(DateBook, "unfinished", lambda self, job, day: None)


def with_a_follower_that_is_never_made(patch):
    consider = follow.consider
    patch.setattr(
        follow, "consider", lambda c, job, *a, **k: job == "sign" or consider(c, job, *a, **k)
    )


def with_orders_that_miss_new_runs(patch):
    patch.setattr(
        orders, "meet_new_run", lambda change, run: change.dates.note_new_run(run) and False
    )


def with_a_backfill_all_at_once(patch):
    patch.setattr(BackfillGate, "check", lambda self, site, run: None)


# Seeds that have shown the rarer bugs. If one no longer does, the search goes on through the rest.
FIRST_SEEDS = {
    with_attempts_that_outlive_their_lease: 93,
    with_a_hand_back_told_twice: 15,
    without_a_last_look_for_a_blackout: 13,
    with_firings_beside_an_unknown_run: 9,
    without_queue_limits: 6,
}


@pytest.mark.parametrize(
    ("spoil", "guarantee", "faults"),
    [
        (without_the_fence, "fence", ["stall"]),
        (with_the_schedule_advanced_in_a_later_transaction, "firings", ["crash"]),
        (without_a_look_after_a_lost_reply, "finished", ["lost reply"]),
        (with_a_hand_back_told_twice, "once", ["lost reply"]),
        (with_attempts_that_outlive_their_lease, "fence", ["lost reply and cut off"]),
        (with_half_a_lease, "lease", ["stall"]),
        (without_counting_locks, "locks", []),
        (without_queue_limits, "limits", []),
        (with_firings_beside_an_unknown_run, "overlap", ["stall"]),
        (with_a_bug_in_the_look_for_blackouts, "exceptions", []),
        (with_a_second_start_in_place_of_find, "keys", []),
        (with_a_start_in_doubt_taken_for_a_failure, "repeats", []),
        (with_a_start_in_doubt_taken_for_a_failure, "outcomes", []),
        (with_a_lost_call_of_a_listener_taken_as_made, "hearing", ["crash"]),
        (with_a_listener_called_on_two_nodes_at_once, "hearing_order", []),
        (without_a_last_look_for_a_blackout, "blackouts", []),
        (with_deferred_firings_merged_uncounted, "deferrals", []),
        (without_catching_up_before_an_edit, "edits", ["stall"]),
        (with_an_edited_rule_that_has_a_past, "edits", []),
        (with_runs_that_take_the_latest_version, "versions", []),
        (with_results_that_ignore_a_rerun, "needs", []),
        (with_a_follower_that_is_never_made, "dates", []),
        (with_orders_that_miss_new_runs, "orders", []),
        (with_a_backfill_all_at_once, "backfills", []),
    ],
)
def test_the_checker_fails_when_a_safeguard_is_removed(
    world_of, monkeypatch, spoil, guarantee, faults
):
    spoil(monkeypatch)
    worlds = worlds_with(world_of, faults, FIRST_SEEDS.get(spoil, 0))
    found = (text for world in worlds for text in world.play())
    assert any(text.startswith(f"{guarantee}: ") for text in found)


def worlds_with(world_of, faults, first=0):
    """Only the kinds of fault that bring a bug out, so that a few seeds are enough."""
    for world in map(world_of, [*range(first, 300), *range(first)]):
        world.kinds, world.rate = faults, 0.3
        yield world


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
    sound = (world.seen for world in worlds_with(world_of, ["crash"]) if not world.play())
    seen = next(
        seen
        for seen in sound
        if seen.named("join") and any(run.status == "unknown" for run in seen.named("part", "wire"))
    )
    tamper(seen)
    assert list(getattr(checker, guarantee)(seen))
