"""Forecasts and deadline events, on two nodes."""

import pytest

HOUR = 3600


@pytest.fixture
def site(site):
    site.define("jobs: {}")
    site.add_node()
    site.add_node()
    return site


def alerts(site):
    found = site.client.events(types="deadline.*")
    return [(each.type[9:], each.job, each.run, f"{each.time:%H:%M}") for each in found]


def forecast(site):
    return [each.forecast and f"{each.forecast:%H:%M}" for each in site.client.status().deadlines]


def test_each_event_comes_once_when_the_margin_is_used_up_and_when_it_is_missed(site):
    site.define("""
        jobs:
          a: {run: x, expect: 1h, wait_for: {signal: fx}, deadline: {by: "10:00", margin: 30m}}
    """)
    site.start("a")
    assert site.client.status().deadlines[0].spare == HOUR
    site.pass_time(3 * HOUR, 60)
    site.client.signal("fx")
    site.drive()
    assert alerts(site) == [("at_risk", "a", 1, "08:31"), ("missed", "a", 1, "10:00")]
    assert site.client.status().deadlines == []


def test_history_takes_the_place_of_expect(site):
    site.define("jobs: {a: {run: x, expect: 5h, deadline: '12:00'}}")
    run = site.start("a")
    site.jump(HOUR)
    site.end(run)
    site.start("a")
    assert (forecast(site), [each[2] for each in alerts(site)]) == (["10:00"], [run])


def test_the_forecast_goes_through_loops_graphs_and_the_steps_to_come(site):
    site.define("""
        jobs:
          c:
            deadline: "23:00"
            steps:
              - {name: rows, for_each: {rows: [1, 2, 3, 4, 5], parallel: 2}, run: x, expect: 1h}
              - name: graph
                calls:
                  - {name: a, run: x, expect: 1h}
                  - {name: b, run: x, expect: 30m, needs: a}
                  - {name: c, run: x, expect: 10m}
    """)
    site.start("c")
    site.jump(HOUR / 2)
    assert forecast(site) == ["12:30"]


CASCADE = """
    jobs:
      close: {run: x, expect: 1h, schedule: "0 9 * * *"}
      load: {run: x, expect: 1h, schedule: {trigger: "close:succeeded"}}
      report: {run: x, expect: 1h, deadline: "13:00", schedule: {trigger: "load:succeeded"}}
      monthly: {run: x, deadline: "09:30", schedule: {trigger: "close:succeeded && first:done"}}
      first: {run: x, schedule: "0 8 1 * *"}
"""


def test_a_run_that_does_not_exist_yet_is_watched_through_the_jobs_above_it(site):
    site.define(CASCADE)
    site.jump(HOUR)
    assert (forecast(site), alerts(site)) == (["12:00"], [])
    site.pass_time(5 * HOUR, 600)
    assert alerts(site) == [
        ("at_risk", "report", None, "11:10"),
        ("missed", "report", None, "13:00"),
    ]
    site.drive()
    assert (len(alerts(site)), site.runs("report")[0].deadline.day) == (2, 4)


def test_a_failure_above_is_a_risk_at_once_and_a_repair_in_time_meets_the_deadline(site):
    site.define(CASCADE)
    site.jump(HOUR)
    site.end(1, 1)
    assert (forecast(site), alerts(site)) == ([None], [("at_risk", "report", None, "09:00")])
    site.client.rerun(1)
    site.drive()
    site.pass_time(6 * HOUR, HOUR)
    assert len(alerts(site)) == 1


def test_a_tick_opens_the_deadline_and_a_veto_closes_it(site):
    site.define("""
        jobs:
          a: {run: x, deadline: "10:00", schedule: {when: "0 9 * * *", trigger: time && fx && !off}}
    """)
    site.pass_time(25 * HOUR, HOUR)
    site.client.signal("off", "2027-01-05")
    site.client.signal("fx", "2027-01-05")
    site.pass_time(2 * HOUR, HOUR)
    assert alerts(site) == [("missed", "a", None, "10:00")]


@pytest.mark.parametrize(
    "keys", ["start: 2027-02-01", "calendar: shut", "except: [{from: 2027-01-01, to: 2027-01-09}]"]
)
def test_a_trigger_that_would_make_no_run_has_no_deadline(site, keys):
    text = CASCADE.replace('"load:succeeded"', f'"load:succeeded", {keys}')
    site.define(text + "    calendars: {shut: {closed: [2027-01-04]}}")
    site.pass_time(6 * HOUR, HOUR)
    assert alerts(site) == []


def test_a_deadline_that_is_taken_out_is_not_missed_by_a_run_that_came_in_time(site):
    site.define(CASCADE)
    site.jump(HOUR)
    site.define(CASCADE.replace('deadline: "13:00", ', ""))
    site.drive()
    site.pass_time(5 * HOUR, HOUR)
    assert alerts(site) == []


def test_a_forecast_stands_a_long_line_of_waits(site):
    jobs = [f"j{n}: {{run: x, wait_for: {{signal: 'j{n + 1}:succeeded'}}}}" for n in range(250)]
    last = "a: {run: x, deadline: '08:30', wait_for: {signal: 'j0:succeeded'}}, j250: {run: x}"
    site.define(f"jobs: {{{', '.join(jobs)}, {last}}}")
    for n in range(251):
        site.client.submit(f"j{n}")
    run = site.start("a")
    assert alerts(site) == [("at_risk", "a", run, "08:00")]


def test_a_forecast_stands_work_that_outlasts_the_calendar(site):
    loop = f"{{rows: {list(range(2000))}, parallel: 1}}"
    step = f"{{name: s, run: x, expect: 3000d, for_each: {loop}}}"
    site.define(f"jobs: {{a: {{deadline: '09:00', steps: [{step}]}}}}")
    site.start("a")
    assert (forecast(site), alerts(site)) == ([None], [("at_risk", "a", 1, "08:00")])


def test_a_retry_that_falls_too_late_is_told_of_at_once(site):
    site.define("""
        jobs:
          a: {run: x, retries: 1, retry_delay: 4h, deadline: "11:00"}
          b: {run: x, schedule: {trigger: "a:succeeded"}, deadline: "11:30"}
    """)
    site.end(run := site.start("a"), code=1)
    assert sorted(alerts(site)) == [("at_risk", "a", run, "08:00"), ("at_risk", "b", None, "08:00")]
