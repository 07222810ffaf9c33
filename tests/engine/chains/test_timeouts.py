"""A chain that times out is not retried where that would be unsafe."""

HOUR = 3600


def test_a_chain_is_not_retried_over_half_an_undo(site):
    site.define("""
        jobs:
          undo: {run: x}
          inner:
            timeout: 1h
            retries: 1
            steps: [{name: a, run: x, on: {failed: {undo: undo, restart: step}}}]
          outer: {retries: 1, steps: [{name: a, job: inner}]}
    """)
    site.start("outer")
    site.end(site.running()["a"], 1)
    site.jump(HOUR)
    site.end(site.running()["undo"], None, "killed")
    assert [(site.state(run), site.get(run).attempt) for run in (2, 1)] == [
        ("killed/timeout", 1),
        ("failed", 1),
    ]


def test_a_held_chain_times_out_and_is_not_retried(site):
    site.define("jobs: {c: {timeout: 1h, retries: 1, steps: [{name: a, run: x}]}}")
    site.client.hold(site.start("c"))
    site.jump(HOUR)
    assert site.runner.stops == [(2, True)]
    site.end(2, None, "killed")
    assert (site.state(1), site.running()) == ("killed/timeout", {})
