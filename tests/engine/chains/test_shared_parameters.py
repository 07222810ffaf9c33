"""A loop's rows share their chain's large parameters, and see them as their own."""

import json

import pytest

RATES = {f"currency {n}": n for n in range(2000)}
ROWS = [{"code": n} for n in range(30)]
JOBS = """
jobs:
  book: {run: x, params: {table: json, code: int}}
  unbook: {run: x, params: {table: json, code: int}}
  in-place:
    params: {rates: json, rows: table, day: string}
    steps: [{name: each, for_each: "${{ params.rows }}", run: x}]
  nested:
    params: {rates: json, rows: table, day: string}
    steps: [{name: each, for_each: "${{ params.rows }}", steps: [{name: inner, run: x}]}]
  named:
    params: {rates: json, rows: table, day: string}
    steps:
      - name: each
        for_each: "${{ params.rows }}"
        job: book
        with: {table: "${{ params.rates }}", code: "${{ row.code }}"}
        on: {failed: {restart: failed, undo: unbook}}
  spelt-out:
    params: {rates: json, rows: table, day: string}
    steps:
      - {name: each, for_each: "${{ params.rows }}", run: x, stdin: "${{ params.rates }}"}
"""


def start(site, job):
    site.define(JOBS)
    return site.start(job, {"rates": RATES, "rows": ROWS, "day": "Monday"})


def stored_bytes(site):
    with site.database.read() as tx:
        columns = ("params FROM live", "params FROM runs", "data FROM calls")
        return sum(len(text or "") for each in columns for text in tx.column(f"SELECT {each}"))


@pytest.mark.parametrize(
    ("job", "name"), [("in-place", "rates"), ("nested", "rates"), ("named", "table")]
)
def test_each_row_sees_a_large_parameter_that_is_stored_once(site, job, name):
    chain = start(site, job)
    shown = site.drive()
    assert site.state(chain) == "succeeded"
    assert [json.loads(each.params)[name] for each in site.runner.begun] == [RATES] * len(ROWS)
    assert [run.params[name] for run in shown] == [RATES] * len(ROWS)
    assert stored_bytes(site) < 2 * len(json.dumps(RATES))


def test_an_undo_and_a_rerun_get_a_shared_parameter(site):
    chain, failed = start(site, "named"), []

    def fail_once(run):
        fails = run.job == "book" and run.params["code"] == 7 and not failed
        failed.extend([run.id] * fails)
        return fails

    undo = next(run for run in site.drive(fail_once) if run.job == "unbook")
    assert (undo.params, site.state(chain)) == ({"table": RATES, "code": 7}, "succeeded")
    site.client.rerun(site.runs("book")[0].id)
    assert [run.params for run in site.drive()] == [{"table": RATES, "code": 0}]


def test_a_loop_that_would_store_too_much_starts_no_row(site, monkeypatch):
    monkeypatch.setattr("rota.engine.chains.arguments.MAX_STEP_BYTES", 10 * len(json.dumps(RATES)))
    chain = start(site, "spelt-out")
    assert site.drive() == []
    assert site.state(chain) == "failed"
    assert "30 calls with" in site.get(chain).message
    assert stored_bytes(site) < 2 * len(json.dumps(RATES))
