"""The shortest form of each fault that the model of job dates has found."""

MONDAY, TUESDAY = "2027-01-04", "2027-01-05"
PAIR = """
    jobs:
      a: {run: x, schedule: "0 22 * * *"}
      b: {run: x, schedule: "0 20 * * *", after: [a]}
"""


def listed(site, day):
    return {view.job: view for view in site.client.day(day)}


def test_day_shows_each_of_several_missed_dates_as_skipped(site):
    site.define('jobs: {a: {run: x, schedule: {when: "0 22 * * *", missed: skip}}}')
    site.jump_to("2027-01-06 08:00")
    (record,) = site.runs()
    view = listed(site, MONDAY)["a"]
    assert (view.status, view.reason, view.run) == ("skipped", "missed", record.id)


def test_day_does_not_expect_a_job_that_has_an_order_but_is_no_longer_due(site):
    site.define("""
        jobs:
          a: {run: x, schedule: "0 22 * * *"}
          mend: {run: x, after: [{job: a, status: failed}]}
    """)
    site.client.hold(f"mend@{MONDAY}")
    site.jump_to(f"{MONDAY} 22:00")
    site.drive()
    assert list(listed(site, MONDAY)) == ["a"]


def test_day_leaves_out_a_not_before_that_has_been_waived(site):
    site.define('jobs: {a: {run: x, schedule: "0 22 * * *", not_before: "03:00"}}')
    site.client.waive(f"a@{MONDAY}", "not_before", "It is needed early.")
    assert listed(site, MONDAY)["a"].due.hour == 22


def test_a_bypass_can_be_taken_back_from_a_firing_that_a_skip_took_along(site):
    site.define(PAIR)
    site.client.bypass(f"b@{MONDAY}", "It was done by hand.")
    site.client.skip(f"a@{MONDAY}", "There is no feed.")
    site.jump_to(f"{MONDAY} 20:00")
    site.client.release(f"b@{MONDAY}")
    site.client.release(f"a@{MONDAY}")
    site.jump_to(f"{MONDAY} 22:00")
    assert [run.job for run in site.drive()] == ["a", "b"]


def test_a_firing_that_is_to_be_held_is_skipped_if_what_it_needs_is_not_due(site):
    site.define(PAIR)
    site.client.hold(f"b@{MONDAY}")
    site.client.skip(f"a@{MONDAY}", "There is no feed.")
    site.jump_to(f"{MONDAY} 20:00")
    assert [site.state(run.id) for run in site.runs("b")] == ["skipped/unmet"]


def test_a_held_firing_is_taken_along_by_a_skip_and_comes_back_held(site):
    site.define(PAIR)
    site.client.hold(f"b@{MONDAY}")
    site.jump_to(f"{MONDAY} 20:00")
    site.client.skip(f"a@{MONDAY}", "There is no feed.")
    site.client.release(f"a@{MONDAY}")
    assert [run.status for run in site.runs("b")] == ["skipped", "held"]


def test_a_forecast_does_not_wait_for_a_job_that_is_due_only_on_a_failure(site):
    site.define("""
        jobs:
          a: {run: x, schedule: "0 20 * * *"}
          mend: {run: x, after: [{job: a, status: failed}]}
          b: {run: x, schedule: "0 22 * * *", after: [{job: mend, if_due: true}]}
    """)
    (foretold,) = site.client.delay(f"b@{MONDAY}", by="1h", dry_run=True).jobs
    assert foretold.effect == "start"


def test_an_early_start_does_not_cost_the_date_to_which_an_edit_gives_its_instant(site):
    text = 'jobs: {a: {run: x, schedule: {when: "0 22 * * *", date_offset: -1}}}'
    site.define(text)
    site.jump_to(f"{MONDAY} 22:00")
    site.drive()
    site.client.start(f"a@{MONDAY}")
    site.drive()
    site.define(text.replace("-1", "0"))
    site.jump_to(f"{TUESDAY} 22:00")
    assert [str(run.date) for run in site.drive()] == [TUESDAY]


def test_a_bypass_holds_for_one_of_several_missed_dates(site):
    site.define('jobs: {a: {run: x, schedule: {when: "0 22 * * *", missed: skip}}}')
    site.client.bypass(f"a@{MONDAY}", "done by hand")
    site.jump_to("2027-01-07 08:00")
    assert [listed(site, day)["a"].status for day in (MONDAY, TUESDAY)] == ["succeeded", "skipped"]


def test_a_week_that_was_started_early_is_not_awaited_on_the_day_that_an_edit_gives_it(site):
    jobs = """
        jobs:
          w: {run: x, schedule: "0 22 * * %s"}
          d: {run: x, schedule: "0 23 * * *", after: {job: w, if_due: true}}
    """
    site.define(jobs % "wed")
    site.jump_to(f"{TUESDAY} 22:30")
    site.client.start("w@2027-01-06")
    site.drive()
    site.define(jobs % "tue")
    site.jump_to(f"{TUESDAY} 23:00")
    assert [run.job for run in site.drive()] == ["d"]
