"""People hear, once, of work that cannot go on."""

import json

import pytest

from rota.engine.definitions.catalog import Cache
from rota.engine.maintenance import restore
from rota.engine.transaction import changing
from rota.model.attempts import Outcome

from support.messages import deliver, deliver_for

NOTIFY = "notify: {to: 'json://ops'}\n"


def titles(sent):
    return [each.title.replace(" for 2027-01-04", "") for each in sent]


def test_a_schedule_behind_a_moved_folder_is_told_of_once(site):
    site.define(NOTIFY + "jobs: {feed: {run: x, schedule: every 2s}}")
    for _ in range(2):
        site.add_node(has_folder=lambda folder: folder == "/")
    (sent,) = deliver_for(site, 8)
    assert titles([sent]) == ["Rota: feed has no node to run on"]
    assert f"no live node has the folder {site.folder}" in sent.text
    assert "later firings of the schedule feed" in sent.text
    site.add_node(has_folder=lambda folder: folder == "/")
    assert deliver_for(site, 60, step=5) == []


@pytest.mark.parametrize(
    ("job", "name"),
    [
        ("{run: x, queue: gpu}", "train"),
        ("{run: x, queue: gpu, wait_for: {file: data.csv}}", "train"),
        ("{steps: [{name: fit, run: x, queue: gpu}]}", "train/fit"),
    ],
)
def test_a_queue_that_no_node_serves(site, job, name):
    site.define(NOTIFY + "jobs: {train: " + job + "}")
    site.add_node(queues=["default"])
    site.start("train")
    (sent,) = deliver_for(site, 20)
    assert titles([sent]) == [f"Rota: {name} has no node to run on"]
    assert "no live node serves the queue gpu" in sent.text


def test_outside_work_that_no_node_can_follow(site):
    job = "{queue: gpu, external: {adapter: command, start: x, poll: y}}"
    site.define(NOTIFY + "jobs: {train: " + job + "}")
    site.add_node(queues=["default"])
    site.add_node(queues=["gpu"], lease=10)
    run = site.start("train")
    site.engines.pop().leave()
    assert titles(deliver_for(site, 60, step=2)) == ["Rota: train has no node to run on"]
    assert site.get(run).phase is not None


def test_a_backlog_is_one_message_and_another_job_is_a_second(site):
    site.define(NOTIFY + "jobs: {a: {run: x, queue: gpu}, b: {run: x, queue: gpu}}")
    site.add_node(queues=["default"])
    site.client.submit_many("a", [{}] * 50)
    assert titles(deliver_for(site, 10)) == ["Rota: a has no node to run on"]
    site.start("a")
    site.start("b")
    assert titles(deliver_for(site, 10)) == ["Rota: b has no node to run on"]


def test_nobody_is_told_of_a_busy_node_or_a_held_queue(site):
    site.define(NOTIFY + "jobs: {a: {run: x}, b: {run: x, queue: gpu}}")
    site.add_node(slots=1, queues=["default"])
    site.client.hold_queue("gpu")
    for job in "aab":
        site.start(job)
    assert deliver_for(site, 60, step=2) == []


def test_a_hold_that_nobody_asked_for_is_told_of(site):
    site.define(NOTIFY + "jobs: {a: {run: x}}")
    with changing(site.database, Cache()) as change:
        restore.hold_all(change, "the database was restored", restore.ACTOR)
    site.start("a")
    (sent,) = deliver_for(site, 60, step=2)
    assert "every queue is held: the database was restored" in sent.text
    assert "rota release --queue '*'" in sent.text


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_node_has_one_lease_in_which_to_restart(site, comes_back):
    site.define(NOTIFY + "jobs: {a: {run: x, queue: gpu}}")
    site.add_node(queues=["default"])
    site.add_node(queues=["gpu"])
    site.engines.pop().leave()
    site.start("a")
    assert deliver_for(site, 20, step=2) == []
    if comes_back:
        site.add_node(queues=["gpu"])
    assert len(deliver_for(site, 20, step=2)) == (0 if comes_back else 1)


