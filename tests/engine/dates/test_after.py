"""`after` and `not_before`."""

import pytest

from support.dates import FRI, MON, NIGHT, THU, TUE, WED, day, play, play_until, told, trouble


def test_a_follower_runs_once_a_date_when_all_that_it_needs_has_succeeded(site):
    site.define("jobs: {a: {run: x}, b: {run: x}, c: {after: [a, b], run: x}}")
    site.start("a", date=MON), site.start("b", date=TUE)
    assert play(site) == ["a@04", "b@05"]
    site.start("b", date=MON)
    assert play(site) == ["b@04", "c@04"]
    site.start("a", date=MON)
    assert play(site) == ["a@04"]
    assert [(run.cause, run.schedule) for run in site.runs("c")] == [("after", "c")]


def test_an_extra_run_starts_nothing_while_the_firing_is_still_to_come(site):
    site.define(NIGHT)
    assert "rota start extract@2027-01-04" in site.client.submit("extract").warnings[0]
    assert play(site) == ["extract@04"]
    assert play_until(site, f"{MON} 22:00") == ["extract@04", "load@04", "report@04"]


def test_what_follows_an_hourly_job_starts_after_its_last_hour(site):
    site.define("jobs: {a: {schedule: '0 9,10 * * *', run: x}, b: {after: a, run: x}}")
    assert play_until(site, f"{MON} 09:00") == ["a@04"]
    assert play_until(site, f"{MON} 10:00") == ["a@04", "b@04"]


def test_each_of_several_schedules_must_have_succeeded(site):
    site.define("""
        jobs: {a: {run: x}, b: {after: a, run: x}}
        schedules: {one: {job: a, when: 0 9 * * *}, two: {job: a, when: 0 10 * * *}}
    """)
    play_until(site, f"{MON} 09:00", "a")
    assert play_until(site, f"{MON} 10:00") == ["a@04"]
    site.client.set_ok(1, "checked")
    assert play(site) == ["b@04"]


def test_a_queued_run_is_judged_again_before_it_starts(site):
    site.define("jobs: {a: {run: x}, b: {after: a, run: x, queue: slow}}\nqueues: {slow: {}}")
    site.client.hold_queue("slow")
    first = site.start("a")
    play(site)
    site.client.rerun(first)
    site.client.release_queue("slow")
    assert play(site, "a") == ["a@04"]
    assert site.state("b@2027-01-04") == "waiting/after"
    site.client.set_ok("a@2027-01-04", "checked")
    assert play(site) == ["b@04"]


def test_previous_passes_over_the_weekend_and_the_first_night_starts_by_itself(site):
    site.define("""
        jobs: {a: {schedule: every business day at 22:00, after: {job: a, date: previous}, run: x}}
    """)
    site.jump_to(f"{THU} 21:00")
    assert play(site) == ["a@04", "a@05", "a@06"]
    assert play_until(site, f"{FRI} 22:00", "a@08") == ["a@07", "a@08"]
    assert play_until(site, "2027-01-12 22:00") == []
    assert "a@2027-01-08, which has failed" in told(site, "a@2027-01-11")
    site.client.rerun("a@2027-01-08")
    assert play(site) == ["a@08", "a@11", "a@12"]


def test_work_for_last_nights_failure_is_skipped_without_one_on_the_first_morning_too(site):
    site.define("""
        jobs:
          a: {schedule: 0 22 * * *, run: x}
          undo: {schedule: 0 9 * * *, after: {job: a, date: previous, status: failed}, run: x}
    """)
    assert play_until(site, f"{MON} 09:00") == []
    assert play_until(site, f"{MON} 22:00") == ["a@04"]
    assert play_until(site, "2027-01-05 09:00") == []
    assert play_until(site, "2027-01-05 22:00", "a") == ["a@05"]
    assert play_until(site, f"{WED} 09:00") == ["undo@06"]
    states = [site.state(run.id) for run in site.runs("undo")]
    assert states == ["skipped/unmet", "skipped/unmet", "succeeded"]


def test_a_follower_that_needs_its_own_previous_date_goes_on_when_that_is_mended(site):
    site.define("""
        jobs:
          a: {schedule: every business day at 22:00, run: x}
          b: {after: [a, {job: b, date: previous}], run: x}
    """)
    assert play_until(site, f"{MON} 22:00", "b") == ["a@04", "b@04"]
    assert play_until(site, f"{WED} 22:00") == ["a@05", "a@06"]
    site.client.skip("b@2027-01-04", "given up")
    assert play(site) == ["b@05", "b@06"]


