"""Searches, events and retention."""

import pytest

import rota
from rota.model.event_types import TYPES
from rota.operations.runs import queries

DAY = 86400
JOBS = """
    locks: {l: 1}
    jobs:
      a: {run: x, keep: 1d}
      kept: {run: x, keep: forever}
      locked: {run: x, keep: 1d, locks: [l]}
      loop:
        keep: 1d
        params: {rows: json}
        steps:
          - name: each
            for_each: "${{ params.rows }}"
            steps: [{name: s, if: "false", run: x}]
          - {name: last, ask: Done?}
"""


def ids(site, **search):
    return [run.id for run in site.client.runs(**search)]


def test_runs_are_found_by_every_key_a_page_at_a_time(site, monkeypatch):
    monkeypatch.setattr("rota.client.runs.MAX_PAGE", 2)
    site.define(JOBS)
    for hour in (12, 9, 11, 10, 13):
        site.start("a", at=f"2027-01-04 {hour:02}:00")
    site.jump_to("2027-01-04 12:30")
    site.drive(lambda run: run.id % 2 * 7)
    assert ids(site, since="2027-01-04 09:30", until="2027-01-04 13:01") == [5, 1, 3, 4]
    assert (ids(site, return_code=7), ids(site, return_code=0)) == ([3, 1], [4, 2])
    assert (ids(site, owner="ann", ids=[5, 2, 99]), ids(site, owner="bob")) == ([5, 2], [])
    assert site.client.remove_matching(status="failed") == 2
    assert (site.client.remove_matching(job="a"), ids(site)) == (2, [5])


def test_retention_takes_whole_ended_trees_and_keeps_what_people_did(site):
    site.define(JOBS)
    gone, kept, locked = (site.start(job) for job in ("a", "kept", "locked"))
    site.drive(lambda run: {"ending": "lost"} if run.id == locked else 1)
    site.client.set_ok(gone, "it was fine")
    chain = site.start("loop", {"rows": list(range(300))})
    site.jump(2 * DAY)
    assert (ids(site, top=True), site.client.count()) == ([chain, locked, kept], 603)
    site.client.answer(chain, True)
    site.client.release(locked)
    site.jump(2 * DAY)
    assert 1 < site.client.count() < 603  # a batch at a time
    site.pass_time(5)
    assert ids(site) == [kept]
    assert [each.note for each in site.client.events(run=gone)] == ["it was fine"]
    assert sum(each.data["runs"] for each in site.client.events(types="site.pruned")) == 603
    site.jump(8 * 366 * DAY)
    assert {each.run for each in site.client.events()} <= {kept, None}


def test_events_are_chosen_by_type_and_subject(site):
    site.define("jobs: {a: {run: x, schedule: every 1h}, b: {run: x}}")
    site.jump(3600)
    site.client.pause("a", "month end")
    site.start("b")
    site.drive()
    assert {each.type for each in site.client.events()} <= set(TYPES)
    (paused,) = site.client.events(types="schedule.p*", schedule="a", audit=True)
    assert (paused.actor, paused.note) == ("ann", "month end")
    assert [each.job for each in site.client.events(paused.cursor, types=["run.created"])] == ["b"]
    with pytest.raises(rota.InvalidError, match=r'Did you mean "run\.finished"'):
        list(site.client.events(types="run.finish_ed"))


def test_a_jump_of_the_clock_is_reported(site):
    site.define(JOBS)
    site.pass_time(2)
    site.now -= 120
    site.pass_time(1)
    assert [each.data["seconds"] for each in site.client.events(types="clock.*")] == [-120]


def test_a_failed_run_is_kept_until_its_deadline(site):
    site.define("jobs: {a: {run: x, keep: 1h, deadline: {by: '12:00'}}}")
    site.end(site.start("a"), 1)
    site.jump_to("2027-01-04 11:30")
    site.jump_to("2027-01-04 12:00")
    assert len(list(site.client.events(types="deadline.missed"))) == 1
    site.pass_time(2 * 3600, 3600)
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
    site.pass_time(3 * 3600, 3600)
    site.client.release_queue("*")
    assert [run.job for run in site.drive()] == ["inner/tell"]
    site.pass_time(3 * 3600, 3600)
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
