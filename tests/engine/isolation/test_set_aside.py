"""One bad thing stops only itself."""

import json

import pytest

from rota.engine.runs import finish

from support.damage import add_newer_key, restart

JOBS = """
locks: {ledger: 2}
queues: {narrow: {limit: 1}}
blackouts: {freeze: {from: "2027-01-05 00:00", to: "2027-01-06 00:00", jobs: good}}
jobs:
  bad: {run: x, locks: [ledger], notify: {to: "json://127.0.0.1:9"}}
  good: {run: x, locks: [ledger], queue: narrow}
  after: {run: x, deadline: {by: "23:00"}}
  chain:
    steps: [{name: first, job: good}, {name: second, job: bad}]
  pair:
    steps: [{name: both, calls: [{name: a, run: x}, {name: b, run: x}]}, {name: last, run: x}]
schedules:
  hourly: {job: bad, when: "30 * * * *"}
  other: {job: good, when: "30 * * * *"}
  follower: {job: after, trigger: "good:succeeded"}
"""


@pytest.fixture(autouse=True)
def defined(site):
    site.define(JOBS)


def notes(site, kind):
    return [each.note for each in site.client.events(types=[kind])]


def messages(site):
    return [
        json.loads(a.params)["title"]
        for a in site.runner.begun
        if "notification_call" in str(a.body.call)
    ]


def test_the_runs_of_an_unreadable_job_fail_at_once_and_others_go_on(site):
    bad = [site.client.submit("bad").id for _ in range(30)]
    good = site.client.submit("good").id
    add_newer_key(site, "job", "bad")
    site.settle()
    assert {site.state(run) for run in bad} == {"failed/set_aside"}
    assert site.state(good) == "running"
    assert "the key from_the_future is unknown" in site.get(bad[0]).message
    assert len(notes(site, "run.set_aside")) == 30
    assert "set aside" in messages(site)[0]


def test_a_run_of_an_unreadable_job_can_be_explained_and_canceled(site):
    run = site.client.submit("bad", at="2027-02-01 00:00").id
    add_newer_key(site, "job", "bad")
    assert "cannot be read" in site.client.why(run).facts[0].text
    assert site.client.cancel(run).status == "canceled"


@pytest.mark.parametrize(("kind", "name"), [("job", "bad"), ("schedule", "hourly")])
def test_an_unreadable_schedule_is_reported_once_and_others_fire(site, kind, name):
    add_newer_key(site, kind, name)
    site.jump(1800)
    site.pass_time(180, 60)
    assert (site.runs("bad"), len(site.runs("good"))) == ([], 1)
    assert (len(notes(site, "schedule.broken")), len(messages(site))) == (1, 1)


@pytest.mark.parametrize(("kind", "name"), [("job", "after"), ("schedule", "follower")])
def test_an_unreadable_follower_says_which_signal_it_missed(site, kind, name):
    add_newer_key(site, kind, name)
    site.end(run := site.start("good"))
    assert site.state(run) == "succeeded"
    (note,) = notes(site, "schedule.broken")
    assert "the signal good:succeeded for 2027-01-04" in note


def test_a_call_of_an_unreadable_job_fails_and_its_chain_acts_on_that(site):
    chain = site.start("chain")
    add_newer_key(site, "job", "bad")
    site.end(site.running()["good"])
    assert site.state(chain) == "failed"
    assert "the stored job bad cannot be read" in site.get(chain).message


@pytest.mark.parametrize(
    ("kind", "name"), [("blackout", "freeze"), ("lock", "ledger"), ("queue", "narrow")]
)
def test_what_can_be_read_of_a_restraint_still_holds(site, kind, name):
    add_newer_key(site, kind, name)
    first, second = site.start("good"), site.start("good")
    assert [site.state(run) for run in (first, second)] == ["running", "queued"]
    site.end(first)
    site.end(second)
    site.client.pause("other")
    site.client.pause("hourly")
    site.jump_to("2027-01-05 12:00")
    assert site.state(site.start("good")) == "waiting/blackout"
    restart(site)
    site.jump(2)
    assert len(notes(site, f"{kind}.broken")) == 1


def test_a_run_with_damaged_state_is_set_aside(site):
    bad, good = site.client.submit("after").id, site.client.submit("good").id
    with site.database.write() as tx:
        tx.execute("UPDATE live SET state = '{\"cut' WHERE id = ?", bad)
    site.settle()
    assert [site.state(run) for run in (bad, good)] == ["failed/set_aside", "running"]


def test_a_value_that_the_database_refuses_is_traced_to_its_run(site):
    runs = [site.start("after") for _ in range(3)]
    for run, code in zip(runs, (0, 2**70, 0), strict=True):
        site.runner.end(run, code)
    site.settle()
    assert [site.state(run) for run in runs] == ["succeeded", "unknown/set_aside", "succeeded"]
    assert "the database refused a value" in site.get(runs[1]).message


def test_an_error_that_does_not_come_again_sets_nothing_aside(site, monkeypatch):
    real, errors = finish.take_outcome, [MemoryError()]

    def fail_once(*args):
        real(*args)
        if errors:
            raise errors.pop()

    monkeypatch.setattr(finish, "take_outcome", fail_once)
    site.end(run := site.start("after"))
    assert (site.state(run), errors, notes(site, "run.set_aside")) == ("succeeded", [], [])


def test_a_chain_that_is_set_aside_repeats_no_call_that_has_succeeded(site, monkeypatch):
    chain = site.start("pair")
    calls = site.running()
    with monkeypatch.context() as patch:
        patch.setattr("rota.engine.chains.advance.advance", lambda *_: 1 / 0)
        site.end(calls["a"])
    assert site.state(chain) == "unknown/set_aside"
    site.end(calls["b"])
    again = site.client.rerun(chain, failed=True).id
    assert [run.job for run in site.drive()] == ["pair/last"]
    assert site.state(again) == "succeeded"


def test_a_far_date_that_an_earlier_release_let_in_holds_up_nothing(site):
    run = site.client.submit("good").id
    with site.database.write() as tx:
        tx.execute("UPDATE live SET date = '9999-12-31'")
        tx.execute("UPDATE deadlines SET date = '9999-12-31'")
    site.settle()
    assert site.state(run) == "running"
    site.end(run)
    assert site.state(run) == "succeeded"


def test_an_error_that_belongs_to_no_item_is_raised(site, monkeypatch):
    site.settle()
    monkeypatch.setattr("rota.engine.engine.read_agenda", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        site.settle()