def test_dates_needs_every_due_date_of_the_period_bar_skips(site):
    site.define("""
        calendars: {c: {closed: [2027-01-06]}}
        jobs:
          daily: {schedule: {when: every business day at 22:00, calendar: c}, run: x}
          weekly: {schedule: 0 23 * * fri, after: {job: daily, dates: week}, run: x}
    """)
    assert "weekly@08" not in play_until(site, f"{FRI} 23:00", "daily@05", "daily@07")
    assert site.get("weekly@2027-01-08").message == "daily@2027-01-05, daily@2027-01-07"
    site.client.skip("daily@2027-01-05", "given up")
    assert play(site) == []
    site.client.waive("weekly@2027-01-08", "daily@2027-01-07", "not needed")
    assert play(site) == ["weekly@08"]


def test_if_due_any_and_the_statuses(site):
    site.define("""
        jobs:
          a: {schedule: 0 9 * * *, run: x}
          tuesday: {schedule: 0 10 * * tue, run: x}
          feed: {run: x}
          both: {after: [a, {job: tuesday, if_due: true}], run: x}
          either: {after: {any: [feed, tuesday]}, run: x}
          tidy: {after: {job: a, status: done}, run: x}
          alarm: {after: {job: a, status: failed}, run: x}
          after-alarm: {schedule: 0 8 * * *, after: alarm, run: x}
    """)
    assert sorted(play_until(site, f"{MON} 09:00")) == ["a@04", "both@04", "tidy@04"]
    assert (day(site, MON)["after-alarm"], trouble(site)) == ("skipped/unmet", [])
    assert sorted(play_until(site, f"{TUE} 09:00", "a")) == [
        "a@05",
        "after-alarm@05",
        "alarm@05",
        "tidy@05",
    ]
    site.client.set_ok("a@2027-01-05", "checked")
    assert play(site) == []
    assert sorted(play_until(site, f"{TUE} 10:00")) == ["both@05", "either@05", "tuesday@05"]


def test_a_firing_that_needs_what_is_not_due_is_skipped_and_a_submission_waits(site):
    site.define("""
        jobs:
          tuesday: {schedule: 0 10 * * tue, run: x}
          b: {schedule: 0 9 * * *, after: tuesday, run: x}
          c: {after: b, run: x}
    """)
    assert play_until(site, f"{MON} 09:00") == []
    assert (day(site, MON), trouble(site)) == ({"b": "skipped/unmet"}, ["b@04"])
    by_hand = site.start("b", date=WED)
    assert site.state(by_hand) == "waiting/after"
    site.client.waive("b@2027-01-04", "tuesday", "not today")
    assert (play(site), trouble(site)) == (["b@04", "c@04"], [])


def test_a_waiting_date_holds_up_no_other_and_ready_ones_go_oldest_first(site):
    site.define("""
        locks: {l: 1}
        jobs: {a: {run: x}, b: {schedule: 0 9 * * *, after: a, locks: l, run: x}}
    """)
    for date in (MON, TUE, WED, THU):
        site.jump_to(f"{date} 09:00")
    site.end(site.start("a", date=THU))
    for date in (WED, TUE):
        site.end(site.start("a", date=date))
    states = [site.state(run.id) for run in site.runs("b")]
    assert states == ["waiting/after", "waiting/overlap", "waiting/overlap", "running"]
    assert play(site) == ["b@07", "b@05", "b@06"]


def test_with_overlap_allow_dates_go_side_by_side(site):
    site.define("jobs: {a: {run: x}, b: {after: a, overlap: allow, run: x}}")
    for date in (MON, TUE):
        site.end(site.start("a", date=date))
    assert [run.status for run in site.runs("b")] == ["running", "running"]


@pytest.mark.parametrize(
    ("keys", "starts"),
    [
        ("after: a, not_before: '03:00'", f"{TUE} 03:00"),
        ("after: a, not_before: 11pm", f"{MON} 23:00"),
    ],
)
def test_not_before_counts_from_the_firing_that_the_night_began_with(site, keys, starts):
    site.define(f"jobs: {{a: {{schedule: 0 22 * * *, run: x}}, b: {{{keys}, run: x}}}}")
    site.client.start("a@2027-01-04")
    assert (play(site), site.state("b@2027-01-04")) == (["a@04"], "scheduled")
    site.jump_to(starts)
    assert site.state("b@2027-01-04") == "running"


