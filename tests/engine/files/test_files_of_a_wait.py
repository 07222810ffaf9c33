import os
from pathlib import Path

import pytest

from support.files import on_sqlite, put, restart, why


def define(site, keys="", file="in/*.csv", job="load"):
    site.define(f"""
        jobs:
          {job}:
            run: x
            retries: 1
            retry_delay: 0s
            wait_for: {{file: "{file}", stable: 1s, {keys}}}
          other: {{run: x, wait_for: {{file: "{file}", stable: 1s}}}}
    """)


def files_of(site, run):
    """None if it is not running after a few seconds."""
    site.pass_time(3)
    found = [a for engine in site.engines for a in engine.runner.attempts if a.run == run]
    return [Path(path).name for path in found[0].files] if found else None


def start(site, day, job="load"):
    return site.start(job, date=f"2027-01-0{day}")


@pytest.mark.parametrize("file", ["in/*.csv", "in"])
def test_only_new_files_meet_a_later_dates_wait(site, file):
    define(site, file=file)
    put(site, "in/b.csv", "in/a.csv")
    assert files_of(site, start(site, 1)) == ["a.csv", "b.csv"]
    site.drive()
    restart(site), site.add_node()
    second = start(site, 2)
    assert files_of(site, second) is None
    for text in (site.get(second).message, why(site, second)):
        assert "has met this wait for 2027-01-01" in text and "rota waive load@2027-01-02" in text
    put(site, "in/c.csv")
    assert files_of(site, second) == ["c.csv"]


@on_sqlite
def test_the_same_date_and_other_jobs_may_use_a_file_again(site):
    define(site)
    put(site, "in/a.csv")
    first = start(site, 1)
    assert files_of(site, first) == ["a.csv"]
    site.end(first, 1)
    assert files_of(site, first) == ["a.csv"]
    site.end(first)
    for run in (site.client.rerun(first).id, start(site, 1), start(site, 2, "other")):
        assert files_of(site, run) == ["a.csv"]


def test_of_two_dates_the_oldest_gets_it_and_a_touch_or_a_waiver_lets_others_go(site):
    define(site, file="in/a.csv")
    site.add_node(), site.add_node()
    third, second, first = (start(site, day) for day in (3, 2, 1))
    put(site, "in/a.csv")
    assert [files_of(site, run) for run in (first, second, third)] == [["a.csv"], None, None]
    os.utime(site.folder / "in/a.csv")
    assert [files_of(site, run) for run in (second, third)] == [["a.csv"], None]
    site.client.waive("load@2027-01-03", f"{site.folder}/in/a.csv", "it is the same")
    assert files_of(site, third) == []


@on_sqlite
def test_a_standing_file_serves_every_date(site):
    define(site, "reuse: true")
    put(site, "in/a.csv")
    assert [files_of(site, start(site, day)) for day in (1, 2)] == [["a.csv"]] * 2


def test_a_renamed_job_knows_its_leftovers(site):
    define(site)
    put(site, "in/a.csv")
    assert files_of(site, start(site, 1)) == ["a.csv"]
    site.drive()
    define(site, job="renamed")
    assert files_of(site, start(site, 2, "renamed")) is None


@on_sqlite
def test_a_chains_calls_are_told_also_in_a_rerun_that_keeps_the_wait(site):
    site.define("""
        jobs:
          load:
            wait_for: {file: "in/*.csv", stable: 1s}
            steps: [{name: one, run: x}, {name: two, run: x}]
    """)
    put(site, "in/a.csv")
    chain = start(site, 1)
    assert files_of(site, chain + 1) == ["a.csv"]
    site.drive(lambda run: run.job == "load/two")
    (site.folder / "in/a.csv").unlink()
    again = site.client.rerun(chain, failed=True).id
    assert files_of(site, again + 1) == ["a.csv"]


@on_sqlite
def test_the_patterns_of_one_folder_share_a_listing(site, monkeypatch):
    site.define("""
        jobs: {a: {run: x, params: {n: int}, wait_for: {file: "in/f${{ params.n }}_*", stable: 0s}}}
    """)
    put(site, "in/f1_a", "in/f10_a", "in/f2")
    site.client.submit_many("a", [{"n": n} for n in range(20)])
    site.settle()
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    site.pass_time(1)
    assert len(listed) <= 1
    assert [run.params["n"] for run in site.drive()] == [1, 10]
