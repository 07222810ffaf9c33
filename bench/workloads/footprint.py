"""What Rota takes of memory and disk, and how soon it starts."""

import os
import subprocess
import time
from functools import partial

from bench import BenchError
from bench.measuring import medians, peak_memory, seconds_to_reach, timed, until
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


def printing(rig, database):
    """The guardian is the node's first child."""
    jobs, size = 24, rig.size(10 * 2**20)
    with rig.site(database, job="loud") as site:
        site.apply("loud", jobs={"loud": {"run": f"yes a line of a log | head -c {size}"}})
        with site.workers(slots=jobs) as (node,):
            site.run("nothing")
            site.fill(jobs)
            seconds = seconds_to_reach(jobs, site.succeeded)
            peaks = [peak_memory(pid) for pid in family(node.pid)[:2]]
        if site.value("SELECT sum(length(data)) FROM logs") != jobs * size:
            raise BenchError("some output was lost")
    return {"Printed, MB": jobs * size / 2**20, "Seconds": seconds, "Peak, MB": sum(peaks)}


def shrinking(rig):
    """The node goes on with ordinary jobs, while the runs expire and the file shrinks."""
    count = rig.size(20_000)
    with rig.site(job="invoice") as site, site.workers():

        def size():
            return sum(map(os.path.getsize, (site.url, f"{site.url}-wal"))) / 2**20

        site.fill(count)
        seconds_to_reach(count, site.succeeded)
        full, began, delays = size(), time.monotonic(), []
        with site.database.write() as tx:
            tx.execute("UPDATE runs SET expires = ?", tx.now)

        def has_settled():
            delays.append(timed(site.run, "nothing"))
            is_small = site.value("SELECT freelist_count < 256 FROM pragma_freelist_count")
            return not site.succeeded() and is_small and os.path.getsize(site.url) < 2**20 * 5

        until(has_settled, "the file to shrink", pause=0.25)
        return {
            "Before, MB": full,
            "After, MB": size(),
            "Seconds": time.monotonic() - began,
            "Slowest run meanwhile, ms": 1000 * max(delays),
        }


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


PRINTING = {f"rota-{each}": partial(printing, database=each) for each in ("sqlite", "postgres")}
