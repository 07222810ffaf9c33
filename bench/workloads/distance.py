"""PostgreSQL at a distance: the round trips that work takes, and what a far node costs others."""

import statistics
import time
from contextlib import closing

import rota
from bench.measuring import timed, until
from bench.relay import relayed
from bench.workloads.comparing import STEPS, chain_of

_TRIP = 0.01
_FAR = 0.05
_CHAINS = 50


def trips(rig):
    """The benchmark watches on a line of its own. Heartbeats are counted with the rest."""
    steps, samples = rig.size(STEPS), rig.size(20, least=3)
    with rig.site("postgres") as site, relayed(site.url, _TRIP) as line:
        site.apply("chain", jobs={"chain": chain_of(steps)})
        with closing(rota.connect(line.url)) as client:
            client.submit("nothing")
            submission = _trips_in(line, lambda: client.submit("nothing"))
        with site.workers(url=line.url, slots=_CHAINS):
            site.run("nothing")
            one, seconds = _trips_in(line, site.run, "chain"), timed(site.run, "chain")
            together = _in_lockstep(site, line, steps=5)
        runs = {nodes: _for_one_run(site, line, nodes, samples) for nodes in (1, 8)}
    return {
        "A submission": submission,
        "A chain's step": one / steps,
        "A chain's step, ms": 1000 * seconds / steps,
        "Fifty chains' steps": together,
        "One run, with one node": runs[1],
        "One run, with eight nodes": runs[8],
    }


def _trips_in(line, action, *args):
    before = line.trips
    action(*args)
    return line.trips - before


def _in_lockstep(site, line, steps):
    """Fifty runs do not end at one instant, so a step of all may take several transactions."""

    def run(chain):
        site.client.submit_many(chain, [{}] * _CHAINS)
        until(lambda: not site.value("SELECT count(*) FROM live"), "the chains to end")

    site.apply("lockstep", jobs={"short": chain_of(1), "long": chain_of(1 + steps)})
    run("long")  # starts the workers
    return (_trips_in(line, run, "long") - _trips_in(line, run, "short")) / steps


def _for_one_run(site, line, nodes, samples):
    """Of the nodes alone, from a submission until all is quiet again."""

    def run():
        site.run("nothing")
        time.sleep(0.1)

    with site.workers(nodes, url=line.url):
        until(lambda: _beating(site) == nodes, "the nodes to start")
        run()
        return statistics.mean(_trips_in(line, run) for _ in range(samples))


def _beating(site):
    return site.value("SELECT count(*) FROM nodes WHERE state = 'active' AND beat > 1")


def far_node(rig):
    """The two take turns, since a machine's speed drifts."""
    steps, alone, beside = rig.size(10 * STEPS), [], []
    with rig.site("postgres") as site, relayed(site.url, _FAR) as line, site.workers():
        site.apply("chain", jobs={"chain": chain_of(steps)})
        site.run("nothing")
        for _ in range(rig.rounds):
            alone.append(timed(site.run, "chain"))
            with site.workers(url=line.url):
                until(lambda: _beating(site) == 2, "the far node to start")
                beside.append(timed(site.run, "chain"))
    return {
        "A step alone, ms": 1000 * statistics.median(alone) / steps,
        "A step beside the far node, ms": 1000 * statistics.median(beside) / steps,
    }
