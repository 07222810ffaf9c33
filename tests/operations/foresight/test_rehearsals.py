"""Rehearsals, and what a change does to the plan."""

import textwrap
from datetime import timedelta

import pytest

import rota
from rota.testing import rehearse

from support.real import until

MONTH = "2027-05-01", "2027-05-31"
SITE = """
    timezone: Europe/London
    calendars: {england: {holidays: GB-ENG}}
    locks: {ledger: 1}
    jobs:
      close:
        schedule: {when: last business day of month at 22:00, calendar: england}
        wait_for: [{signal: fx}, {file: "bank_${{ date }}.csv"}]
        locks: [ledger]
        deadline: "06:00"
        steps:
          - {name: find, call: "nowhere:find", expect: 1h}
          - name: post
            for_each: "${{ steps.find.outputs.entities }}"
            run: [post, "${{ row.code }}"]
            expect: 2h
          - {name: sign, ask: Sign off?}
          - {name: risk, external: {adapter: command, start: "false"}, expect: 1h}
      tidy: {schedule: "0 23 28 * *", locks: [ledger], run: "false"}
      report: {schedule: {trigger: "close:succeeded && approved"}, run: "false"}
      feed: {schedule: {trigger: landed}, run: "false"}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "jobs.yaml").write_text(textwrap.dedent(SITE))
    return tmp_path / "jobs.yaml"


def tops(found):
    return {run.job: run.status for run in found.runs if run.parent is None}


def test_the_outside_world_is_on_time_and_that_is_said(path):
    found = rehearse(path, *MONTH)
    assert (found.ok, tops(found)) == (
        True,
        dict.fromkeys(["close", "tidy", "report"], "succeeded"),
    )
    assert [(wait.job, wait.seconds) for wait in found.lock_waits] == [("tidy", 3 * 3600)]
    said = " ".join(found.assumptions)
    for words in (
        "signal fx comes on time",
        "files for close",
        "are yes",
        "made-up",
        "not: landed",
    ):
        assert words in said


def test_what_if(path):
    assert tops(rehearse(path, *MONTH, fail="close/risk")) == {
        "close": "failed",
        "tidy": "succeeded",
    }
    assert tops(rehearse(path, *MONTH, refuse="close"))["close"] == "failed"
    slow = rehearse(path, *MONTH, slow={"close": "9h"})
    assert [(each.job, each.missed) for each in slow.deadlines] == [("close", True)]
    assert [run.job for run in rehearse(path, *MONTH, late={"fx": "never"}).unfinished] == ["close"]
    fed = rehearse(path, *MONTH, signals={"landed": "0 7 * * mon"})
    assert sum(run.job == "feed" for run in fed.runs) == 5
    with pytest.raises(rota.NotFoundError, match='Did you mean "close"'):
        rehearse(path, *MONTH, fail=["clos"])


def test_a_real_night_and_its_rehearsal_agree(live):
    live.define("""
        locks: {l: 1}
        jobs:
          bad: {run: exit 1, retries: 1}
          undo: {run: "true"}
          night:
            schedule: {when: every 1d, count: 1}
            locks: [l]
            steps:
              - name: a
                calls:
                  - {name: x, run: "true"}
                  - {name: y, job: bad, needs: x}
                  - {name: z, run: "true", needs: y}
                on: {failed: {goto: c}}
              - {name: b, run: "true"}
              - {name: c, for_each: {rows: [1, 2], parallel: 1}, run: "true"}
              - {name: d, job: bad, max_starts: 2, on: {failed: {undo: undo, restart: step}}}
          page: {schedule: {trigger: "night:failed"}, locks: [l], run: "true"}
          never: {schedule: {trigger: "night:succeeded"}, run: "true"}
    """)
    found = rehearse(live.folder / "jobs.yaml", "2027-01-04", "2027-01-04", fail=["bad"])
    live.node()
    until(lambda: live.client.count(job="page", status="succeeded"))

    def story(runs):
        return [(r.id, r.job, r.parent, r.status, r.reason, r.attempt, r.cause) for r in runs]

    assert story(found.runs) == story(live.client.runs())[::-1] and len(found.runs) == 10


def test_a_rehearsal_of_the_site_uses_its_history_and_fires_as_the_plan_says(site):
    site.define("jobs: {a: {run: x, schedule: {when: every 7h, overlap: allow}}}")
    site.jump(600)
    site.drive()
    found = site.client.rehearse("2027-02-01", "2027-02-03")
    planned = site.client.plan("2027-02-01", "2027-02-03").firings
    assert [run.due for run in found.runs] == [each.time for each in planned]
    assert site.client.count() == 1


def test_a_change_is_shown_against_the_live_site(site):
    every = "      tick: {schedule: every 7h, run: x}\n"
    site.define(SITE + every)
    file = site.folder / "jobs.yaml"
    assert site.client.compare(*MONTH, file).firings == []
    changed = SITE.replace("GB-ENG", "GB-ENG, open: [2027-05-31]").replace("2h", "7h")
    file.write_text(textwrap.dedent(changed.replace("23 28", "23 2,28") + every))
    found = site.client.compare(*MONTH, file)
    assert [(each.change, each.after.date.day) for each in found.firings] == [
        ("added", 2),
        ("moved", 31),
    ]
    assert [(each.job, each.missed) for each in found.deadlines] == [("close", True)]
    assert site.client.apply(file, dry_run=True).keys["schedule tidy"] == ["when"]
    assert site.client.get_schedule("tidy").definition["when"] == ["0 23 28 * *"]


def test_a_moved_firing_is_paired_with_its_nearest(site):
    site.define("jobs: {a: {run: x, schedule: '0 22 * * mon-fri'}}")
    (file := site.folder / "jobs.yaml").write_text("jobs: {a: {run: x, schedule: '0 23 * * 1-4'}}")
    found = site.client.compare("2027-05-03", "2027-05-09", file).firings
    assert [(each.before.date.day, each.after and each.after.date.day) for each in found] == [
        *((day, day) for day in (3, 4, 5, 6)),
        (7, None),
    ]


def test_an_outside_job_holds_no_slot(path):
    path.write_text("""jobs:
      far: {schedule: "0 9 * * *", expect: 5h, external: {adapter: command, start: x}}
      near: {schedule: ["0 9 * * *", "0 10 * * *"], run: x}
    """)
    found = rehearse(path, "2027-05-03", "2027-05-03", slots=1)
    assert [run.started - run.due for run in found.runs] == [timedelta(0)] * 3
