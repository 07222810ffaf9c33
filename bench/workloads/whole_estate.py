"""Every page of the console, for an operator of a whole estate whose night is going wrong."""

from contextlib import closing
from datetime import timedelta

from bench.measuring import timed, until
from bench.workloads.console import Browser, p95, serving, sign_in
from bench.workloads.teams import a_month, in_teams

_PLAIN = """approvals runs jobs releases plan schedules blackouts locks nodes variables audit
    deadlines report day map"""
_WORKED_OUT = ("tonight", "day", "the failed job date")  # kept between looks, until a person acts


def operating(rig):
    tenth = rig.size(2000, least=80)
    return {"tenth": _looking(rig, tenth), "full": _looking(rig, 10 * tenth)}


def _looking(rig, jobs):
    with rig.site() as site:
        night = go_wrong(site, jobs, a_month(site, jobs, rig.size(1_000_000, least=4000)))
        figures = {"Jobs": jobs, "Runs": site.client.count()}
        return figures | time_pages(site, jobs, night, rig.size(20, least=1))


def go_wrong(site, jobs, today):
    """The next night gets halfway, where a failure blocks nearly all the rest. Gives its date."""
    night = today + timedelta(1)
    estate = in_teams(jobs) | {"broken": {"run": ["false"], "after": ["j1"], "team": "team0"}}
    estate[f"j{jobs // 2}"]["after"].append("broken")
    site.apply("estate", jobs=estate)
    with site.workers():
        site.client.start(f"j0@{night}")
        busy = "SELECT count(*) FROM live WHERE status IN ('queued', 'running')"
        until(lambda: not site.value(busy), "the night to stall", pause=0.25)
    return night


def time_pages(site, jobs, night, samples):
    """A schedule fires each second meanwhile, so that the site is never as it was."""
    pages = _pages(site.client.get(f"broken@{night}").id, jobs, night)
    cookie = sign_in(site, "operator")
    site.client.add_schedule("nothing", when="every 1s", name="ticking")
    with serving(site) as port, closing(Browser(port, cookie)) as browser:
        first = {name: 1000 * timed(browser.get, path) for name, path in pages.items()}
        rounds = [[timed(browser.get, path) for path in pages.values()] for _ in range(samples)]
        after = []
        for name in _WORKED_OUT:
            site.client.note(f"j0@{night}", f"before a look at {name}")
            after.append(1000 * timed(browser.get, pages[name]))
    slow = dict(zip(pages, map(p95, zip(*rounds, strict=True)), strict=True))
    site.client.remove_schedule("ticking")
    return {
        "Slowest page p95, ms": max(v for name, v in slow.items() if "form" not in name),
        "Slowest form p95, ms": max(v for name, v in slow.items() if "form" in name),
        "Slowest first look, ms": max(first.values()),
        "Slowest look just after a person has acted, ms": max(after),
        **{f"Page p95: {name}, ms": value for name, value in slow.items()},
    }


def _pages(failed, jobs, night):
    day, below = f"date={night}", f"j{jobs // 2}"
    return {
        **{name: f"/{name}" for name in _PLAIN.split()},
        "tonight": "/",
        "day": f"/day?{day}",
        "day, a team's timeline": f"/day?{day}&team=team12&view=timeline",
        "day, last week": f"/day?date={night - timedelta(7)}",
        "map": f"/map?{day}",
        "map, of a team": f"/map?{day}&team=team12",
        "map, of the failed job": f"/map?{day}&job=broken",
        "the failed job date": f"/day/{night}/broken",
        "a blocked job date": f"/day/{night}/j{jobs - 1}",
        "the failed run": f"/runs/{failed}",
        "a job": f"/jobs/{below}",
        "runs, of a team and a week": f"/runs?team=team12&from={night - timedelta(7)}&to={night}",
        "runs, of two statuses": "/runs?status=failed,waiting",
        "jobs, by part of a name": "/jobs?q=77",
        "audit, of a team": "/audit?team=team12&all=1",
        "the search box": "/search?q=j77",
        "the form to rerun it": f"/do/rerun?subject={failed}",
        "the form to skip below it": f"/do/date-skip?subject={below}@{night}",
    }
