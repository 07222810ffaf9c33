"""The whole tree of a run has the definitions and the code of the moment at which it was made."""

import pytest

from rota.engine.maintenance.old_releases import KEPT
from rota.model.attempts import Request

from support.releases import checkout, counts, deploy

NIGHT = """
jobs:
  post: {run: [echo, WORD]}
  night: {steps: [{name: a, job: post}, {name: b, ask: Go?}, {name: c, job: post}]}
"""
JOB = "jobs: {post: {run: x, keep: 1d, retries: 1}}"


@pytest.fixture
def site(site):
    site.database.create()
    site.add_node(has_folder=lambda folder: True)
    return site


def words(site):
    return [each.body.argv[-1] for each in site.runner.begun]


def folders(site):
    return [each.body.folder.removeprefix("release:") for each in site.runner.begun]


def test_a_chain_and_its_reruns_call_one_version_until_latest_is_asked_for(site):
    site.define(NIGHT.replace("WORD", "old"))
    run = site.start("night")
    site.drive()
    site.define(NIGHT.replace("WORD", "new"))
    for latest in (False, True):
        site.client.answer(run, True)
        site.drive()
        run = site.client.rerun(run, "again", latest=latest).id
        site.drive()
    assert words(site) == ["old", "old", "old", "old", "new"]


def test_an_undo_and_a_calendar_are_those_of_the_chains_time(site):
    text = """
    calendars: {bank: {closed: [CLOSED]}}
    jobs:
      revert: {run: [echo, WORD]}
      night:
        steps:
          - {name: a, ask: Go?}
          - name: b
            run: [echo, "${{ add_business_days(date, 1, 'bank') }}"]
            on: {failed: {undo: revert, restart: step}}
    """
    site.define(text.replace("CLOSED", "2027-01-05").replace("WORD", "old"))
    run = site.start("night")
    site.define(text.replace("CLOSED", "2027-01-06").replace("WORD", "new"))
    site.client.answer(run, True)
    site.drive(lambda run: len(site.runner.begun) == 1)
    assert words(site) == ["2027-01-06", "old", "2027-01-06"]


def test_a_function_submits_the_jobs_of_its_time_and_else_the_present_ones(site):
    text = "jobs: {main: {call: 'os:getcwd'}, %s}"
    site.define(text % "gone: {run: x}")
    site.define(text % "post: {run: [echo, old]}")
    run = site.start("main")
    site.define(text % "post: {run: [echo, new]}, added: {run: [echo, added]}")
    for serial, job in enumerate(["post", "added", "gone"]):
        submission = [{}, {}, [[job, {}, False, None]], []]
        site.runner.reports.append(Request(run, 1, serial, "commit", submission))
        site.settle()
    assert [each.body.argv[-1] for each in site.runner.begun[1:]] == ["old", "added"]
    assert "retired" in str(site.runner.replies[-1])


def test_a_retry_and_a_rerun_keep_their_release_though_the_job_is_the_same(site):
    first = deploy(site, JOB, "v1")
    run = site.start("post")
    second = deploy(site, JOB, "v2")
    site.drive(lambda run: 1)
    rerun = site.client.rerun(run, "again")
    site.drive()
    latest = site.client.rerun(rerun, "again", latest=True)
    site.drive()
    assert folders(site) == [first, first, first, second]
    assert (rerun.release, latest.release, latest.version) == (first, second, 1)


def test_a_call_into_another_source_has_that_sources_release_of_the_time(site):
    first = deploy(site, JOB, "v1")
    chain = "jobs: {night: {steps: [{name: b, ask: Go?}, {name: c, job: post}]}}"
    own = deploy(site, chain, "c1", source="claims")
    run = site.start("night")
    deploy(site, JOB, "v2")
    site.client.answer(run, True)
    site.drive()
    assert [each.release for each in site.client.tree(run)] == [own, first]


def test_a_job_that_moves_to_another_source_takes_no_old_run_with_it(site):
    first = deploy(site, JOB, "v1")
    site.define("jobs: {night: {steps: [{name: b, ask: Go?}, {name: c, job: post}]}}")
    run = site.start("night")
    moved = deploy(site, JOB, "c1", source="claims", take_over=True)
    site.client.answer(run, True)
    site.drive()
    site.start("post")
    assert folders(site) == [first, moved]


def test_a_listener_hears_in_order_across_releases_each_with_its_own_code(site):
    text = "jobs: {post: {run: x, listeners: {call: 'os:getcwd', on: run.created}}}"
    unpacked = set()
    site.engines = []
    site.add_node(has_folder=lambda folder: folder.removeprefix("release:") in unpacked or None)
    ids = []
    for version in ("v1", "v2"):
        ids.append(deploy(site, text, version))
        site.client.submit("post", at="2027-02-01 00:00")
    unpacked.add(ids[1])
    site.jump(1)
    assert folders(site) == []
    unpacked.add(ids[0])
    site.jump(1)
    site.end(1)
    assert folders(site) == ids


def labels(site):
    return {each.label for each in site.client.releases()}


def test_a_release_is_kept_for_a_rerun_that_outlives_its_run_and_then_goes_whole(site):
    deploy(site, JOB, "old")
    run = site.start("post")
    site.drive()
    for number in range(KEPT):
        deploy(site, JOB, str(number))
    kept = counts(site.database)
    site.jump(20 * 3600)
    site.client.rerun(run, "again")
    site.drive()
    site.pass_time(10 * 3600, 3600)
    assert ([each.cause for each in site.runs()], "old" in labels(site)) == (["rerun"], True)
    site.pass_time(48 * 3600, 4 * 3600)
    assert labels(site) == set(map(str, range(KEPT)))
    assert counts(site.database) == {table: count - 1 for table, count in kept.items()}


def test_a_firing_that_was_due_before_the_deploy_has_the_code_of_its_definition(site):
    text = "jobs: {post: {run: x, schedule: {when: '0 9 * * *', description: %s}}}"
    first = deploy(site, text % "a", "v1")
    site.now += 3700
    site.client.deploy(checkout(site, text % "b"))
    site.drive()
    assert folders(site) == [first]


@pytest.mark.parametrize("latest", [False, True])
def test_a_cascade_takes_the_latest_release_for_all_or_for_none(site, latest):
    text = "jobs: {a: {run: x}, b: {run: x, after: a}}"
    first = deploy(site, text, "v1")
    run = site.start("a")
    site.drive()
    second = deploy(site, text, "v2")
    site.client.rerun(run, "fixed", cascade=True, latest=latest)
    site.drive()
    assert folders(site)[2:] == [second if latest else first] * 2
