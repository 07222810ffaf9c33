"""Thousands of things that wait are not gone through at each step, and none is overlooked."""

import json

from rota.engine.deadlines import monitor
from rota.engine.files import waiters
from rota.engine.gates import file_watch, wait_for


def value(site, sql):
    with site.database.read() as tx:
        return tx.value(sql)


def test_a_heartbeat_reads_few_of_the_file_waits_and_each_file_is_still_found(site, monkeypatch):
    monkeypatch.setattr(waiters, "_IN_TURN", 2)
    monkeypatch.setattr(file_watch, "_MAX_LOOKS", 3)
    site.define("""
        jobs:
          a:
            params: {n: int}
            run: x
            wait_for: [{file: "in/${{ params.n }}/a_*.csv", stable: 1s}, {file: other, stable: 1s}]
    """)
    site.add_node()
    runs = [site.start("a", {"n": n}, date=f"2027-01-{n + 1:02}") for n in range(12)]
    site.pass_time(2)
    read, conditions = [], wait_for.conditions
    with monkeypatch.context() as patch:
        patch.setattr(wait_for, "conditions", lambda *args: read.append(1) or conditions(*args))
        site.pass_time(1)
    assert len(read) == 2
    site.client.waive("a@2027-01-01", "other", reason="It is not sent this year")
    site.write("other", "x")
    for n in (1, 7):
        site.write(f"in/{n}/a_1.csv", "x")
    site.pass_time(4)
    # The date that was waived has not used up the file, although the node had yet to read that.
    assert [each.run for each in site.runner.attempts] == [runs[1]]
    assert "a_*.csv" not in site.get(runs[7]).message


def test_a_listeners_backlog_is_out_of_the_way_and_is_heard_in_order(site):
    site.define("jobs: {a: {run: x, wait_for: {signal: never}, listeners: ['m:f']}}")
    site.client.submit_many("a", [{}] * 5)
    assert value(site, "SELECT count(due) FROM outbox") == 1
    site.settle()
    assert value(site, "SELECT count(due) FROM outbox") == 0
    cursors = []
    while attempts := site.runner.attempts:
        (call,) = attempts
        cursors.append(json.loads(call.params)["event"][0])
        site.end(call.run)
    assert cursors == [each.cursor for each in site.client.events(job="a")]


def test_deadlines_are_forecast_in_slices_and_a_failure_stirs_only_those_behind_it(
    site, monkeypatch
):
    monkeypatch.setattr(monitor, "_SLICE", 1)
    monkeypatch.setattr(monitor, "_PAGE", 2)
    jobs = {}
    for n in range(12):
        jobs[f"first-{n}"] = {"run": "x"}
        jobs[f"last-{n}"] = {"run": "x", "deadline": "20:00"}
        jobs[f"last-{n}"]["schedule"] = {"trigger": f"first-{n}:succeeded"}
    site.define(json.dumps({"jobs": jobs}))
    node = site.add_node(slots=12)
    first, *_ = [site.client.submit(f"first-{n}").id for n in range(12)]
    node.step()
    assert 0 < value(site, f"SELECT count(*) FROM deadlines WHERE look_at > {site.now}") < 12
    site.settle()
    assert value(site, "SELECT count(DISTINCT look_at) FROM deadlines") > 2
    assert site.now + 150 <= value(site, "SELECT min(look_at) FROM deadlines") < site.now + 300
    looked, look_at = [], monitor._look_at
    monkeypatch.setattr(monitor, "_look_at", lambda *a: looked.append(a[1].job) or look_at(*a))
    site.end(first, code=1)
    assert looked == ["last-0"]
    assert [each.job for each in site.client.events(types="deadline.at_risk")] == ["last-0"]