def test_with_no_firing_above_it_not_before_is_on_the_business_date(site):
    site.define("jobs: {a: {run: x, not_before: '07:00'}}")
    assert [site.state(site.start("a", date=each)) for each in (MON, TUE)] == [
        "running",
        "scheduled",
    ]
    site.client.waive("a@2027-01-05", "not_before", "now")
    assert play(site) == ["a@04", "a@05"]


def test_a_new_follower_starts_no_date_but_apply_names_the_start(site):
    site.define("jobs: {a: {run: x}}")
    site.end(site.start("a"))
    applied = site.define("jobs: {a: {run: x}, b: {after: a, run: x}}")
    assert "rota start b@2027-01-04" in applied.warnings[0]
    assert play(site) == []
    site.client.start("b@2027-01-04")
    assert play(site) == ["b@04"]


def test_a_pause_or_a_blackout_makes_a_followers_dates_wait(site):
    site.define("""
        blackouts: {freeze: {from: 2027-01-04, to: 2027-01-05, jobs: c}}
        jobs: {a: {run: x}, b: {after: a, paused: true, run: x}, c: {after: a, run: x}}
    """)
    site.end(site.start("a"))
    assert day(site, MON) == {"a": "succeeded", "b": "waiting/paused", "c": "waiting/blackout"}
    site.client.resume("b")
    assert play(site) == ["b@04"]
    assert play_until(site, f"{TUE} 00:00") == ["c@04"]


CHAIN = """
    jobs:
      rates: {run: x}
      night:
        steps:
          - {name: one, calls: [{name: p, run: x}, {name: q, run: x}]}
          - {name: two, job: part, after: rates}
          - {name: rare, if: "date == date", run: x}
      part: {run: x}
      early: {after: night/one/p, run: x}
      late: {after: night/two, run: x}
"""


def test_the_parts_of_a_chain_have_results_and_can_wait_themselves(site):
    site.define(CHAIN)
    site.start("night")
    site.end(site.running()["p"])
    assert sorted(site.running()) == ["early", "q"]
    assert "part@04" not in play(site)
    site.start("rates")
    assert sorted(play(site)) == ["late@04", "night/rare@04", "part@04", "rates@04"]


def test_a_rerun_of_a_chain_takes_back_only_the_parts_that_it_repeats(site):
    site.define(CHAIN)
    site.start("rates"), site.start("night")
    play(site)
    site.client.rerun("night@2027-01-04", from_step="two")
    states = [site.state(site.start(job)) for job in ("early", "late")]
    assert states == ["running", "waiting/after"]
    assert "late@04" in play(site)


def test_a_call_that_needs_what_is_not_due_fails_its_scheduled_chain(site):
    site.define("""
        jobs:
          tuesday: {schedule: 0 10 * * tue, run: x}
          night:
            schedule: 0 9 * * *
            steps: [{name: a, after: tuesday, run: x}, {name: b, run: x}]
    """)
    assert play_until(site, f"{MON} 09:00") == []
    assert "tuesday is not due on 2027-01-04" in site.get("night@2027-01-04").message


def test_a_jobs_success_signal_is_taken_back_by_a_failed_rerun(site):
    site.define("jobs: {a: {run: x}, b: {wait_for: {signal: 'a:succeeded'}, run: x}}")
    site.end(first := site.start("a"))
    site.client.rerun(first)
    assert site.state(site.start("b")) == "waiting/signal"
    assert play(site, "a") == ["a@04"]
    assert site.state(site.start("b")) == "waiting/signal"


def test_many_runs_of_one_date_are_one_row(site):
    site.define("jobs: {a: {run: x}}")
    runs = site.client.submit_many("a", [{}] * 300)
    site.client.act_on_matching("cancel", job="a")
    with site.database.read() as tx:
        assert (len(runs), tx.value("SELECT count(*) FROM job_dates")) == (300, 1)


def test_a_line_far_deeper_than_pythons_stack(site):
    jobs = "".join(f"  j{n}: {{after: j{n - 1}, run: x, expect: 1m}}\n" for n in range(1, 1500))
    site.define(
        f"jobs:\n  j0: {{schedule: 0 22 * * *, run: x}}\n{jobs}"
        "  end: {after: j1499, run: x, deadline: '06:00'}"
    )
    assert len(site.client.day(MON)) == 1501
    (deadline,) = site.client.impact("j0@2027-01-04").deadlines
    assert (deadline.by - deadline.act_by).total_seconds() == 1501 * 60
