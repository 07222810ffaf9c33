"""The workloads that the peers run too."""

import statistics
import time
from functools import partial

from bench import measuring
from bench.measuring import percentiles, schedule_at_once, timed, until

STEPS = 50
_CHAINS = 3  # in one round


def rota_drain(rig, count, database="sqlite", job="nothing", nodes=1):
    with rig.site(database, job) as site:
        return measuring.drain(site, rig.size(count), nodes)


def peer_drain(name, database, count, workers):
    return lambda rig: rig.peer(name, database, "drain", rig.size(count), workers)


def rota_latency(rig, database):
    with rig.site(database) as site:
        return measuring.latency(site, rig.size(100))


def chain_of(steps):
    return {"steps": [{"name": f"step-{n}", "job": "nothing"} for n in range(steps)]}


def rota_chain(rig, database):
    with rig.site(database) as site, site.workers():
        site.apply("chain", jobs={"chain": chain_of(STEPS)})
        site.run("nothing")
        seconds = statistics.median(timed(site.run, "chain") for _ in range(_CHAINS))
    return {"Steps": STEPS, "A step, ms": 1000 * seconds / STEPS}


def rota_herd(rig):
    count = rig.size(10_000)
    with rig.site(job="clock") as site, site.workers():

        def add(count, instant):
            daily = {"job": "clock", "when": time.strftime("%S %M %H * * ?", time.gmtime(instant))}
            site.apply(str(instant), schedules={f"at-{instant}-{n}": daily for n in range(count)})

        site.run("nothing")
        due = schedule_at_once(add, count)
        time.sleep(max(0, due - time.time()))
        until(lambda: site.succeeded() == count, "every schedule to fire", pause=0.25)
        starts = [run.outputs["at"] for run in site.client.runs(job="clock")]
    return {"Schedules": count, **percentiles(start - due for start in starts)}


DRAIN = {
    "rota-sqlite": partial(rota_drain, count=30_000),
    "pgqueuer": peer_drain("pgqueuer", "postgres", 30_000, 2),
    "rota-postgres": partial(rota_drain, count=20_000, database="postgres", nodes=2),
    "oban": peer_drain("oban", "postgres", 10_000, 2),
    "procrastinate": peer_drain("procrastinate", "postgres", 2000, 2),
    "dbos-postgres": peer_drain("dbos", "postgres", 2000, 1),
    "rota-unknown": partial(rota_drain, count=5000, job="nothing-unknown"),
    "dbos-sqlite": peer_drain("dbos", "sqlite", 1500, 1),
    "huey": peer_drain("huey", "sqlite", 3000, 1),
}
LATENCY = {
    "rota-sqlite": partial(rota_latency, database="sqlite"),
    "pgqueuer": lambda rig: rig.peer("pgqueuer", "postgres", "latency", rig.size(100)),
    "rota-postgres": partial(rota_latency, database="postgres"),
    "oban": lambda rig: rig.peer("oban", "postgres", "latency", rig.size(100)),
}
CHAIN = {
    "rota-sqlite": partial(rota_chain, database="sqlite"),
    "dbos-sqlite": lambda rig: rig.peer("dbos", "sqlite", "chain", STEPS, _CHAINS),
    "rota-postgres": partial(rota_chain, database="postgres"),
    "dbos-postgres": lambda rig: rig.peer("dbos", "postgres", "chain", STEPS, _CHAINS),
}
HERD = {
    "rota-sqlite": rota_herd,
    "apscheduler": lambda rig: rig.peer("apscheduler", "sqlite", "herd", rig.size(10_000)),
}
