"""A deadline is missed in the open, even if its run was never made or no node was there."""

import pytest

HOUR = 3600


def alarms(site):
    return [(each.type, each.data["date"]) for each in site.client.events(types="deadline.missed")]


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
