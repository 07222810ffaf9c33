import pytest

import rota
from rota.engine.runs.finish import MAX_CRASH_RETRIES

JOBS = "jobs: {pay: {run: x, retries: 3}, report: {call: 'm:f', on_crash: retry}}"


def lose_first_node(site):
    lost = site.engines.pop(0)
    site.add_node(lease=5)
    site.pass_time(7)
    return lost


@pytest.fixture(autouse=True)
def one_node(site):
    site.define(JOBS)
    site.add_node(lease=5)


def test_a_lost_run_is_unknown_or_retried_as_its_job_says(site):
    pay, report = site.start("pay"), site.start("report")
    lose_first_node(site)
    assert site.state(pay) == "unknown"
    assert [attempt[:2] for attempt in site.runner.attempts] == [(report, 2)]


def test_a_node_that_beats_is_never_lost_whatever_the_clock_says(site):
    run = site.start("pay")
    site.add_node(lease=5)
    for jump in (3600, -7200, 1, 1, 1, 1, 1, 1, 1):
        site.jump(jump)
    assert site.state(run) == "running"


def test_crash_retries_are_bounded(site):
    run = site.start("report")
    for _ in range(MAX_CRASH_RETRIES + 1):
        lose_first_node(site)
    assert (site.state(run), site.get(run).attempt) == ("unknown", MAX_CRASH_RETRIES + 1)


def test_a_stalled_nodes_report_cannot_overwrite_the_next_attempt(site):
    run = site.start("report")
    stalled = lose_first_node(site)
    stalled.runner.end(run, 9)
    while stalled.step() == 0:
        pass
    assert (site.state(run), site.get(run).attempt) == ("running", 2)
    assert site.client.history(run)[-1].type == "run.reported_late"


def test_a_late_report_replaces_unknown(site):
    run = site.start("pay")
    stalled = lose_first_node(site)
    old = stalled.node
    site.engines.append(stalled)
    site.end(run, outputs={"paid": 3})
    assert (site.state(run), site.get(run).outputs) == ("succeeded", {"paid": 3})
    assert stalled.node != old


def test_a_lost_batch_spends_no_retry_and_then_goes_singly(site):
    site.end(site.start("report"), seconds=0.0001)
    site.client.submit_many("report", [{}] * 40)
    site.settle()
    assert len(site.runner.attempts) == 40
    lose_first_node(site)
    site.end(site.runner.attempts[0].run, seconds=0.0001)
    assert [len(batch) for batch in site.runner.batches] == [1] * 4


def test_a_claim_whose_commit_went_unanswered_is_started_once(site, monkeypatch):
    run = site.client.submit("pay")
    kind = type(site.database._idle[0])
    commit = kind.commit

    def unanswered(self, *args):
        commit(self, *args)
        raise rota.DatabaseError("the line went dead")

    with monkeypatch.context() as patch, pytest.raises(rota.DatabaseError):
        patch.setattr(kind, "commit", unanswered)
        site.settle()
    assert site.state(run) == "running" and not site.runner.begun
    site.settle()
    assert [attempt[:2] for attempt in site.runner.begun] == [(run.id, 1)]


def test_a_draining_node_takes_nothing_and_keeps_beating(site):
    run = site.start("pay")
    site.engines[0].draining = True
    later = site.start("pay")
    assert site.state(later) == "queued"
    site.add_node(lease=5)
    site.pass_time(15)
    assert site.state(run) == "running"
