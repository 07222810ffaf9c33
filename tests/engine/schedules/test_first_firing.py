"""Where a schedule stands when it is added or changed at no round time."""

from datetime import UTC, datetime

import pytest

from support.virtual import instant

HOUR = 3600


@pytest.fixture(autouse=True)
def job(site):
    site.now = instant("2027-01-04 08:17:42.000600")
    site.define("jobs: {a: {run: x}}")


def ago(site, seconds):
    return datetime.fromtimestamp(site.now - seconds, UTC)


def outcomes(site):
    return [(run.reason or run.status, run.count) for run in site.runs()]


def live_through(site, *pauses):
    for seconds in pauses:
        site.jump(seconds)
        site.drive()


@pytest.mark.parametrize("when", ["every 1h", "FREQ=HOURLY", "1h after last run"])
@pytest.mark.parametrize("lag, count", [(0.003, 1), (0.003, 3), (50, 3)])
def test_a_start_that_has_only_just_passed_is_the_first_firing(site, when, lag, count):
    site.client.add_schedule("a", name="s", when=when, start=ago(site, lag), count=count)
    live_through(site, 1, *[HOUR] * 4)
    assert outcomes(site) == [("succeeded", 1)] * count


def test_an_older_start_has_no_past_and_a_new_start_may_be_now(site):
    site.client.add_schedule("a", name="s", when="every 1h", start=ago(site, 61))
    live_through(site, 0, 600)
    assert outcomes(site) == []
    site.client.change_schedule("s", start=ago(site, 0.003))
    live_through(site, 0)
    site.client.change_schedule("s", start=ago(site, 0.002))
    live_through(site, 0)
    assert outcomes(site) == [("succeeded", 1)] * 2


@pytest.mark.parametrize("before", ["10h after last run", "every 10h"])
@pytest.mark.parametrize("under_way", [False, True])
def test_a_new_delay_counts_from_the_end_of_the_last_run(site, before, under_way):
    site.client.add_schedule("a", name="s", when=before, count=2)
    site.settle()
    live_through(site, *[] if under_way else [60])
    site.jump(0 if under_way else HOUR)
    site.client.change_schedule("s", when="20h after last run")
    live_through(site, 60)
    ended = site.get(1).finished.timestamp()
    live_through(site, ended + 20 * HOUR - 1 - site.now)
    assert outcomes(site) == [("succeeded", 1)]
    live_through(site, 2)
    assert outcomes(site) == [("succeeded", 1)] * 2


def test_a_delay_whose_start_is_taken_away_begins(site):
    site.client.add_schedule("a", name="s", when="1h after last run", start="2099-01-01")
    site.jump(60)
    site.client.change_schedule("s", start=None)
    live_through(site, 1)
    assert outcomes(site) == [("succeeded", 1)]


def test_a_counted_recurrence_that_replaces_an_old_rule_has_all_its_firings(site):
    site.client.add_schedule("a", name="s", when="@yearly")
    site.jump(100 * HOUR)
    site.client.change_schedule("s", when="FREQ=HOURLY;COUNT=3")
    live_through(site, 1, *[HOUR] * 4)
    assert outcomes(site) == [("succeeded", 1)] * 3


@pytest.mark.parametrize("lag", [0, 0.5, 20])
def test_deferred_firings_are_one_run_however_late_the_last_is_taken(site, lag):
    site.client.add_blackout("b", from_=ago(site, 0), lasts="20.2s", then="defer")
    site.client.add_schedule("a", when="every 10s", count=3)
    live_through(site, 0, 10, 10 + lag, 1)
    assert outcomes(site) == [("succeeded", 3)]


def test_the_latest_missed_firing_is_told_from_one_a_moment_before_it(site):
    site.client.add_schedule("a", when=["every 1s", "* * * * * ?"], count=13)
    began = site.now
    live_through(site, 100)
    assert outcomes(site) == [("missed", 12), ("succeeded", 1)]
    assert site.get(2).due.timestamp() == began + 6


@pytest.mark.parametrize("when", ["every 1h", "FREQ=HOURLY"])
def test_a_rate_that_replaces_a_delay_does_not_wait_for_it(site, when):
    site.client.add_schedule("a", name="s", when="7d after last run")
    live_through(site, 0, 600)
    site.client.change_schedule("s", when=when)
    live_through(site, HOUR, HOUR)
    assert outcomes(site) == [("succeeded", 1)] * 3


@pytest.mark.parametrize("meanwhile", ["remove", "rerun"])
def test_an_edit_does_not_move_a_delay_whatever_became_of_its_last_run(site, meanwhile):
    site.client.add_schedule("a", name="s", when="7d after last run")
    live_through(site, 0, HOUR)
    coming = site.client.get_schedule("s").next
    getattr(site.client, meanwhile)(1)
    assert site.client.change_schedule("s", end="2030-01-01").next == coming


def test_lowering_a_count_ends_a_recurrence(site):
    site.client.add_schedule("a", name="s", when="FREQ=HOURLY;COUNT=5")
    live_through(site, 1, HOUR, HOUR)
    assert site.client.change_schedule("s", when="FREQ=HOURLY;COUNT=3").state == "finished"


def test_adding_a_schedule_again_does_not_repeat_its_start(site):
    keys = {"name": "s", "when": "every 1d", "start": ago(site, 1)}
    site.client.add_schedule("a", **keys)
    live_through(site, 0, 30)
    site.client.remove_schedule("s")
    site.client.add_schedule("a", **keys)
    live_through(site, 1)
    assert outcomes(site) == [("succeeded", 1)]


def test_deferred_firings_of_another_window_or_job_have_their_own_run(site):
    site.define("jobs: {a: {run: x, wait_for: {signal: go}}, b: {run: x}}")
    site.client.add_blackout("b", starts="0 9,15 * * *", lasts="30m", then="defer")
    site.client.add_schedule("a", name="s", when="10,20 9,15 * * *", overlap="allow")
    for time in ("09:10", "09:20", "09:30", "15:10"):
        site.jump_to(f"2027-01-04 {time}")
    site.client.change_schedule("s", job="b")
    site.jump_to("2027-01-04 15:20")
    assert [(run.job, run.count) for run in site.runs()] == [("a", 2), ("a", 1), ("b", 1)]


def test_firings_that_no_node_has_taken_meet_the_blackouts_of_their_time(site):
    site.client.add_schedule("a", when="0 9 * * *", missed="all")
    site.now += 24 * HOUR
    site.client.add_blackout("b", starts="30 8 * * *", lasts="1h")
    site.now += 24 * HOUR
    site.client.remove_blackout("b")
    site.drive()
    assert outcomes(site) == [("succeeded", 1), ("blackout", 1)]


def test_a_pause_outlasts_an_end_that_is_put_off(site):
    site.client.add_schedule("a", name="s", trigger="x", end="2027-01-04")
    site.client.pause("s")
    site.jump(24 * HOUR)
    assert site.client.change_schedule("s", end="2027-02-01").state == "paused"


@pytest.mark.parametrize("change", [{"end": "2027-01-04 10:00"}, {"trigger": None}])
def test_a_tick_that_can_no_longer_be_answered_is_recorded(site, change):
    site.client.add_schedule("a", name="s", when="0 9 * * *", trigger="time && x")
    site.jump_to("2027-01-04 09:00")
    site.client.change_schedule("s", **change)
    site.jump_to("2027-01-04 11:00")
    assert outcomes(site) == [("unmet", 1)]
