CHAIN = """
    jobs:
      double: {params: {n: int}, run: x}
      chain:
        params: {region: {default: emea}}
        env: {A: chain, B: chain}
        steps:
          - {name: count, run: x, env: {B: "${{ params.region }}"}}
          - name: both
            calls:
              - {name: left, job: double, with: {n: "${{ steps.count.outputs.rows }}"}}
              - name: right
                steps: [{name: inner, run: x}]
          - {name: last, run: [x, "${{ steps.both.calls.left.outputs.twice }}"]}
"""


def steps(site, run):
    return [step.status for step in site.get(run).steps]


def test_steps_go_in_order_and_pass_outputs_on(site):
    site.define(CHAIN)
    run = site.start("chain", date="2026-12-31")
    assert steps(site, run) == ["running", "pending", "pending"]
    assert site.runner.attempts[0].body.env == {"A": "chain", "B": "emea"}
    site.end(site.running()["count"], outputs={"rows": "21"})
    both = site.running()
    assert site.get(both["double"]).params == {"n": 21}
    assert site.get(both["inner"]).params == {"region": "emea"}
    site.end(both["double"], outputs={"twice": 42})
    assert "last" not in site.running()
    site.end(both["inner"])
    assert site.runner.attempts[0].body.argv == ("x", "42")
    site.drive()
    assert site.state(run) == "succeeded"
    assert {str(each.date) for each in site.client.tree(run)} == {"2026-12-31"}


def test_a_failure_fails_the_chain_and_names_the_call(site):
    site.define(CHAIN)
    run = site.start("chain")
    site.drive(lambda each: {"code": 3 * (each.job == "double"), "outputs": {"rows": 1}})
    assert site.get(run).message == "step both/left failed: exit code 3"
    assert steps(site, run) == ["succeeded", "failed", "skipped"]


def test_a_missing_output_fails_the_call_that_needs_it(site):
    site.define(CHAIN)
    run = site.start("chain")
    site.drive()
    assert site.state(run) == "failed" and "has no 'rows'" in site.get(run).message


def test_a_join_starts_once_when_its_calls_end_together(site):
    site.define(CHAIN)
    site.start("chain")
    site.end(site.running()["count"], outputs={"rows": 1})
    for run in site.running().values():
        site.runner.end(run, outputs={"twice": 2})
    site.settle()
    assert len(site.runs("chain/last")) == 1


def test_killing_a_chain_kills_its_calls_and_waits_for_them(site):
    site.define(CHAIN)
    run = site.start("chain")
    site.end(site.running()["count"], outputs={"rows": 1})
    site.client.kill(run)
    site.settle()
    assert site.state(run) == "running" and len(site.runner.stops) == 2
    ended = site.drive(lambda _: {"ending": "killed"})
    assert [site.state(each) for each in ended] == ["killed/parent"] * 2
    assert site.state(run) == "killed/operator"


def test_a_chain_times_out_and_is_retried_from_the_top(site):
    site.define("jobs: {c: {timeout: 1h, retries: 1, steps: [{name: a, run: x}]}}")
    run = site.start("c")
    for _ in range(2):
        site.jump(3600)
        site.end(site.running()["a"], ending="killed")
    assert (site.state(run), site.get(run).attempt) == ("killed/timeout", 2)


def test_a_canceled_chain_is_not_retried_at_its_timeout(site):
    site.define("jobs: {c: {timeout: 1h, retries: 1, steps: [{name: a, run: x}]}}")
    site.client.cancel(run := site.start("c"))
    site.jump(3600)
    site.end(site.running()["a"], ending="killed")
    assert site.state(run) == "canceled"


def test_a_chain_under_way_can_call_a_job_that_has_been_retired(site):
    site.define("jobs: {old: {run: x}, c: {steps: [{name: a, job: old}]}}")
    run = site.client.submit("c")
    site.define("jobs: {new: {run: x}, c: {steps: [{name: a, job: new}]}}")
    assert [each.job for each in site.drive()] == ["old"] and site.state(run) == "succeeded"


def test_a_value_with_no_text_fails_its_own_run(site):
    site.define("""jobs: {c: {steps: [{name: a, run: [x, "${{ date - date }}"]}]}}""")
    assert "cannot be written as text" in site.get(site.start("c")).message
