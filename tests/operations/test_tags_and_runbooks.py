import json

import pytest

import rota
from rota.errors import NotFoundError

JOBS = """
jobs:
  post: {run: x, tags: [SOX, daily], schedule: "0 22 * * *"}
  pay: {run: x, tags: daily, schedule: "0 22 * * *"}
  close:
    runbook: https://wiki.example/close
    notify: {to: "json://127.0.0.1"}
    steps: [{name: a, job: pay}]
"""


def test_jobs_runs_days_and_bulk_actions_go_by_tag(site):
    site.define(JOBS)
    post, pay = (site.client.submit(job).id for job in ("post", "pay"))
    assert [job.name for job in site.client.jobs(tag="daily")] == ["pay", "post"]
    assert [each.job for each in site.client.day("2027-01-05", tag="Sox")] == ["post"]
    assert [run.id for run in site.runs(tag="daily")] == [post, pay]
    assert [site.runs(job, tag="sox") for job in ("pay", "pa*")] == [[], []]
    site.client.act_on_matching("cancel", "enough", tag="sox")
    assert [site.state(post), site.state(pay)] == ["canceled", "queued"]
    with pytest.raises(NotFoundError, match='Did you mean "daily"'):
        site.client.count(tag="dayly")


def test_a_runbook_is_in_why_for_the_runs_below_too_and_in_the_message(site):
    site.define(JOBS)
    url = "https://wiki.example/close"
    assert site.client.why("close", "2027-01-04").runbook == url
    run = site.start("close")
    site.end(run + 1, 1)
    assert [site.client.why(each).runbook for each in (run, run + 1)] == [url, url]
    (message,) = site.runner.attempts
    assert json.loads(message.params)["text"].endswith(f"Runbook: {url}")


@pytest.mark.parametrize("keys", ["runbook: 'javascript:alert(1)'", "tags: 'daily, sox'"])
def test_what_is_no_link_or_no_tag_is_refused(site, keys):
    with pytest.raises(rota.DefinitionError, match=r"http|List several"):
        site.define(f"jobs: {{a: {{run: x, {keys}}}}}")
