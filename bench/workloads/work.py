"""Jobs that do something: commands, invoices with logs, and a mix of short and long."""

import os
import shutil
import time
from collections import deque
from functools import partial

from bench import BenchError, measuring
from bench.measuring import timed, until
from bench.sites import SLOTS, calling
from bench.workloads.comparing import rota_drain

_COMMANDS = 2000
_INVOICES = 20_000
_LONG_RUNS = SLOTS // 2


def bare_spawning(rig):
    count, program = rig.size(_COMMANDS), shutil.which("true")

    def spawn():
        running = deque()
        for _ in range(count):
            if len(running) == SLOTS:
                os.waitpid(running.popleft(), 0)
            running.append(os.posix_spawn(program, [program], {}))
        for pid in running:
            os.waitpid(pid, 0)

    return {"Jobs": count, "Drained a second": count / timed(spawn)}


def invoices(rig):
    with rig.site(job="invoice") as site:
        figures = measuring.drain(site, rig.size(_INVOICES))
        last = next(site.client.runs(limit=1))
        log = b"".join(piece.data for piece in site.client.logs(last))
    if log.count(b"of the invoice") != 10 or "total" not in last.outputs:
        raise BenchError(f"an invoice lost something: {last.outputs}, {log}")
    return figures


def mix(rig, long_job):
    """The long runs stand evenly among the short. As runs of one job, nothing marks them out."""
    between, long = rig.size(4000 // _LONG_RUNS), rig.seconds(5, least=2)
    nap = calling("nap", params={"seconds": "float"})
    with rig.site() as site:
        site.apply("naps", jobs={"nap": nap, "long-nap": nap})
        for _ in range(_LONG_RUNS):
            site.client.submit_many("nap", [{"seconds": 0.001}] * (between // 2))
            site.client.submit(long_job, {"seconds": long})
            site.client.submit_many("nap", [{"seconds": 0.001}] * (between // 2))
        with site.workers():
            began = time.time()
            until(lambda: not site.value("SELECT count(*) FROM live"), "the mix", pause=0.25)
        runs = list(site.client.runs())
    if any(run.status != "succeeded" for run in runs):
        raise BenchError("a run of the mix did not succeed")
    ends = [run.finished.timestamp() - began for run in runs if run.params["seconds"] < long]
    return {
        "Short runs": len(ends),
        "Long run, s": long,
        "Last short run ended, s": max(ends),
        "Short runs that took longer": sum(end >= long for end in ends),
    }


COMMANDS = {"rota": partial(rota_drain, count=_COMMANDS, job="true"), "bare": bare_spawning}
INVOICES = {
    "rota": invoices,
    "rota-nothing": partial(rota_drain, count=_INVOICES),
    "pgqueuer": lambda rig: rig.peer("pgqueuer", "postgres", "invoices", rig.size(_INVOICES), 2),
}
MIX = {
    "rota-two-jobs": partial(mix, long_job="long-nap"),
    "rota-one-job": partial(mix, long_job="nap"),
}
