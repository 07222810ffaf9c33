"""A damaged run stops no node, keeps nothing that others need, and spoils no person's request."""

import pytest

from support.damage import add_newer_key, alter_state

JOBS = """
locks: {ledger: 1}
blackouts: {freeze: {from: "2027-01-04 00:00", to: "2027-01-05 00:00", jobs: "cold*"}}
jobs:
  post: {run: x, locks: [ledger]}
  load: {run: x, wait_for: [{signal: go}]}
  cold: {run: x}
  colder: {run: x}
  close: {steps: [{name: first, run: x}, {name: second, run: x}, {name: third, run: x}]}
  ask: {steps: [{name: sure, ask: "Go on?"}]}
schedules: {nightly: {job: post, when: "0 22 * * *"}}
"""
CUT = '{"cut'


@pytest.fixture(autouse=True)
def defined(site):
    site.define(JOBS)


@pytest.mark.parametrize(
    "damage",
    [CUT, {"admission": {"in_line": 7}}, {"origin": 7}, {"history": {"newer": 1}}, {"newer": 1}],
)
def test_the_line_for_a_lock_goes_on_past_it(site, damage):
    holder, bad, good = (site.start("post") for _ in range(3))
    alter_state(site, bad, damage)
    site.end(holder)
    assert [site.state(run) for run in (bad, good)] == ["failed/set_aside", "running"]
    site.end(good)
    assert site.state(site.start("post")) == "running"


def test_a_holder_gives_up_its_lock_when_it_is_released(site):
    bad, good = site.start("post"), site.start("post")
    alter_state(site, bad, CUT)
    site.end(bad)
    site.client.release(bad, "it has ended")
    assert site.state(good) == "queued"


def test_its_chain_hears_of_its_end(site):
    chain = site.start("close")
    alter_state(site, call := site.running()["first"], CUT)
    site.end(call)
    assert (site.state(call), site.state(chain)) == ("unknown/set_aside", "failed")


def test_a_chain_is_in_doubt_and_its_rerun_repeats_no_step_that_succeeded(site):
    chain = site.start("close")
    site.end(site.running()["first"])
    alter_state(site, chain, CUT)
    site.end(site.running()["second"])
    assert site.state(chain) == "unknown/set_aside"
    site.client.rerun(chain, failed=True)
    assert [run.job for run in site.drive()] == ["close/third"]


@pytest.mark.parametrize(
    "damage", [CUT, {"chain": {"todo": 7}}, {"chain": {"todo": [{}]}}, "newer definition"]
)
@pytest.mark.parametrize("job", ["close", "ask"])
def test_a_cancel_ends_a_chain_and_reaches_its_calls(site, job, damage):
    chain = site.start(job)
    calls = list(site.running().values())
    if damage == "newer definition":
        add_newer_key(site, "job", job)
    else:
        alter_state(site, chain, damage)
    site.client.cancel(chain)
    site.settle()
    assert site.runner.stops == [(call, False) for call in calls]
    site.drive()
    assert site.state(chain) == "unknown/set_aside"


def test_a_signal_reaches_the_other_runs(site):
    bad, good = site.start("load"), site.start("load")
    alter_state(site, bad, {"this_attempt": {"due": "soon"}})
    site.client.signal("go")
    assert [site.state(run) for run in (bad, good)] == ["failed/set_aside", "queued"]
    assert len(list(site.client.events(types=["signal.sent"]))) == 1


def test_the_run_before_it_in_line_can_be_canceled(site):
    holder, bad, good = (site.client.submit("post").id for _ in range(3))
    alter_state(site, bad, {"this_attempt": {"due": "soon"}})
    site.client.cancel(holder)
    states = [site.state(run) for run in (holder, bad, good)]
    assert states == ["canceled", "failed/set_aside", "queued"]


def test_a_blackout_that_it_waits_for_can_be_removed(site):
    bad, good = site.start("cold"), site.start("colder")
    add_newer_key(site, "job", "cold")
    site.client.remove_blackout("freeze")
    assert [site.state(run) for run in (bad, good)] == ["failed/set_aside", "queued"]


def test_status_survives_a_firing_that_no_date_can_hold(site):
    with site.database.write() as tx:
        tx.execute("UPDATE schedules SET next_at = 1e18")
    site.client.status()
    assert "cannot be shown" in site.client.get_schedule("nightly").error
