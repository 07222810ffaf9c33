"""`start_by` and `warn_after` each send one event, and change nothing about the run."""

import pytest

from rota.engine.alarms import raising

from support.messages import deliver
from support.virtual import instant

MINUTE, HOUR = 60, 3600
NIGHTLY = "schedule: '0 22 * * *'"


def alerts(site, kind="late"):
    """Each one's job, or the call that it is about, and the time of day at which it was sent."""
    events = site.client.events(types=f"run.{kind}")
    return [f"{each.data.get('callee', each.job)} {each.time:%H:%M}" for each in events]


def visit(site, *times):
    """Times of the night that begins on the site's first day."""
    for time in times:
        site.jump_to(f"2027-01-0{4 if time > '12' else 5} {time}")


@pytest.mark.parametrize("by", ["10:30pm", "30m"])
def test_a_run_that_waits_is_late_once_and_starts_all_the_same(site, by):
    site.define(f"jobs: {{a: {{run: x, {NIGHTLY}, wait_for: {{signal: go}}, start_by: {by}}}}}")
    site.add_node(), site.add_node()
    visit(site, "22:00", "22:29")
    (run,) = site.runs()
    assert f"{run.start_by:%H:%M}" == "22:30"
    assert "it is to start by" in site.client.why(run.id).facts[-1].text
    visit(site, "22:30", "23:00")
    assert "it is late" in site.client.why(run.id).facts[-1].text
    site.engines.pop().leave()
    site.add_node()
    site.client.signal("go")
    site.drive()
    assert (alerts(site), site.state(run.id)) == (["a 22:30"], "succeeded")


def test_a_run_that_keeps_its_times_leaves_nothing_behind(site):
    site.define("jobs: {a: {run: x, start_by: 1m, warn_after: 1h}}")
    run = site.start("a")
    site.jump(59 * MINUTE)
    site.end(run)
    with site.database.read() as tx:
        assert tx.value("SELECT count(*) FROM alarms") == 0
    assert alerts(site) == alerts(site, "overrun") == []


@pytest.mark.parametrize(
    "keys",
    [
        "after: top",
        "after: {job: top, status: done}",
        f"after: top, {NIGHTLY}",
        "schedule: {trigger: 'top:succeeded'}",
        "schedule: {when: '0 22 * * *', trigger: 'time && top:succeeded'}",
    ],
)
@pytest.mark.parametrize("top_ends, sent", [("22:50", []), ("23:30", ["a 23:00"])])
def test_a_job_behind_another_is_late_even_before_it_has_a_run(site, keys, top_ends, sent):
    site.define(f"jobs: {{top: {{run: x, {NIGHTLY}}}, a: {{run: x, start_by: 1h, {keys}}}}}")
    for time in sorted(["22:00", top_ends, "23:00", "23:45"]):
        visit(site, time)
        if time == top_ends:
            assert [run.job for run in site.drive()] == ["top", "a"]
    assert alerts(site) == sent


FOLLOWER = f"jobs: {{top: {{run: x, {NIGHTLY}}}, a: {{run: x, after: top, %s}}}}"


@pytest.mark.parametrize(
    "keys, sent",
    [("start_by: '22:30'", ["a 22:30"]), ("start_by: 90m", ["a 23:30"]), ("retries: 1", [])],
)
def test_until_its_run_is_made_it_follows_an_edit(site, keys, sent):
    site.define(FOLLOWER % "start_by: '23:00'")
    visit(site, "22:00")
    site.define(FOLLOWER % keys)
    visit(site, "22:01", "22:30", "23:00", "23:30")
    assert alerts(site) == sent


def test_a_date_that_is_skipped_is_not_late(site):
    site.define(FOLLOWER % "start_by: '23:00'")
    visit(site, "22:00")
    site.client.skip("a@2027-01-04", reason="not tonight")
    visit(site, "23:00")
    site.drive()
    assert alerts(site) == []


def test_the_follower_of_a_failure_is_judged_when_its_run_is_made(site):
    site.define(
        FOLLOWER.replace("after: top", "after: {job: top, status: failed}") % "start_by: 1h"
    )
    visit(site, "22:00", "23:00", "23:30")
    site.drive(lambda run: run.job == "top")
    assert alerts(site) == ["a 23:30"]


def test_each_tick_of_a_trigger_has_its_own(site):
    site.now = instant("2027-01-04 12:50")
    site.define(
        "jobs: {a: {run: x, start_by: 15m, schedule: {when: 0 * * * *, trigger: time && go}}}"
    )
    visit(site, "13:00", "13:15", "14:00", "14:10")
    site.client.signal("go")
    site.drive()
    visit(site, "14:15", "15:00", "15:15")
    assert alerts(site) == ["a 13:15", "a 15:15"]


@pytest.mark.parametrize("missed", ["all", "skip"])
def test_downtime_does_not_swallow_it(site, missed):
    site.define(f"""
        jobs:
          top: {{run: x, start_by: 30m, schedule: {{when: 0 22 * * *, missed: {missed}}}}}
          a: {{run: x, start_by: 1h, schedule: {{trigger: 'top:succeeded'}}}}
    """)
    visit(site, "03:00")
    site.drive()
    visit(site, "04:00")
    assert sorted(alerts(site)) == ["a 03:00", "top 03:00"]


