"""`why` and the engine ask the same gates, so they agree on where each run stands."""

import pytest

from support.random_site import RandomSite
from support.virtual import VirtualSite

GATES = ("time", "blackout", "overlap", "signal", "file", "lock", "queue", "node")


def held_at(site, run):
    """The gate at which the engine holds the run, as the site shows it without `why`."""
    if run.status == "scheduled":
        return "time"
    if run.status == "queued":
        (queue,) = (each for each in site.client.queues() if each.name == run.queue)
        is_full = run.steps is None and queue.limit is not None and queue.running >= queue.limit
        return "queue" if is_full or queue.held_by else "node"
    return run.reason if run.reason in GATES else None


def own_facts(site, run):
    return [fact for fact in site.client.why(run.id).facts if fact.run in (None, run.id)]


def check_site(site):
    holders = {(lock.name, each.run) for lock in site.client.locks() for each in lock.holders}
    for run in (site.get(each.id) for each in site.runs() if not each.ended):
        facts = own_facts(site, run)
        unmet = [fact.about for fact in facts if fact.about in GATES and not fact.met]
        if held_at(site, run) not in ("blackout", "time", None):
            # A blackout that has begun since it passed that gate will stop it before it starts.
            frozen = any(run.job in each.definition["jobs"] for each in site.client.blackouts())
            assert ("blackout" in unmet) == frozen
            unmet = [gate for gate in unmet if gate != "blackout"]
        assert next(iter(unmet), None) == held_at(site, run), (run, facts)
        for lock in ("ledger", "pool"):
            if any(fact.text.startswith(f"it shares the lock {lock}") for fact in facts):
                assert (lock, run.parent) in holders
        yield held_at(site, run)


def test_why_calls_a_gate_unmet_exactly_when_the_run_is_held_there(tmp_path):
    met_with = set()
    for seed in range(14):
        site = VirtualSite(str(tmp_path / f"{seed}.db"), tmp_path)
        played = RandomSite(site, seed)
        for _ in range(40):
            played.move()
            met_with.update(check_site(site))
        site.database.close()
    assert met_with == {*GATES, None}


@pytest.mark.parametrize("seed", [100, 101])
def test_they_agree_on_each_database(site, seed):
    played, met_with = RandomSite(site, seed), set()
    for _ in range(30):
        played.move()
        met_with.update(check_site(site))
    assert len(met_with) > 2


def test_calls_that_take_a_lock_which_their_chain_does_not_wait_for_each_other(site):
    site.define("""
        jobs:
          close:
            steps:
              - name: post
                calls: [{name: a, run: x, locks: [ledger]}, {name: b, run: x, locks: [ledger]}]
        locks: {ledger: 1}
    """)
    _, holder, blocked = site.client.tree(site.start("close"))
    (fact,) = (each for each in own_facts(site, blocked) if each.about == "lock")
    assert not fact.met
    assert fact.text.startswith(f"the lock ledger is held by run {holder.id}")
