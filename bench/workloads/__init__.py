"""Every workload, as its cases by name. A case takes the rig and gives its figures.

Figures are numbers by name or, where a case compares sizes, such a mapping for each size.
"""

from bench.workloads import (
    chains,
    comparing,
    console,
    crowds,
    dependencies,
    distance,
    external,
    files,
    footprint,
    growing,
    history,
    rehearsing,
    releases,
    rules,
    teams,
    whole_estate,
    work,
)

GROUPS = {
    "peers": {
        "drain": comparing.DRAIN,
        "latency": comparing.LATENCY,
        "chain": comparing.CHAIN,
        "herd": comparing.HERD,
    },
    "real": {
        "trips": {"rota": distance.trips},
        "far-node": {"rota": distance.far_node},
        "invoices": work.INVOICES,
        "crowds": crowds.CROWDS,
        "http": {"rota": external.over_http},
        "printing": footprint.PRINTING,
        "shrinking": {"rota": footprint.shrinking},
    },
    "alone": {
        "commands": work.COMMANDS,
        "mix": work.MIX,
        "idle": {"rota": footprint.idle},
        "startup": {"rota": footprint.startup},
        "external": {"rota": external.watching},
        "arrivals": {"rota": files.arriving},
        "inbox": {"rota": files.idling},
        "rules": {"rota": rules.answering},
        "console": {"rota": console.browsing},
        "teams": {"rota": teams.looking},
        "whole-estate": {"rota": whole_estate.operating},
        "release": releases.DEPLOYING,
    },
    "growth": {
        "history": history.HISTORY,
        "waiting": growing.WAITING,
        "apply": {"rota": growing.applying},
        "load": {"rota": growing.under_load},
        "rehearsal": {"rota": rehearsing.month},
        "loops": {"rota": chains.widening},
        "estate": {"rota": dependencies.following},
        "line": {"rota": dependencies.line},
    },
}
WORKLOADS = {name: cases for group in GROUPS.values() for name, cases in group.items()}
# A machine's speed drifts, so these take several rounds, in each of which every case has a turn.
IN_ROUNDS = {*GROUPS["peers"], "commands", "invoices"}
