"""What happens to work while no node is there, or while things change around it."""

import pytest

import rota
from rota.operations.runs import queries

HOUR = 3600


def alarms(site):
    return [(each.type, each.data["date"]) for each in site.client.events(types="deadline.missed")]


@pytest.mark.parametrize("comes, state", [(True, "running"), (False, "killed/timeout")])
def test_a_file_is_looked_for_before_a_wait_times_out(site, comes, state):
    site.define("jobs: {a: {run: x, wait_for: {file: f.csv, stable: 0s, timeout: 1h}}}")
    run = site.start("a")
    if comes:
        (site.folder / "f.csv").write_text("x")
    site.jump(2 * HOUR)
    site.pass_time(5)
    assert site.state(run) == state


def test_a_chain_is_not_retried_over_half_an_undo(site):
    site.define("""
        jobs:
          undo: {run: x}
          inner:
            timeout: 1h
            retries: 1
            steps: [{name: a, run: x, on: {failed: {undo: undo, restart: step}}}]
          outer: {retries: 1, steps: [{name: a, job: inner}]}
    """)
    site.start("outer")
    site.end(site.running()["a"], 1)
    site.jump(HOUR)
    site.end(site.running()["undo"], None, "killed")
    assert [(site.state(run), site.get(run).attempt) for run in (2, 1)] == [
        ("killed/timeout", 1),
        ("failed", 1),
    ]


def test_a_held_chain_times_out_and_is_not_retried(site):
    site.define("jobs: {c: {timeout: 1h, retries: 1, steps: [{name: a, run: x}]}}")
    site.client.hold(site.start("c"))
    site.jump(HOUR)
    assert site.runner.stops == [(2, True)]
    site.end(2, None, "killed")
    assert (site.state(1), site.running()) == ("killed/timeout", {})


@pytest.mark.parametrize(
    "keys, days",
    [
        ("when: 0 22 * * *, missed: skip", ["2027-01-05"]),
        ("when: 0 22 * * *, missed: all, too_late: 2h", ["2027-01-04", "2027-01-05"]),
        ("when: 0 22 * * *, missed: all, trigger: time && go", ["2027-01-04", "2027-01-05"]),
        ("when: 0 * * * *, missed: skip", []),  # a later firing can still meet it
    ],
)
def test_downtime_does_not_swallow_a_missed_deadline(site, keys, days):
    site.define("jobs: {a: {run: x, deadline: {by: '06:00'}, schedule: {%s}}}" % keys)  # noqa: UP031
    site.jump_to("2027-01-06 09:30")
    assert sorted(day for _, day in alarms(site)) == days


@pytest.mark.parametrize(
    "keys, back, days",
    [
        ("when: 0 22 * * *, missed: skip", "2027-01-05 01:00", ["2027-01-04"]),
        ("when: 0 22 * * *, missed: skip", "2027-01-05 07:00", ["2027-01-04"]),
        ("when: 0 22 * * *, missed: all, too_late: 2h", "2027-01-05 01:00", ["2027-01-04"]),
        ("when: 0 22 * * *, missed: all", "2027-01-05 01:00", []),
        ("when: '0 1,22 * * *', missed: skip", "2027-01-05 00:00", []),
        ("when: 0 22 * * *, paused: true", "2027-01-05 01:00", []),
    ],
)
def test_a_firing_lost_to_downtime_misses_the_deadlines_below_it(site, keys, back, days):
    text = """
        jobs:
          top: {run: x, schedule: {%s}}
          middle: {run: x, schedule: {trigger: 'top:succeeded'}}
          last: {run: x, deadline: {by: '06:00'}, schedule: {trigger: 'middle:succeeded'}}
    """
    site.define(text % keys)
    site.jump_to(back)
    for _ in range(7):
        site.drive()
        site.jump(HOUR)
    assert [day for _, day in alarms(site)] == days


def test_a_run_that_waited_too_long_misses_the_deadline_below_it(site):
    site.define("""
        jobs:
          top: {run: x, wait_for: {signal: fx}, schedule: {when: 0 22 * * *, too_late: 1h}}
          last: {run: x, deadline: {by: '06:00'}, schedule: {trigger: 'top:succeeded'}}
    """)
    site.jump_to("2027-01-04 22:00")
    site.pass_time(9 * HOUR, HOUR)
    assert [each.type for each in site.client.events(types="deadline.*")] == [
        "deadline.at_risk",
        "deadline.missed",
    ]


@pytest.mark.parametrize(
    "by, job, missed", [("16:00", "a", 0), ("12:00", "b", 0), ("10:30", "a", 1)]
)
def test_a_deadline_whose_run_is_still_to_come_follows_a_change(site, by, job, missed):
    text = """
        jobs: {above: {run: x}, b: {run: x}, a: {run: x, deadline: {by: '%s'}}}
        schedules: {s: {job: %s, trigger: 'above:succeeded'}}
    """
    site.define(text % ("12:00", "a"))
    site.start("above")
    site.define(text % (by, job))
    site.jump_to("2027-01-04 11:00")
    assert len(alarms(site)) == missed
    site.jump_to("2027-01-04 13:00")
    site.drive()
    assert len(alarms(site)) == missed


def test_a_failed_run_is_kept_until_its_deadline(site):
    site.define("jobs: {a: {run: x, keep: 1h, deadline: {by: '12:00'}}}")
    site.end(site.start("a"), 1)
    site.jump_to("2027-01-04 11:30")
    site.jump_to("2027-01-04 12:00")
    assert len(alarms(site)) == 1
    site.pass_time(2 * HOUR, HOUR)
    assert site.runs() == []


def test_a_chain_is_kept_while_its_rerun_needs_its_results(site):
    site.define("""
        jobs:
          inner: {steps: [{name: pay, run: x}, {name: tell, run: x}]}
          c: {keep: 1h, steps: [{name: a, job: inner}]}
    """)
    site.start("c")
    site.drive(lambda run: run.job == "inner/tell")
    site.client.hold_queue("*")
    site.client.rerun(1, failed=True)
    site.pass_time(3 * HOUR, HOUR)
    site.client.release_queue("*")
    assert [run.job for run in site.drive()] == ["inner/tell"]
    site.pass_time(3 * HOUR, HOUR)
    assert site.runs() == []


def test_paging_by_time_goes_on_past_a_run_that_has_gone(site, monkeypatch):
    monkeypatch.setattr("rota.client.runs.MAX_PAGE", 2)
    site.define("jobs: {a: {run: x}}")
    for minute in (5, 4, 3, 2, 1):
        site.client.cancel(site.client.submit("a", at=f"2027-01-04 09:0{minute}"))
    seen = []
    for run in site.client.runs(since="2027-01-04"):
        seen.append(run.id)
        if run.id == 2:
            site.client.remove(2)
    assert seen == [1, 2, 3, 4, 5]
    with pytest.raises(rota.NotFoundError, match="run 2 is gone"):
        site.client._do(queries.page, queries.Search(since="2027-01-04"), 2)
