"""Work that is still undone stays in `status`, and its counts are true."""

import pytest

from rota.model.attempts import Request

JOBS = """
locks: {ledger: {}}
jobs:
  post: {run: x, locks: ledger, params: {n: {type: int, default: 0}}}
  close: {steps: [{name: load, run: x}, {name: check, run: x}]}
  ask: {steps: [{name: approve, ask: Go?}]}
  late: {run: x, wait_for: {signal: fx}, deadline: "09:00", expect: 2h}
"""
DAY = 86400


@pytest.fixture(autouse=True)
def _defined(site):
    site.define(JOBS)


def fail(site, job="post", **params):
    site.end(run := site.start(job, params), 1)
    return run


def to_repair(site):
    status = site.client.status()
    listed = [run.id for run in site.client.runs(to_repair=True)]
    assert status.totals.trouble == len(listed) == site.client.count(to_repair=True)
    assert {run.id for run in status.trouble} <= set(listed)
    return sorted(listed)


def test_every_failure_is_counted_and_the_newest_are_listed(site):
    failed = [fail(site, n=n) for n in range(35)]
    assert to_repair(site) == failed
    assert [run.id for run in site.client.status().trouble] == failed[:-21:-1]


def test_a_failure_stays_until_a_rerun_has_succeeded(site):
    failed = again = fail(site)
    for _ in range(2):
        again = site.client.rerun(again)
        assert to_repair(site) == []
        site.client.cancel(again)
        assert to_repair(site) == [failed]
    last = site.client.rerun(again).id
    site.settle()
    site.end(last)
    assert to_repair(site) == []
    site.client.remove(last)
    assert to_repair(site) == []


def test_a_rerun_that_fails_stands_in_for_the_failure_until_it_is_removed(site):
    failed = fail(site)
    again = site.client.rerun(failed).id
    site.settle()
    site.end(again, 1)
    assert to_repair(site) == [again]
    site.client.remove(again)
    assert to_repair(site) == [failed]
    site.client.set_ok(failed, "posted by hand")
    assert to_repair(site) == []


def test_removing_a_rerun_from_the_middle_of_a_line_keeps_the_line(site):
    failed = fail(site)
    site.client.cancel(second := site.client.rerun(failed))
    site.client.cancel(third := site.client.rerun(second))
    site.client.remove(second)
    assert (site.get(failed).rerun, to_repair(site)) == (third.id, [failed])
    site.client.remove(third)
    assert (site.get(failed).rerun, to_repair(site)) == (None, [failed])


def test_a_canceled_rerun_of_work_that_was_done_is_nothing_to_repair(site):
    site.end(done := site.start("post"))
    site.client.cancel(site.client.rerun(done))
    assert to_repair(site) == []


def test_an_unknown_run_stays_when_its_locks_are_released(site):
    site.end(run := site.start("post"), None, "lost")
    site.client.release(run)
    assert (site.get(run).in_doubt, to_repair(site)) == (False, [run])


@pytest.mark.parametrize("canceled", ["the call", "the chain"])
def test_a_chain_stays_when_the_rerun_of_its_call_is_canceled(site, canceled):
    chain = site.start("close")
    site.end(call := site.running()["load"], 1)
    again = site.client.rerun(call)
    site.client.cancel(again if canceled == "the call" else chain)
    site.settle()
    assert to_repair(site) == [chain]


def test_a_failure_outlasts_the_weekend_unless_the_same_work_has_succeeded(site):
    polled, other = fail(site, n=1), fail(site, n=2)
    site.end(site.start("post", {"n": 1}))
    assert to_repair(site) == [polled, other]
    site.jump(3 * DAY)
    site.end(site.start("post", {"n": 2}))  # for another date
    assert to_repair(site) == [other]


def test_a_failed_run_that_its_parent_did_not_wait_for_is_to_repair(site):
    parent = site.start("post")
    work = [{}, {}, [["post", {"n": 1}, False, None]], []]
    site.runner.reports.append(Request(parent, 1, 1, "commit", work))
    site.end(parent)
    site.end(child := site.running()["post"], 1)
    assert (site.get(child).parent, to_repair(site)) == (parent, [child])
    site.client.set_ok(child, "posted by hand")
    assert to_repair(site) == []


def test_runs_for_next_month_crowd_out_nothing(site):
    for _ in range(25):
        site.client.submit("post", at="2027-02-10 09:00")
    running, waiting = site.start("post"), site.start("post")
    status = site.client.status()
    assert [run.id for run in status.active[:2]] == [running, waiting]
    assert status.unfinished == {"scheduled": 25, "running": 1, "waiting": 1}


def test_questions_and_deadlines_are_counted_past_those_that_are_listed(site):
    site.client.submit_many("ask", [{}] * 103)
    site.client.submit_many("late", [{}] * 53)
    site.settle()
    status = site.client.status()
    assert (len(status.questions), len(status.deadlines)) == (100, 50)
    assert (status.totals.questions, status.totals.deadlines, status.totals.late) == (103, 53, 53)
    assert (site.client.count(asking=True), len(site.client.deadlines())) == (103, 53)
