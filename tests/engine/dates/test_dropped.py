"""No date is dropped unseen, and what is known of it outlives its runs."""

import pytest

import rota

from support.dates import MON, NIGHT, TUE, WED, day, notes, play, play_until, told, trouble

DAY = 86400


def test_a_triggers_firing_for_another_date_waits_its_turn(site):
    site.define("jobs: {b: {schedule: {trigger: go}, run: x}}")
    for date in (MON, TUE, MON):
        site.client.signal("go", date)
    assert play(site) == ["b@04", "b@05"]
    assert (site.runs()[-1].reason, trouble(site)) == ("overlap", [])


@pytest.mark.parametrize("mend", ["start", "skip", "rerun"])
def test_a_date_that_an_overlap_cost_is_trouble_until_it_is_run_or_skipped(site, mend):
    site.define("jobs: {a: {schedule: 0 9 * * *, run: x, notify: {to: {env: URL}}}}")
    site.jump_to(f"{MON} 09:00"), site.jump_to(f"{TUE} 09:00")
    assert trouble(site) == ["a@05"]
    (sent,) = (each for each in site.runner.begun if each.is_of_outbox)
    assert "a for 2027-01-05 did not run" in sent.params
    getattr(site.client, mend)("a@2027-01-05", "seen")
    assert trouble(site) == []


def test_a_frequent_job_that_overlaps_drops_no_date(site):
    site.define("jobs: {a: {schedule: '0 9,10 * * *', run: x}}")
    site.jump_to(f"{MON} 09:00"), site.jump_to(f"{MON} 10:00")
    play(site, "nothing")
    assert (site.runs()[-1].reason, trouble(site)) == ("overlap", [])


def test_downtime_leaves_one_message_for_all_its_dates_and_a_backfill_mends_them(site):
    site.define("jobs: {a: {schedule: 0 9 * * *, run: x}}")
    assert play_until(site, "2027-01-07 12:00") == ["a@07"]
    (note,) = notes(site, "run.dropped")
    assert "3 dates, from 2027-01-04 to 2027-01-06" in note
    assert "rota backfill a --from 2027-01-04 --to 2027-01-06" in told(site, 1)
    site.client.backfill("a", MON, WED)
    assert (play(site), trouble(site)) == (["a@04", "a@05", "a@06"], [])


@pytest.mark.parametrize(
    ("other", "is_trouble"),
    [
        ("run: x", False),
        ("after: a, run: x", True),
        ("after: a, schedule: 0 10 * * *, run: x", True),
        ("wait_for: {signal: 'a:succeeded'}, schedule: 30 8 * * *, run: x", True),
    ],
)
def test_a_paused_date_is_trouble_if_something_waits_for_it(site, other, is_trouble):
    site.define(
        f"jobs: {{a: {{schedule: {{when: 0 9 * * *, paused: true}}, run: x}}, b: {{{other}}}}}"
    )
    for time in ("08:30", "09:00", "10:00"):
        site.jump_to(f"{MON} {time}")
    assert trouble(site) == ["a@04"] * is_trouble


def age(site, days):
    site.jump(days * DAY)
    site.pass_time(3, 0.5)


def test_the_runs_of_a_once_a_date_job_are_kept_400_days_and_its_dates_seven_years(site):
    site.define("""
        jobs:
          daily: {schedule: {when: 0 9 * * *, count: 1}, run: x}
          follows: {after: daily, run: x}
          triggered: {schedule: {trigger: "daily:succeeded"}, run: x}
          told: {schedule: {when: 0 9 * * *, count: 1}, keep: 30d, run: x}
          hourly: {schedule: {when: 0 9-17 * * *, count: 1}, run: x}
    """)
    play_until(site, f"{MON} 09:00")
    age(site, 399)
    assert {run.job for run in site.runs()} == {"daily", "follows", "triggered"}
    age(site, 2)
    assert (site.runs(), set(day(site, MON).values())) == ([], {"succeeded"})
    assert site.state(site.start("follows", date=MON)) == "running"
    play(site)
    age(site, 7 * 366 + 1)
    assert "succeeded" not in day(site, MON).values()


def test_a_run_in_doubt_is_never_pruned(site):
    site.define("jobs: {a: {run: x}}")
    site.end(run := site.start("a"), None, "lost")
    age(site, 500)
    assert site.state(run) == "unknown"
    site.client.release(run)
    age(site, 1)
    assert site.runs() == []


def test_a_key_outlives_its_run(site):
    site.define("jobs: {a: {run: x}}")
    site.end(site.start("a", key="january"))
    age(site, 399)
    with pytest.raises(rota.StateError, match="used for run 1, which has since been removed"):
        site.client.submit("a", key="january")
    age(site, 2)
    assert site.client.submit("a", key="january").id == 2


def test_a_dropped_date_misses_the_deadlines_below_it(site):
    site.define(NIGHT.replace("every business day at 22:00", "{when: 0 22 * * *, missed: skip}"))
    site.jump_to(f"{MON} 23:00")
    assert "extract@2027-01-04 ended skipped (missed)" in notes(site, "deadline.at_risk")[0]
