"""What Rota costs when it does nothing, and how soon it starts."""

import subprocess
import time
from functools import partial

from bench.measuring import medians, seconds_to_reach, timed
from bench.processes import ENVIRONMENT, family, megabytes, percent_of_a_core
from bench.sites import JOBS, ROTA


def idle(rig):
    """Just after a burst, so that it has its workers."""
    with rig.site() as site, site.serving() as node:
        site.fill(1000)
        seconds_to_reach(1000, site.succeeded)
        time.sleep(0.5)
        size = {"Processes": len(family(node.pid)), "PSS, MB": megabytes(node.pid)}
        return size | {"% of a core": percent_of_a_core(node.pid, rig.seconds(10))}


def startup(rig):
    return medians([_start(rig) for _ in range(2 * rig.rounds - 1)])


def _start(rig):
    command = partial(subprocess.run, env=ENVIRONMENT, check=True, capture_output=True)
    with rig.site(applied=False) as site:
        began = time.perf_counter()
        site.apply("jobs", jobs=JOBS)
        with site.serving():
            site.run("nothing")
            first_job = time.perf_counter() - began
            site.fill(100)
            seconds_to_reach(100, site.succeeded)
        listing = timed(command, [*ROTA, "runs", "--db", site.url])
        fresh = ["--db", site.folder / "fresh.db"]
        running = timed(command, [*ROTA, "run", site.folder / "jobs.yaml", "nothing", *fresh])
    return {"First job done, s": first_job, "`rota runs`, s": listing, "`rota run`, s": running}