def test_a_cancel_drops_it_and_a_rerun_takes_it_over(site):
    site.define("jobs: {a: {run: x, start_by: 1h, wait_for: {signal: go}}}")
    canceled, killed = site.start("a"), site.start("a")
    site.client.cancel(canceled), site.client.kill(killed)
    again = site.client.rerun(killed)
    site.jump(HOUR)
    assert [each.run for each in site.client.events(types="run.late")] == [again.id]


def test_a_backfill_is_never_late(site):
    site.define(f"jobs: {{a: {{run: x, {NIGHTLY}, start_by: 1m, wait_for: {{signal: go}}}}}}")
    site.client.backfill("a", "2027-01-01", "2027-01-02")
    site.jump(HOUR)
    assert len(site.runs()) == 2 and alerts(site) == []


CHAIN = f"""
    jobs:
      report: {{run: x, start_by: '23:00', notify: {{to: 'json://owner'}}}}
      inner: {{steps: [{{name: call, job: report}}]}}
      night:
        {NIGHTLY}
        notify: {{to: 'json://ops'}}
        steps: [{{name: first, run: x}}, %s, {{name: last, run: x}}]
"""


@pytest.mark.parametrize(
    "step, callee, told",
    [
        ("{name: s, job: report}", "report", ["ops", "owner"]),
        ("{name: s, job: inner}", "report", ["ops", "owner"]),
        ("{name: s, job: report, for_each: [1, 2]}", "report", ["ops", "owner"]),
        ("{name: s, run: x, start_by: '23:00'}", "night/s", ["ops"]),
    ],
)
def test_a_call_is_late_once_although_its_chain_has_not_come_to_it(site, step, callee, told):
    site.define(CHAIN % step)
    visit(site, "22:00", "23:00")
    sent = deliver(site)
    assert sorted(each.to for each in sent) == told
    assert sent[0].title == f"Rota: night for 2027-01-04 is late to start {callee}"
    visit(site, "23:30")
    site.drive()
    assert alerts(site) == [f"{callee} 23:00"]


@pytest.mark.parametrize(
    "step, sent",
    [
        ("{name: s, job: report}", []),
        ("{name: s, job: inner, if: 'false'}", []),
        ("{name: s, job: report, not_before: '23:30'}", ["report 23:00"]),
        ("{name: s, run: x, not_before: '23:30', start_by: 30m}", ["night/s 23:00"]),
    ],
)
def test_a_call_that_its_chain_has_come_to_speaks_for_itself(site, step, sent):
    site.define(CHAIN % step)
    visit(site, "22:00", "22:30")
    site.end(site.running()["first"])
    visit(site, "22:59", "23:00")
    assert alerts(site) == sent
    assert not any("callee" in each.data for each in site.client.events(types="run.late"))
    assert ("ops" in [each.to for each in deliver(site)]) == bool(sent)


def test_an_overrun_is_told_once_through_retries_and_stops_nothing(site):
    site.define("jobs: {a: {run: x, retries: 2, warn_after: 1h, wait_for: {signal: go}}}")
    run = site.start("a")
    site.jump(2 * HOUR)
    site.client.signal("go")
    site.settle(), site.add_node()
    for _ in range(2):
        site.pass_time(40 * MINUTE, 20 * MINUTE)
        site.end(run, 1)
    site.jump(2 * HOUR)
    assert "has overrun" in site.client.why(run).facts[-1].text
    site.end(run)
    assert (alerts(site, "overrun"), site.state(run)) == (["a 11:00"], "succeeded")
    assert not any(engine.runner.stops for engine in site.engines)


def test_a_chain_and_the_job_that_it_calls_each_have_their_own_overrun(site):
    site.define("""
        jobs:
          a: {run: x, warn_after: 1h}
          night:
            warn_after: 2h
            notify: {to: 'json://ops', on: overrun}
            steps: [{name: s, job: a}]
    """)
    site.start("night")
    site.pass_time(3 * HOUR, HOUR)
    assert alerts(site, "overrun") == ["a 09:00", "night 10:00"]
    assert [each.title for each in deliver(site)] == [
        f"Rota: {job} for 2027-01-04 has run too long" for job in ("a", "night")
    ]


def test_an_overrun_is_told_although_the_end_is_heard_first(site):
    site.define("jobs: {a: {run: x, warn_after: 1h}}")
    run = site.start("a")
    site.now += 2 * HOUR
    site.end(run)
    assert alerts(site, "overrun") == ["a 10:00"]


def test_an_alarm_that_raises_an_error_is_set_aside_alone(site, monkeypatch):
    site.define("jobs: {a: {run: x, warn_after: 1h}}")
    run = site.start("a")
    monkeypatch.setattr(raising, "format_duration", lambda _: 1 / 0)
    site.pass_time(2 * HOUR, HOUR)
    assert [each.run for each in site.client.events(types="alarm.set_aside")] == [run]
    assert site.state(run) == "running"


def test_the_record_of_missed_ticks_leaves_the_present_tick_its_alarm(site):
    site.define(
        "jobs: {a: {run: x, start_by: 15m, schedule: {when: 0 * * * *, trigger: time && go}}}"
    )
    visit(site, "13:00", "13:15")
    assert alerts(site) == ["a 13:00", "a 13:15"]
