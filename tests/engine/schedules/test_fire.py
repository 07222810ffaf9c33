import pytest

from rota.engine.schedules import fire
from rota.model.firing import MAX_CATCH_UP

YEARS = 3650 * 86400


def told(site, job="a"):
    return [
        (run.due.strftime("%d %H:%M"), run.reason or run.status, run.count)
        for run in site.runs(job)
    ]


def test_a_firing_is_recorded_once_on_many_nodes(site):
    site.define("""
        jobs:
          a:
            params: {day: date}
            run: x
            schedule: {when: "0 9 * * *", params: {day: "${{ add_days(date, -1) }}"}}
    """)
    for _ in range(3):
        site.add_node()
    site.jump_to("2027-01-04 09:00")
    (run,) = site.runs("a")
    assert (run.cause, run.schedule, run.params) == ("schedule", "a", {"day": "2027-01-03"})


@pytest.mark.parametrize(
    "overlap, second",
    [("skip", "skipped/overlap"), ("queue", "waiting/overlap"), ("allow", "running")],
)
def test_overlap(site, overlap, second):
    site.define(f"jobs: {{a: {{run: x, schedule: {{when: every 1m, overlap: {overlap}}}}}}}")
    site.settle()
    site.jump(60)
    assert site.state(2) == second
    site.end(1)
    assert site.state(2) == ("skipped/overlap" if overlap == "skip" else "running")


@pytest.mark.parametrize(
    "missed, expected",
    [
        ("latest", [("05 09:00", "missed", 2), ("06 09:00", "succeeded", 1)]),
        ("skip", [("06 09:00", "missed", 3)]),
        ("all", [(f"0{day} 09:00", "succeeded", 1) for day in (4, 5, 6)]),
    ],
)
def test_missed_firings(site, missed, expected):
    site.define(f"jobs: {{a: {{run: x, schedule: {{when: 0 9 * * *, missed: {missed}}}}}}}")
    site.jump_to("2027-01-06 12:00")
    assert len(site.runner.attempts) <= 1
    site.drive()
    assert told(site) == expected


@pytest.mark.parametrize("when", ["every 1s", "* * * * * ?"])
@pytest.mark.parametrize("missed, made", [("latest", 1), ("all", MAX_CATCH_UP)])
def test_ten_years_of_downtime_settle_in_one_step(site, when, missed, made):
    site.define(f"jobs: {{a: {{run: x, schedule: {{when: '{when}', missed: {missed}}}}}}}")
    engine = site.add_node()
    site.now += YEARS
    engine.step()
    skipped, *rest = site.runs("a")
    assert (skipped.reason, skipped.count, len(rest)) == ("missed", YEARS + 1 - made, made)


def test_a_clock_that_goes_back_repeats_nothing(site):
    site.define("jobs: {a: {run: x, schedule: {when: every 1m, overlap: allow}}}")
    site.pass_time(120, step=30)
    site.jump(-120)
    site.pass_time(180, step=30)
    assert [time for time, *_ in told(site)] == ["04 08:00", "04 08:01", "04 08:02", "04 08:03"]


def test_a_one_time_schedule_finishes_and_may_be_applied_again(site):
    text = "jobs: {a: {run: x, schedule: at 2027-01-04 09:00}}"
    site.define(text)
    site.jump_to("2027-01-04 09:00")
    site.jump(86400)
    assert site.define(text).unchanged == 2
    assert [each.state for each in site.client.schedules()] == ["finished"] and len(
        site.runs()
    ) == 1


def test_a_changed_rule_accounts_for_the_old_one_and_has_no_past(site):
    site.define("jobs: {a: {run: x, schedule: 0 9 * * *}}")
    site.now += 4 * 3600
    site.define("jobs: {a: {run: x, schedule: '0 10,13 * * *'}}")
    site.drive()
    site.jump(3600)
    assert [time for time, *_ in told(site)] == ["04 09:00", "04 13:00"]


def test_a_schedule_overrides_its_jobs_retries(site):
    site.define("jobs: {a: {run: x}}")
    site.client.add_schedule("a", when="every 1h", retries=1)
    assert [run.attempt for run in site.drive(lambda _: 1)] == [1, 2]


def test_a_firing_whose_parameters_fail_is_on_record(site):
    site.define("""
        jobs:
          a: {run: x, params: {n: int}, schedule: {when: every 1h, params: {n: "${{ date }}"}}}
    """)
    site.settle()
    assert site.state(1) == "failed" and "not a whole number" in site.get(1).message


def test_a_broken_schedule_stalls_no_other_and_recovers(site, monkeypatch):
    site.define("jobs: {a: {run: x, schedule: every 1h}, b: {run: x, schedule: every 1h}}")
    real = fire.timetable_of

    def without_a(change, cursor):
        return real(change, cursor) if cursor.name == "b" else 1 / 0

    with monkeypatch.context() as patch:
        patch.setattr(fire, "timetable_of", without_a)
        site.settle()
    assert [run.job for run in site.runs()] == ["b"] and site.client.schedules()[0].error
    site.jump(60)
    assert told(site) == [("04 08:00", "running", 1)]
