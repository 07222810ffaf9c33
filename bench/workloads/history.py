"""Drain, latency and queries as the history grows, and while it is pruned."""

import statistics
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import partial

from bench import BenchError, postgres
from bench.copying import History
from bench.measuring import timed, until
from bench.sites import calling, parameters
from bench.workloads.comparing import chain_of
from rota.operations.runs import queries
from rota.operations.runs.queries import Search
from rota.operations.session import Session
from rota.operations.site import events
from rota.operations.site.events import EventSearch
from rota.store.database import Database

_PAGE = 100
_EXPIRED = "SELECT count(*) FROM runs WHERE expires <= ?"


def lengthening(rig, database):
    full = rig.size(1_000_000, least=20_000)
    with rig.site(database) as site, ExitStack() as stack:
        chain = _make_sample(site)
        twin = stack.enter_context(closing(Database(_copy_of(site, stack))))
        with twin.write():
            pass  # a first write gives the copy of a file a write-ahead log too
        site.close()
        history = History(site.url, full)
        figures = {"empty": _measure(rig, site, twin, chain)}
        for column, size in (("tenth", full // 10), ("full", full)):
            for suffix, expired in (("", 0), (", pruning", 300_000)):
                site.close()
                history.grow_to(size)
                history.expire(expired)
                figures[column + suffix] = _measure(rig, site, twin, chain)
    return figures


def _copy_of(site, stack):
    if not site.database.dialect.is_remote:
        site.database.dialect.copy_to(path := site.folder / "twin.db")
        return path
    site.close()
    server, _, name = site.url.rpartition("/")
    return stack.enter_context(postgres.database(server, "twin", template=name))


def _make_sample(site):
    """Some 2,000 real runs, with a full page for each search that finds any. Gives a chain's id."""
    triggered = calling("nothing", schedule={"trigger": "go", "overlap": "allow"})
    jobs = {"chain": chain_of(50), "refuse": calling("refuse"), "triggered": triggered}
    site.apply("sample", jobs=jobs)
    with site.workers():
        for job, count in (("nothing", 1600), ("invoice", 150), ("refuse", _PAGE)):
            site.client.submit_many(job, parameters(job, count))
        for _ in range(_PAGE):
            site.client.signal("go")
        chain = site.run("chain")
        until(lambda: not site.value("SELECT count(*) FROM live"), "the sample to end")
    return chain.id


def _measure(rig, site, twin, chain):
    runs, expired = site.client.count(), site.value(_EXPIRED, time.time())
    with site.workers():
        site.run("nothing")
        here, there = (
            _questions(Session(db), site.client.get(chain)) for db in (site.database, twin)
        )
        times = {name: _in_turn(here[name], there[name]) for name in here}
        pace = site.pace(rig.size(6000), rig.size(40))
    left = site.value(_EXPIRED, time.time())
    if expired and left == expired:
        raise BenchError("nothing was pruned")
    pruning = {"Pruned meanwhile": expired - left, "Left to prune": left} if expired else {}
    pages = {"Slowest query, ms": 1000 * max(ours for ours, _ in times.values())}
    pages |= {f"Query: {name}": ours / twins for name, (ours, twins) in times.items()}
    return {"Runs": runs, **pruning, **pace, **pages}


def _in_turn(*asks):
    """The median of each. They take turns, since a shared core's speed changes by the second."""
    rounds = [[timed(ask) for ask in asks] for _ in range(25)]
    return [statistics.median(timings) for timings in zip(*rounds, strict=True)]


def _questions(session, chain):
    """Each filter by itself, and some searches that find nothing and so cannot stop early."""
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    searches = {
        "all": Search(),
        "job": Search(job="invoice"),
        "succeeded": Search(status="succeeded"),
        "failed": Search(status="failed"),
        "unfinished": Search(status="queued,running"),
        "schedule": Search(schedule="triggered"),
        "parent": Search(parent=chain.id),
        "date": Search(date=chain.date),
        "owner": Search(owner=chain.owner),
        "code 0": Search(return_code=0),
        "code 3": Search(return_code=3),
        "since": Search(since=tomorrow - timedelta(days=60)),
        "until": Search(until=tomorrow),
        "ids": Search(ids=range(1, _PAGE + 1)),
        "top": Search(top=True),
        "job and failed (none)": Search(job="nothing", status="failed"),
        "job and since (none)": Search(job="nothing", since=tomorrow),
    }
    streams = {
        "all": EventSearch(),
        "type": EventSearch(types="run.finished"),
        "job": EventSearch(job="invoice"),
        "schedule": EventSearch(schedule="triggered"),
        "run": EventSearch(run=chain.id),
        "actor": EventSearch(actor=chain.owner),
        "audit": EventSearch(audit=True),
        "type (none)": EventSearch(types="node.lost"),
        "job (none)": EventSearch(job="true"),
    }
    of_one_run = (queries.get, queries.has_ended, queries.tree, queries.events_of)
    asked = {f"`{ask.__name__}`": partial(ask, session, chain.id) for ask in of_one_run}
    asked["`get` by job and date"] = partial(queries.get, session, f"chain@{chain.date}")
    asked["`count` to 1,000"] = partial(queries.count, session, Search(job="nothing"), 1000)
    for name, search in searches.items():
        asked[f"runs, {name}"] = partial(queries.page, session, search, limit=_PAGE)
    for name, search in streams.items():
        asked[f"first events, {name}"] = partial(events.page, session, search, 0, _PAGE)
        asked[f"latest events, {name}"] = partial(events.latest, session, search, limit=_PAGE)
    return asked


HISTORY = {f"rota-{each}": partial(lengthening, database=each) for each in ("sqlite", "postgres")}
