"""What `day`, `impact`, `plan`, `why`, deadlines and rehearsals know of job dates."""

from support.dates import FRI, MON, NIGHT, TUE, WED, day, notes, play, play_until, told


def test_the_day_has_followers_and_triggered_jobs_but_nothing_that_is_not_due(site):
    site.define(f"""{NIGHT}
      mail: {{schedule: {{trigger: "report:succeeded && go"}}, run: x}}
      ad-hoc: {{run: x}}
    """)
    assert day(site, MON) == dict.fromkeys(("extract", "load", "mail", "report"), "expected")
    assert day(site, "2027-01-09") == {}
    site.start("ad-hoc")
    assert day(site, MON)["ad-hoc"] == "running"


def test_impact_reaches_later_dates_and_gives_the_latest_time_to_act(site):
    site.define(f"""{NIGHT}
      opening:
        schedule: every business day at 06:00
        after: {{job: load, date: previous}}
        run: x
      unrelated: {{schedule: 0 1 * * *, run: x}}
    """)
    found = site.client.impact("extract@2027-01-08")
    names = [f"{each.job}@{each.date}" for each in found.jobs]
    assert names == ["load@2027-01-08", "opening@2027-01-11", "report@2027-01-08"]
    assert [f"{each.job} {each.act_by:%a %H:%M}" for each in found.deadlines] == [
        "report Sat 02:59"
    ]


def test_the_plan_has_followers_and_orders(site):
    site.define(NIGHT.replace("expect: 1h", "not_before: '03:00'"))
    site.client.skip("load@2027-01-05", "no")
    site.client.hold("extract@2027-01-06")
    planned = site.client.plan(MON, WED).firings
    assert [f"{each.job} {each.time:%d %H} {each.reason or each.detail}" for each in planned][
        :7
    ] == [
        "extract 04 22 None",
        "load 04 22 after extract",
        "report 05 03 after load",
        "extract 05 22 None",
        "load 05 22 operator",
        "report 06 03 unmet",
        "extract 06 22 hold",
    ]
    from_files = site.client.plan(FRI, "2027-01-10", site.folder / "jobs.yaml", job="load").firings
    assert [str(each.date) for each in from_files] == [FRI]


def test_why_names_what_a_date_without_a_run_waits_for(site):
    site.define(NIGHT)
    assert "needs extract@2027-01-04, which is due at Mon 2027-01-04 22:00" in told(
        site, "load", MON
    )
    assert "extract is not due on 2027-01-09" in told(site, "report", "2027-01-09")


def test_a_deadline_at_risk_names_the_failure_and_the_time_to_act(site):
    site.define(NIGHT)
    play_until(site, f"{MON} 22:00", "load")
    (note,) = notes(site, "deadline.at_risk")
    assert note.endswith("load@2027-01-04 ended failed, as run 2. Act by Tue 03:00 UTC")


def test_behind_a_hold_a_deadline_is_never_just_on_time(site):
    site.define(NIGHT)
    site.client.hold("load@2027-01-04", "patching")
    play_until(site, f"{MON} 22:00")
    (found,) = site.client.deadlines()
    assert (found.state, found.cause, f"{found.act_by:%H:%M}") == (
        "on_time",
        "run 2 of load is held",
        "03:00",
    )
    site.jump_to(f"{TUE} 03:01")
    assert "run 2 of load is held" in notes(site, "deadline.at_risk")[0]


def test_a_slow_job_above_is_named(site):
    site.define(NIGHT.replace("expect: 2h", "expect: 9h"))
    play_until(site, f"{MON} 21:00")
    site.jump_to(f"{MON} 22:00")
    assert notes(site, "deadline.at_risk")[0].endswith("it waits for run 1 of extract")


def test_a_rerun_raises_no_false_alarm(site):
    site.define(f"""{NIGHT}
      mail: {{schedule: {{trigger: "report:succeeded"}}, deadline: "06:30", run: x}}
    """)
    play_until(site, f"{MON} 22:00")
    for hour, cascade in (("05:59", False), ("06:29", True), ("09:00", True)):
        site.jump_to(f"{TUE} {hour}")
        site.client.rerun("extract@2027-01-04", cascade=cascade)
        site.jump(120)
        play(site)
    assert (notes(site, "deadline.*"), site.client.deadlines()) == ([], [])


def test_an_early_start_has_the_deadline_of_its_night(site):
    site.define(NIGHT)
    site.jump_to(f"{TUE} 05:30")
    play(site)
    site.client.start("extract@2027-01-05")
    site.settle()
    assert f"{site.client.deadlines()[0].by:%a %H:%M}" == "Wed 06:00"


def test_a_rehearsal_invents_no_failure_at_the_edges_of_its_period(site):
    site.define("""
        jobs:
          feed: {run: x}
          night: {schedule: 0 22 * * *, after: [feed, {job: night, date: previous}], run: x}
          morning: {schedule: {when: 0 6 * * *, date_offset: -1}, after: night, run: x}
          ticked:
            schedule: {when: 0 7 * * *, date_offset: -1, trigger: "time && night:succeeded"}
            run: x
          evening: {schedule: 0 21 * * *, after: [morning, {job: night, dates: month}], run: x}
    """)
    site.client.skip("night@2027-01-06", "no")
    played = site.client.rehearse(TUE, FRI)
    assert played.ok
    assert [
        run.date.day for run in played.runs if (run.job, run.status) == ("evening", "succeeded")
    ] == [5, 7, 8]


def test_a_plan_lists_a_follower_on_the_day_of_its_not_before(site):
    site.define("""
        jobs:
          a: {schedule: 0 22 * * *, run: x}
          b: {after: a, not_before: "03:00", run: x}
    """)
    firings = site.client.plan("2027-01-06", "2027-01-06").firings
    assert [f"{each.job} {each.date.day} {each.time:%d %H}" for each in firings] == [
        "b 5 06 03",
        "a 6 06 22",
    ]
