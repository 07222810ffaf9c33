"""A repair neither repeats work that a chain has taken up again nor drops steps in silence."""

import pytest

import rota
from rota.client import Client
from rota.operations.session import Session

LOOP = """
jobs:
  post: {params: {entity: string}, run: x}
  close:
    steps:
      - {name: load, run: x}
      - name: post
        for_each: {rows: [{code: DE}, {code: NO}]%s}
        job: post
        with: {entity: "${{ row.code }}"}
        on: {failed: %s}
      - {name: report, run: x}
"""
NESTED = """
jobs:
  top:
    steps:
      - name: sub
        on: {%s}
        steps:
          - name: work
            calls: [{name: a, run: x}, {name: b, run: x, needs: {a: succeeded}}]
          - {name: pay, run: x}
      - {name: last, run: x}
"""


def is_norway(run):
    return run.params.get("entity") == "NO"


def drive_failing(site, wanted, times=1):
    codes = iter([1] * times)
    return site.drive(lambda run: next(codes, 0) if wanted(run) else 0)


def norway(site):
    return [run for run in site.runs("post") if is_norway(run)]


@pytest.mark.parametrize("key", ["", ", key: code"])
@pytest.mark.parametrize("restart", ["failed", "step", "chain"])
def test_a_row_that_a_later_pass_has_posted_is_not_rerun(site, restart, key):
    site.define(LOOP % (key, f"{{restart: {restart}}}"))
    site.start("close")
    drive_failing(site, is_norway)
    old, new = norway(site)
    assert site.client.repair_outlook(old).superseded_by == new.id
    with pytest.raises(rota.StateError, match=f"pass 2 of step post .* as run {new.id}"):
        site.client.rerun(old)
    assert site.drive() == []


def test_only_the_latest_failure_of_a_row_can_be_repaired(site):
    site.define(LOOP % ("", "{ask: Again?, restart: failed}"))
    chain = site.start("close")
    site.drive(is_norway)
    site.client.answer(chain, True)
    site.drive(is_norway)
    old, new = norway(site)
    for repair in (site.client.rerun, site.client.set_ok):
        with pytest.raises(rota.StateError, match="superseded"):
            repair(old, "by hand")
    site.client.rerun(new)
    assert [run.job for run in site.drive()] == ["post", "close/report"]


def test_a_row_is_not_rerun_while_its_chain_is_on_its_way_back_to_it(site):
    site.define(LOOP % ("", "{restart: chain}"))
    site.start("close")
    site.end(site.running()["load"])
    for run in site.runs("post"):
        site.end(run.id, int(is_norway(run)))
    with pytest.raises(rota.StateError, match="went back to step load"):
        site.client.rerun(norway(site)[0])


def test_a_row_that_its_chain_went_on_without_can_be_rerun(site):
    site.define(LOOP % ("", "continue"))
    site.start("close")
    site.drive(is_norway)
    site.client.rerun(norway(site)[0])
    assert [run.params for run in site.drive()] == [{"entity": "NO"}]


def test_another_row_in_the_same_place_supersedes_nothing(site):
    rows = site.folder / "rows.csv"
    rows.write_text("code\nNO\n")
    text = LOOP % ("", "{ask: Again?, restart: step}")
    site.define(text.replace("rows: [{code: DE}, {code: NO}]", "csv: rows.csv"))
    chain = site.start("close")
    site.drive(is_norway)
    rows.write_text("code\nSG\n")
    site.client.answer(chain, True)
    site.drive()
    site.client.rerun(norway(site)[0])
    assert [run.params for run in site.drive()] == [{"entity": "NO"}]


def test_a_call_of_an_inner_chain_that_was_restarted_is_not_rerun(site):
    site.define(NESTED % "failed: {restart: step}")
    site.start("top")
    drive_failing(site, lambda run: run.job == "top/sub/pay")
    with pytest.raises(rota.StateError, match="pass 2 of step sub"):
        site.client.rerun(site.runs("top/sub/pay")[0])


def test_a_chain_is_not_set_ok_over_its_remaining_steps_unasked(site):
    site.define(NESTED % "")
    top = site.start("top")
    site.end(call := site.running()["a"], 1)
    outlook = site.client.repair_outlook(top)
    assert outlook.undone == ["sub/work/b", "sub/pay", "last"]
    assert [each.run for each in outlook.calls] == [call]
    with pytest.raises(rota.StateError, match=f"sub/work/b, sub/pay, last.*run {call} "):
        site.client.set_ok(top, "by hand")
    assert site.state(top) == "failed"
    assert site.client.set_ok(top, "all by hand", skip_rest=True).status == "succeeded"
    assert site.drive() == []


def test_a_canceled_chain_is_pointed_to_a_rerun(site):
    site.define(NESTED % "")
    top = site.client.cancel(site.start("top", at="2027-02-01 08:00"))
    with pytest.raises(rota.StateError, match=f"sub, last.*rota rerun {top.id} --failed"):
        site.client.set_ok(top, "by hand")


def test_a_chain_that_failed_at_its_last_step_is_simply_set_ok(site):
    site.define(NESTED % "")
    top = site.start("top")
    site.drive(lambda run: run.job == "top/last")
    assert site.client.set_ok(top, "by hand").forced


@pytest.mark.parametrize("how", ["rerun", "set_ok"])
def test_a_run_whose_definition_cannot_be_read_can_be_repaired(site, how):
    site.define("jobs: {post: {params: {entity: string}, run: x}}")
    site.end(run := site.start("post", {"entity": "NO"}), 1)
    site.define("jobs: {post: {params: {entity: string}, run: y}}")
    with site.database.write() as tx:
        tx.execute("UPDATE definitions SET spec = ? WHERE number = 1", '{"of_a_newer_rota": 1}')
    client = Client(Session(site.database))
    mended = client.rerun(run, latest=True) if how == "rerun" else client.set_ok(run, "by hand")
    assert mended.params == {"entity": "NO"}
    assert mended.status == ("queued" if how == "rerun" else "succeeded")


def test_after_a_failed_undo_it_is_the_undo_that_lets_the_chain_go_on(site):
    steps = "[{name: a, run: x, on: {failed: {undo: u, restart: failed}}}, {name: b, run: x}]"
    site.define(f"jobs: {{u: {{run: x}}, c: {{steps: {steps}}}}}")
    chain = site.start("c")
    _, undo = site.drive(lambda run: 1)
    assert [call.run for call in site.client.repair_outlook(chain).calls] == [undo.id]
