"""Job dates where they meet the steps of a chain."""

import pytest

from support.dates import MON, play, play_until

CLAIMS = """
    jobs:
      rates: {schedule: 0 21 * * *, run: x}
      claims:
        schedule: 0 20 * * *
        steps: [{name: pay, run: x}, {name: price, after: rates, run: x}, {name: send, run: x}]
      dash: {after: claims/pay, run: x}
      fin: {after: claims, run: x}
"""
PRICED = ["rates@04", "claims/price@04", "claims/send@04", "fin@04"]


@pytest.fixture
def claims(site):
    site.define(CLAIMS)
    return site


def test_a_cascade_keeps_the_steps_that_did_not_follow_from_it(claims):
    play_until(claims, f"{MON} 20:00")
    play_until(claims, f"{MON} 21:00")
    claims.client.rerun(f"rates@{MON}", cascade=True)
    assert play(claims) == PRICED


def test_a_cascade_lets_a_step_that_waits_for_it_go(claims):
    play_until(claims, f"{MON} 20:00")
    play_until(claims, f"{MON} 21:00", "rates")
    claims.client.rerun(f"rates@{MON}", cascade=True)
    assert play(claims) == PRICED


def test_what_follows_an_earlier_step_does_not_hang_on_a_later_ones_need(claims):
    assert [each.job for each in claims.client.impact(f"rates@{MON}").jobs] == ["claims", "fin"]
    _, chain, _ = claims.client.skip(f"rates@{MON}", "why", dry_run=True).jobs
    assert "the step price of claims will fail" in chain.cause
    claims.client.hold(f"rates@{MON}")
    dash, *_ = claims.client.delay(f"dash@{MON}", by="1m", dry_run=True).jobs
    assert (dash.effect, f"{dash.forecast:%H}") == ("start", "20")


def test_a_later_step_of_a_failed_chain_can_be_bypassed(claims):
    play_until(claims, f"{MON} 21:00", "claims/pay")
    claims.client.bypass(f"claims@{MON}", "sent by hand", step="send")
    claims.client.rerun(f"claims@{MON}", failed=True)
    assert sorted(play(claims)) == ["claims/pay@04", "claims/price@04", "dash@04", "fin@04"]


def test_a_step_that_is_to_be_restarted_has_no_result_yet(site):
    site.define("""
        jobs:
          night:
            schedule: 0 20 * * *
            steps: [{name: load, run: x, on: {failed: {restart: step, after: 1h}}}]
          fall-back: {after: {job: night/load, status: failed}, run: x}
          clean-up: {after: {job: night/load, status: done}, run: x}
    """)
    assert play_until(site, f"{MON} 20:00", "night/load") == ["night/load@04"]
    assert play_until(site, f"{MON} 21:00") == ["night/load@04", "clean-up@04"]


def test_an_order_says_that_it_does_not_reach_a_call(site):
    site.define("jobs: {load: {schedule: 0 9 * * *, run: x}, c: {steps: [{name: s, job: load}]}}")
    (warning,) = site.client.skip(f"load@{MON}", "must not load").warnings
    assert warning.startswith("the step s of c calls load")


def test_a_hold_that_gives_a_run_says_so_too(site):
    site.define("jobs: {load: {run: x, wait_for: {signal: s}}, c: {steps: [{name: s, job: load}]}}")
    run = site.client.submit("load", date=MON)
    held = site.client.hold(f"load@{MON}")
    assert (held.id, len(held.warnings)) == (run.id, 1)


def test_a_call_that_a_failure_blocked_is_still_due(site):
    site.define("""
        jobs:
          night:
            schedule: 0 20 * * *
            steps:
              - name: all
                calls:
                  - {name: a, run: x}
                  - {name: b, needs: [a], run: x}
                  - {name: c, needs: [b], run: x}
          report: {schedule: 0 21 * * *, after: {job: night/all/c, if_due: true}, run: x}
    """)
    play_until(site, f"{MON} 20:00", "night/all/a")
    assert play_until(site, f"{MON} 21:00") == []
    site.client.rerun(site.runs("night/all/a")[0].id)
    assert play(site)[-2:] == ["night/all/c@04", "report@04"]