def test_a_retry_that_is_stranded_anew_is_told_of_anew(site):
    site.define(NOTIFY + "jobs: {a: {run: x, queue: gpu, retries: 1, retry_delay: 1m}}")
    site.add_node(queues=["default"])
    run = site.start("a")
    assert len(deliver_for(site, 6)) == 1
    site.add_node(queues=["gpu"])
    site.settle()
    site.end(run, 1)
    site.engines.pop().leave()
    assert len(deliver_for(site, 100, step=5)) == 1


def test_a_run_that_is_older_than_the_notify_reaches_it(site):
    site.define("jobs: {a: {run: x, queue: gpu}}")
    site.client.submit("a")
    site.define(NOTIFY + "jobs: {a: {run: x, queue: gpu}}")
    site.add_node(queues=["default"])
    assert len(deliver_for(site, 6)) == 1


def test_an_address_in_a_file_elsewhere_needs_no_folder_of_the_job(site):
    site.define("jobs: {a: {run: x, notify: {to: {file: /etc/rota/url}}}}")
    site.add_node(has_folder=lambda folder: folder == "/")
    site.start("a")
    assert [each.to for each in deliver_for(site, 8)] == ["/etc/rota/url"]


def emit(site, kind, **details):
    with changing(site.database, Cache()) as change:
        change.event(kind, job="a", schedule="nightly", message="the cause", **details)


@pytest.mark.parametrize(
    ("kind", "title"),
    [
        ("schedule.broken", "Rota: the schedule nightly cannot fire"),
        ("schedule.blocked", "Rota: the schedule nightly is held up"),
        ("deadline.set_aside", "Rota: a has a deadline that cannot be watched"),
        ("listener.failed", "Rota: a has a listener that fails"),
    ],
)
def test_stuck_is_heard_by_default_and_can_be_left_out(site, kind, title):
    site.define(NOTIFY + "jobs: {a: {run: x, notify: {to: 'json://own', on: failed}}}")
    emit(site, kind)
    (sent,) = deliver(site)
    assert (sent.to, sent.title) == ("ops", title)
    assert "the cause" in sent.text


def test_a_listener_that_fails_is_told_of(site):
    site.folder.joinpath("hooks.py").write_text("def hear(event): ...")
    site.define(NOTIFY + "jobs: {a: {run: x, listeners: [{call: 'hooks:hear', on: run.started}]}}")
    site.start("a")
    (call,) = [each for each in site.runner.attempts if each.is_of_outbox]
    site.runner.batches.remove([call])
    site.runner.reports.append(Outcome(call.run, call.number, "failed", message="no ticket"))
    (sent,) = deliver(site)
    assert "has a listener that fails" in sent.title and "no ticket" in sent.text


@pytest.mark.parametrize(("kind", "name"), [("job", "a for 2027-01-04"), ("lock", "the lock db")])
def test_a_definition_that_cannot_be_read_is_one_message(site, kind, name):
    site.define(
        NOTIFY
        + """locks: {db: {}}
jobs: {a: {run: x}, b: {run: x, notify: {to: 'json://own', on: failed}}}"""
    )
    site.client.submit("a")
    with site.database.write() as tx:
        newer = """'{"novelty":1' || CASE spec WHEN '{}' THEN '}' ELSE ',' || substr(spec, 2) END"""
        tx.execute(f"UPDATE definitions SET spec = {newer} WHERE kind = ?", kind)
    (sent,) = deliver_for(site, 20, step=5)
    assert name in sent.title and "the key novelty is unknown" in sent.text


def test_what_can_be_read_of_a_newer_definition_is_used(site):
    site.define("jobs: {a: {run: x}}")
    notify = [
        {"to": [{"vault": "hook"}, "json://ops"], "colour": "red"},
        {"to": ["json://own"], "on": ["eclipse", "stuck"]},
        {"to": ["json://other"], "on": ["eclipse"]},
    ]
    newer = json.dumps({"run": "x", "folder": "/", "novelty": 1, "notify": notify})
    with site.database.write() as tx:
        tx.execute("UPDATE definitions SET spec = ? WHERE kind = 'job'", newer)
    emit(site, "schedule.broken")
    assert [each.to for each in deliver(site)] == ["ops", "own"]
