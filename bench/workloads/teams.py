"""A small team's pages in a large site, and a month's report of all of it."""

import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from bench import BenchError
from bench.copying import History
from bench.measuring import peak_memory, until
from bench.processes import started
from bench.sites import ROTA, calling
from bench.workloads.console import Browser, serving, sign_in
from bench.workloads.dependencies import estate

NIGHTS = 31
_TEAMS, _SMALL, _WIDTH = 20, 20, 20
_PLAIN = "approvals runs jobs plan schedules blackouts locks nodes variables audit deadlines report"


def looking(rig):
    jobs = rig.size(2000, least=40)
    with rig.site() as site:
        today = a_month(site, jobs, rig.size(1_000_000, least=4000))
        first = today - timedelta(NIGHTS - 1)
        figures = {"Runs": site.client.count()}
        pages = _pages(site.client.get(f"small1@{today}").id, today)
        cookie = sign_in(site, "operator", "small")
        with serving(site) as port, closing(Browser(port, cookie)) as browser:
            slow = {name: browser.p95(path, rig.size(100, least=2)) for name, path in pages.items()}
        figures["Slowest page p95, ms"] = max(slow.values())
        figures["Job dates in a month's report"] = len(site.client.report(first, today).dates)
        if figures["Job dates in a month's report"] < NIGHTS * jobs:
            raise BenchError("the report lacks some job dates")
        figures |= _report(site, "A week's `--json`", today - timedelta(6), today, "--json")
        for form in ("--json", "--csv", "--html"):
            figures |= _report(site, f"A month's `{form}`", first, today, form)
    return figures | {f"Page p95: {name}, ms": value for name, value in slow.items()}


def in_teams(count):
    jobs = estate(count, calling("nothing"), _WIDTH)
    for number, job in enumerate(jobs.values()):
        job["team"] = f"team{number * _TEAMS // count}"
    jobs["j0"]["schedule"] = "59 23 * * *"
    for number in range(_SMALL):
        above = f"small{number - 1}" if number else "j1"
        jobs[f"small{number}"] = calling("nothing", team="small", after=[above], deadline="21:00")
    return jobs


def a_month(site, count, runs):
    """Runs one night, and copies it to the dates before. Gives its date."""
    site.apply("estate", jobs=(jobs := in_teams(count)))
    today = datetime.now(UTC).date()
    with site.workers():
        site.client.start(f"j0@{today}")
        site.fill(max(1, runs // NIGHTS - len(jobs)))
        until(lambda: not site.value("SELECT count(*) FROM live"), "the night to end", pause=0.25)
    site.close()
    History(site.url, runs).repeat_nights(NIGHTS - 1)
    return today


def _pages(run, today):
    """Every page, and searches that find nothing and so cannot stop early."""
    return {
        "tonight": "/",
        **{name: f"/{name}" for name in _PLAIN.split()},
        "runs, failed (none)": "/runs?status=failed",
        "runs, by date": f"/runs?date={today}",
        "runs, by part of a name": "/runs?q=1",
        "runs, of another's job (none)": "/runs?job=nothing",
        "runs, by owner (none)": "/runs?owner=absent",
        "a run": f"/runs/{run}",
        "a job": "/jobs/small0",
        "a job, explained": f"/jobs/small0?why={today}",
        "audit, every event": "/audit?all=1",
        "audit, by type (none)": "/audit?all=1&type=node.lost",
        "the pulse": "/pulse",
    }


def _report(site, title, first, last, form):
    command = [*ROTA, "report", "--from", first, "--to", last, form, "--db", site.url]
    began, peak = time.perf_counter(), 0.0
    with started(command, stdout=subprocess.DEVNULL) as report:
        while report.poll() is None:
            peak = max(peak, peak_memory(report.pid))
            time.sleep(0.05)
    if report.returncode:
        raise BenchError(f"the report ended with status {report.returncode}")
    return {f"{title}, s": time.perf_counter() - began, f"{title}, peak MB": peak}
