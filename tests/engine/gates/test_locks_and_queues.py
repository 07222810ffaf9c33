"""Locks and queue limits, across nodes."""

import pytest

import rota

JOBS = """
    locks: {a: 1, b: 1, pool: 3}
    queues: {slow: {limit: 2}}
    jobs:
      a: {locks: [a], run: x}
      b: {locks: [b], run: x}
      both: {locks: [a, b], run: x}
      urgent: {locks: a, priority: 5, run: x}
      one: {locks: [pool], run: x}
      two: {locks: {pool: 2}, run: x}
      later: {locks: [a], wait_for: {signal: go}, run: x}
      flaky: {locks: [a], retries: 1, retry_delay: 1m, run: x}
      slow: {queue: slow, run: x}
      free: {run: x}
      chain: {locks: [a], steps: [{name: mine, job: a}, {name: other, job: b}]}
"""


@pytest.fixture
def site(site):
    site.define(JOBS)
    site.add_node(2)
    site.add_node(2)
    return site


def order(site):
    return [run.job for run in site.drive()]


def test_locks_are_taken_all_or_none_and_in_turn(site):
    for job in ("a", "both", "b", "a", "urgent"):
        site.start(job)
    assert list(site.running()) == ["a"]
    a, b, _ = site.client.locks()
    assert ([each.job for each in a.holders], a.next, b.holders) == (["a"], [5, 2, 4], [])
    assert order(site)[:3] == ["a", "urgent", "both"]
    assert [(each.holders, each.waiting) for each in site.client.locks()] == [([], 0)] * 3


def test_a_large_claim_is_not_starved_by_small_ones(site):
    runs = [site.start(job) for job in ("one", "one", "two", "one")]
    assert [site.state(run) for run in runs[2:]] == ["waiting/lock"] * 2
    site.client.cancel(runs[2])
    site.settle()
    assert site.state(runs[3]) == "running"


def test_a_run_that_waits_for_something_else_keeps_nobody_from_the_lock(site):
    first, _, held, last = (site.start(job) for job in ("a", "later", "a", "a"))
    site.client.hold(held)
    site.end(first)
    assert site.state(last) == "running"


def test_a_lock_is_kept_between_attempts(site):
    first, second = site.start("flaky"), site.start("a")
    site.end(first, 1)
    assert site.state(second) == "waiting/lock"


def test_the_calls_of_a_chain_share_its_locks_and_pass_those_who_wait_for_it(site):
    chain, both = site.start("chain"), site.start("both")
    assert order(site) == ["a", "b", "both"]
    assert {site.state(chain), site.state(both)} == {"succeeded"}


@pytest.mark.parametrize("job", ["a", "chain"])
@pytest.mark.parametrize("how", ["release", "set_ok", "rerun"])
def test_work_in_doubt_keeps_its_locks_until_someone_acts(site, job, how):
    lost, behind = site.start(job), site.start("both")
    site.end(call := site.running()["a"], ending="lost")
    assert site.state(behind) == "waiting/lock"
    assert site.client.locks()[0].holders[0].run == lost
    with pytest.raises(rota.StateError, match="still holds a lock"):
        site.client.remove(lost)
    getattr(site.client, how)(call, "looked into it")
    assert order(site)[-1] == "both"


def test_a_chain_is_not_reopened_without_its_lock(site):
    site.start("chain")
    site.end(call := site.running()["a"], 1)
    other = site.start("a")
    with pytest.raises(rota.StateError, match="without the lock a"):
        site.client.set_ok(call, "fine")
    site.end(other)
    site.client.set_ok(call, "fine")
    assert site.client.locks()[0].holders[0].job == "chain"


def test_a_lock_that_grows_or_shrinks_takes_effect_at_once(site):
    runs = [site.start("two"), site.start("two"), site.start("two")]
    site.define(JOBS.replace("pool: 3", "pool: 4"))
    site.settle()
    assert [site.state(run) for run in runs] == ["running", "running", "waiting/lock"]
    site.define(JOBS.replace("pool: 3", "pool: 1").replace("pool: 2", "pool: 1"))
    assert "which now has 1" in site.get(runs[2]).message


CROSSED = """
    locks: {a: 1, b: 1}
    jobs:
      ab: {locks: [a], steps: [{name: x, run: x}, {name: y, locks: [b], run: x}]}
      ba: {locks: [b], steps: [{name: x, run: x}, {name: y, locks: [a], run: x}]}
"""


def test_chains_that_could_deadlock_are_refused(site):
    with pytest.raises(rota.DefinitionError, match="ab holds a while a call needs b"):
        site.define(CROSSED)


def test_a_deadlock_between_versions_is_broken_with_its_reason(site):
    site.define(CROSSED.replace("y, locks: [a]", "y"))
    first = site.start("ab")
    site.define(CROSSED.replace("y, locks: [b]", "y"))
    second = site.start("ba")
    site.drive()
    site.jump(1)
    site.drive()
    assert site.state(first) == "succeeded"
    assert "deadlock: it needs the lock a" in site.get(second).message


@pytest.mark.parametrize(
    ("keys", "message"),
    [("[leger]", 'no lock named "leger". Did you mean "ledger"'), ("{ledger: 2}", "which has 1")],
)
def test_a_lock_that_cannot_be_had_is_a_load_error(site, keys, message):
    with pytest.raises(rota.DefinitionError, match=message):
        site.define("{locks: {ledger: 1}, jobs: {x: {run: x, locks: " + keys + "}}}")


def test_a_queue_limit_holds_across_nodes_and_hides_nothing_behind_it(site):
    site.client.submit_many("slow", [{}] * 5)
    free = site.start("free")
    assert (site.client.count(job="slow", status="running"), site.state(free)) == (2, "running")
    slow = site.client.queues()[1]
    assert (slow.limit, slow.running, slow.queued, len(slow.nodes)) == (2, 2, 3, 2)
    assert len(order(site)) == 6


@pytest.mark.parametrize("queue", ["slow", "*"])
def test_a_held_queue_starts_nothing_and_says_so(site, queue):
    site.client.hold_queue(queue, "the mainframe is down")
    run = site.start("slow")
    assert site.get(run).message == "ann holds the queue slow: the mainframe is down"
    site.client.release_queue(queue)
    assert order(site) == ["slow"]
    with pytest.raises(rota.NotFoundError, match='Did you mean "slow"'):
        site.client.hold_queue("slo")


def test_a_run_that_no_node_can_take_says_why(site):
    for engine in site.engines:
        site.client.drain(engine.node)
    run = site.start("slow")
    assert all(engine.draining for engine in site.engines)
    assert "no node is running" in site.get(run).message
    site.add_node(queues=["default"])
    assert site.get(run).message == "no live node serves the queue slow"
    site.add_node(has_folder=lambda folder: False)
    site.pass_time(2)
    assert site.runs()[0].message == f"no live node has the folder {site.folder}"


def test_the_rerun_of_a_rerun_keeps_the_place_of_the_first_run(site):
    site.define("locks: {book: 1}\njobs: {post: {run: x, locks: [book]}}")
    first, second, third, fourth = (site.start("post") for _ in range(4))
    site.end(first, 1)
    again = site.client.rerun(first).id
    site.end(second)
    site.end(again, 1)
    last = site.client.rerun(again).id
    assert [run.id for run in site.drive()] == [third, last, fourth]
