"""Rules with offsets on a running site."""

import pytest

from support.dates import play, play_until
from support.virtual import instant

MONTH_END = "last business day of month at 09:00"


def define(site, schedule, calendar="{}"):
    return site.define(f"""
        calendars: {{c: {calendar}}}
        jobs: {{a: {{run: x, schedule: {{calendar: c, {schedule}}}}}}}
    """).warnings


def daily(site, until):
    ran = []
    while site.now < instant(until):
        site.jump(86400)
        ran += play(site)
    return ran


def test_friday_runs_on_saturday_as_planned(site):
    site.now = instant("2027-01-08 12:00")
    define(site, "when: every business day at 02:00 + 1 day, date_offset: -1")
    planned = site.client.plan("2027-01-09", "2027-01-12").firings
    assert [f"{each.time:%a} {each.date.day}" for each in planned] == ["Sat 8", "Tue 11"]
    assert play_until(site, "2027-01-09 02:00") == ["a@08"]
    assert daily(site, "2027-01-12 02:00") == ["a@11"]


@pytest.mark.parametrize(
    ("old", "new", "edited", "expected"),
    [
        (" + 1 business day", " + 3 business days", "02-02", ["a@01", "a@03"]),
        (" + 3 business days", " + 1 business day", "02-02", ["a@01", "a@01"]),
        ("", " + 2 business days", "01-30", ["a@29", "a@02"]),
        (" + 2 business days", "", "02-01", ["a@29", "a@26"]),
        (" - 35 days", "", "02-10", ["a@22"]),
        ("", " - 35 days", "02-10", ["a@29", "a@24", "a@22"]),
        ("", " + 1 day, date_offset: -1", "01-29", ["a@29", "a@26"]),
    ],
)
def test_a_changed_offset_neither_repeats_nor_loses_a_month(site, old, new, edited, expected):
    site.now = instant("2027-01-20 12:00")
    define(site, f"when: {MONTH_END}{old}")
    ran = daily(site, f"2027-{edited} 12:00")
    define(site, f"when: {MONTH_END}{new}")
    assert ran + daily(site, "2027-03-06") == expected


def test_writing_on_holiday_out_takes_effect(site):
    for more, skipped in (("", False), (", on_holiday: skip", True), ("", False)):
        define(site, f"when: 0 2 * * fri + 1 day{more}")
        (planned,) = site.client.plan("2027-01-09", "2027-01-09").firings
        assert (planned.reason == "holiday") == skipped


def test_a_calendar_that_has_run_out_goes_on_when_it_gains_a_year(site):
    site.now = instant("2027-12-01 12:00")
    listed = "{weekend: [mon, tue, wed, thu, fri, sat, sun], open: [2027-12-20%s]}"
    define(site, "when: 0 9 5 * * + 1 business day", listed % "")
    assert daily(site, "2027-12-30") == ["a@20"]
    define(site, "when: 0 9 5 * * + 1 business day", listed % ", 2028-01-11")
    assert daily(site, "2028-01-12") == ["a@11"]


def test_a_month_end_in_the_next_month_waits_for_the_dates_of_its_own(site):
    site.now = instant("2026-12-31 12:00")
    site.define(f"""
        jobs:
          feed: {{run: x, schedule: 0 6 28 * *}}
          close:
            run: x
            schedule: {MONTH_END} + 2 business days
            after: {{job: feed, dates: month}}
    """)
    site.client.hold("feed@2027-01-28")
    assert "close@02" not in daily(site, "2027-02-03")
    site.client.release("feed@2027-01-28")
    assert play(site) == ["feed@28", "close@02"]


def test_check_tells_rules_apart_that_differ_only_in_their_offsets(site):
    warnings = site.define("""
        jobs:
          a: {run: x, schedule: 1st business day of month at 06:00 + 1 business day}
          b: {run: x, schedule: 1st business day of month at 07:00 + 1 business day, after: a}
          c: {run: x, schedule: 1st business day of month at 07:00 + 2 business days, after: a}
    """).warnings
    assert len(warnings) == 1 and "job c: it is due" in warnings[0], warnings
