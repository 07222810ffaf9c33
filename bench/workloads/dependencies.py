"""How an estate of jobs with `after` grows: looking at it, and running down a line of it."""

import statistics
from datetime import date, timedelta

import rota
from bench import BenchError
from bench.measuring import timed, until
from bench.sites import calling

_WIDTH = 20
_DAY = str(date.today() + timedelta(2))


def estate(count, body, width):
    """Layers below one scheduled job. Each needs two of the layer before; a tenth has deadlines."""
    jobs = {"j0": {"schedule": "0 22 * * *", **body}}
    for n in range(1, count):
        first = max(0, n - (n - 1) % width - width)
        needs = {first + (n + k) % width if first else 0 for k in range(2)}
        jobs[f"j{n}"] = {"after": [f"j{each}" for each in sorted(needs)], **body}
        if n % 10 == 0:
            jobs[f"j{n}"]["deadline"] = "21:00"
    return jobs


def following(rig):
    tenth = max(20, rig.size(2000))
    return {"tenth": _looking(rig, tenth), "full": _looking(rig, 10 * tenth)}


def _looking(rig, count):
    with rig.site() as site:
        figures = {"Jobs": count}
        figures["Apply, s"] = timed(
            lambda: site.apply("estate", jobs=estate(count, {"run": "true"}, _WIDTH))
        )
        for title, ask, expected in (
            ("`day`, s", lambda client: client.day(_DAY), count),
            ("`impact`, s", lambda client: client.impact(f"j0@{_DAY}").jobs, count - 1),
        ):
            figures[title] = statistics.median(
                _with_new_client(site, ask, expected) for _ in range(3)
            )
        return figures


def _with_new_client(site, ask, expected):
    """So that it has parsed no definition yet, as with each use of the command line."""
    found = []
    with rota.connect(site.url) as client:
        seconds = timed(lambda: found.extend(ask(client)))
    if len(found) != expected:
        raise BenchError(f"{len(found):,} job dates were listed, not {expected:,}")
    return seconds


def line(rig):
    count = max(10, rig.size(1000))
    return {
        "Jobs": count,
        "A link between commands, ms": _link(rig, count, {"run": ["true"]}),
        "A link between functions, ms": _link(rig, count, calling("nothing")),
    }


def _link(rig, count, body):
    """From the end of the first job to the end of the last."""
    with rig.site() as site, site.workers():
        site.apply("line", jobs=estate(count, body, 1))
        site.client.start(f"j0@{_DAY}")
        last = f"j{count - 1}"
        until(lambda: site.client.count(job=last, status="succeeded"), "the line", pause=0.25)
        began, ended = (site.client.get(f"{job}@{_DAY}").finished for job in ("j0", last))
    return 1000 * (ended - began).total_seconds() / (count - 1)
