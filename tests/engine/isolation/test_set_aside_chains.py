"""A chain that is set aside neither doubles its calls' work nor holds up its schedule for ever."""

import pytest

from rota.errors import StateError

from support.damage import add_newer_key

JOBS = """
jobs:
  load: {run: x}
  post: {run: x}
  close:
    steps:
      - {name: first, run: x}
      - {name: both, calls: [{name: load, job: load}, {name: post, job: post}]}
      - {name: last, run: x}
  night: {steps: [{name: close, job: close}]}
  rows:
    steps:
      - {name: each, for_each: {rows: [{n: 1}, {n: 2}]}, job: load}
      - {name: last, run: x}
  own: {steps: [{name: only, run: x}]}
"""


def set_aside_midway(site, run):
    """The call `load` has succeeded, and `post` is still at work."""
    site.end(site.running()["first"])
    add_newer_key(site, "job", "close")
    site.end(site.running()["load"])
    assert site.get(run).in_doubt


def apply_again(site):
    site.define(JOBS.replace("run: x", "run: mended"))


def test_the_rerun_that_why_names_repeats_nothing_that_succeeded(site):
    site.define(JOBS)
    set_aside_midway(site, chain := site.start("close"))
    site.end(site.running()["post"], 1)
    assert f"rota rerun {chain} --latest --failed" in site.client.why(chain).facts[0].remedy
    apply_again(site)
    again = site.client.rerun(chain, latest=True, failed=True).id
    assert [run.job for run in site.drive()] == ["post", "close/last"]
    assert site.state(again) == "succeeded"


def test_the_rerun_of_a_loop_repeats_only_its_failed_rows(site):
    site.define(JOBS)
    chain = site.start("rows")
    first, second = site.runs("load")
    add_newer_key(site, "job", "rows")
    site.end(first.id)
    site.end(second.id, 1)
    apply_again(site)
    site.client.rerun(chain, latest=True, failed=True)
    assert [run.job for run in site.drive()] == ["load", "rows/last"]


@pytest.mark.parametrize("job", ["close", "night"])
def test_no_rerun_starts_beside_its_calls_and_a_kill_reaches_them(site, job):
    site.define(JOBS)
    set_aside_midway(site, top := site.start(job))
    post = site.running()["post"]
    apply_again(site)
    with pytest.raises(StateError, match=f"unfinished: run {post}"):
        site.client.rerun(top, latest=True, failed=True)
    site.client.kill(top)
    site.settle()
    assert site.runner.stops == [(post, True)]
    site.end(post, -15)
    site.client.rerun(top, latest=True, failed=True)
    assert [run.job for run in site.drive()] == ["post", "close/last"]


def test_a_call_is_not_rerun_alone_since_the_chains_rerun_would_repeat_it(site):
    site.define(JOBS)
    set_aside_midway(site, chain := site.start("close"))
    site.end(post := site.running()["post"], 1)
    with pytest.raises(StateError, match=f"run {chain} was set aside"):
        site.client.rerun(post)


def test_a_call_in_doubt_is_repeated_under_its_key(site):
    site.define(JOBS)
    chain = site.start("own")
    add_newer_key(site, "job", "own")
    site.end(call := site.running()["only"])
    assert "exit code 0" in site.get(call).message
    apply_again(site)
    site.client.rerun(chain, latest=True, failed=True)
    site.settle()
    first, second = site.runner.begun
    assert (second.key, site.get(call).in_doubt) == (first.key, False)


def test_it_holds_up_its_schedule_only_while_a_call_is_at_work(site):
    site.define(JOBS)
    site.client.add_schedule("close", when="* * * * *", overlap="queue")
    site.settle()
    set_aside_midway(site, site.runs("close")[0].id)
    apply_again(site)
    site.jump(60)
    assert list(site.running()) == ["post"]
    site.end(site.running()["post"])
    assert list(site.running()) == ["first"]
