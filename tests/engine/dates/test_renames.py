"""A renamed job keeps its dates, and its runs go on counting for them."""

import pytest

import rota

from support.dates import MON, TUE, WED, day, play, play_until


def define(site, a="a", b="b"):
    return site.define(f"""
        jobs:
          {a}: {{schedule: 0 22 * * *, after: {{job: {a}, date: previous}}, run: first}}
          {b}: {{after: {a}, run: second}}
    """).warnings


def test_jobs_that_are_renamed_together_keep_their_results_and_orders(site):
    define(site)
    assert play_until(site, f"{MON} 22:00") == ["a@04", "b@04"]
    site.client.skip(f"b@{TUE}", "must not post")
    assert not [each for each in define(site, "a2", "b2") if "rota start" in each]
    assert day(site, MON) == {"a2": "succeeded", "b2": "succeeded"}
    assert play_until(site, f"{TUE} 22:00") == ["a2@05"]
    assert play_until(site, f"{WED} 22:00") == ["a2@06", "b2@06"]


def test_a_failure_still_holds_up_the_next_date_until_it_is_rerun(site):
    define(site)
    play_until(site, f"{MON} 22:00", "a")
    define(site, "a2")
    assert play_until(site, f"{TUE} 22:00") == []
    site.client.rerun(f"a2@{MON}")
    assert sorted(play(site)) == ["a2@05", "a@04", "b@04", "b@05"]


def test_orders_reach_a_run_that_was_made_under_the_old_name(site):
    define(site)
    play_until(site, f"{MON} 22:00", "a")
    play_until(site, f"{TUE} 22:00")
    define(site, "a2")
    site.client.delay(f"a2@{TUE}", until="23:00")
    site.client.set_ok(f"a2@{MON}", "done by hand")
    assert play(site) == ["b@04"]
    assert play_until(site, f"{TUE} 23:00") == ["a@05", "b@05"]


@pytest.mark.parametrize("names", [["a2"], ["a2", "a3"], ["a2", "a"]])
def test_a_run_that_is_unfinished_counts_for_the_new_name(site, names):
    define(site)
    site.jump_to(f"{MON} 22:00")
    for name in names:
        define(site, name)
    assert day(site, MON) == {name: "running", "b": "expected"}
    with pytest.raises(rota.StateError, match="has fired already"):
        site.client.start(f"{name}@{MON}")
    assert play(site) == ["a@04", "b@04"]
    site.client.rerun(f"{name}@{MON}", cascade=True)
    assert play(site) == ["a@04", "b@04"]


def test_a_run_that_waits_for_the_old_name_goes_when_the_new_one_has_run(site):
    jobs = "jobs: {%s: {schedule: 0 22 * * *, run: x}, b: {schedule: 0 9 * * *, after: %s, run: y}}"
    site.define(jobs % ("a", "a"))
    play_until(site, f"{MON} 09:00")
    site.define(jobs % ("a2", "a2"))
    assert play_until(site, f"{MON} 22:00") == ["a2@04", "b@04"]


def test_a_new_job_that_takes_the_old_name_has_dates_of_its_own(site):
    site.define("jobs: {a: {schedule: 0 9 * * *, run: x}}")
    play_until(site, f"{MON} 09:00")
    site.define("jobs: {a2: {schedule: 0 9 * * *, run: x}}")
    site.define("jobs: {a2: {schedule: 0 9 * * *, run: x}, a: {schedule: 0 10 * * *, run: y}}")
    assert play_until(site, f"{MON} 10:00", "a") == ["a@04"]
    assert day(site, MON) == {"a2": "succeeded", "a": "failed"}


def test_a_like_job_that_follows_other_work_is_no_rename(site):
    site.define("jobs: {eu: {schedule: 0 9 * * *, run: eu}, tell-eu: {after: eu, run: tell}}")
    play_until(site, f"{MON} 09:00")
    site.define("jobs: {us: {schedule: 0 10 * * *, run: us}, tell-us: {after: us, run: tell}}")
    assert play_until(site, f"{MON} 10:00") == ["us@04", "tell-us@04"]


def test_a_run_under_the_old_name_triggers_what_listens_for_the_new_one(site):
    jobs = """
        jobs:
          NAME: {schedule: 0 9 * * *, run: x}
          t: {schedule: {trigger: "NAME:succeeded"}, run: y}
    """
    site.define(jobs.replace("NAME", "a"))
    site.jump_to(f"{MON} 09:00")
    site.define(jobs.replace("NAME", "a2"))
    assert play(site) == ["a@04", "t@04"]
