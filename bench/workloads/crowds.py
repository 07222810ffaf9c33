"""How soon an ordinary job starts on a site where thousands of other things are under way."""

import random
import time
from datetime import UTC, datetime, timedelta
from functools import partial

from bench import BenchError
from bench.measuring import pings, until
from bench.processes import percent_of_a_core
from bench.sites import calling

_FLOW = 20  # jobs, of which every fourth has a deadline


def _file_waits(rig, site, path):
    count = rig.size(5000)
    (site.folder / "in").mkdir()
    for number in range(count):
        (site.folder / f"in/old-{number}.csv").touch()
    waiter = calling("nothing", params={"n": "int"}, wait_for=[{"file": path}])
    site.apply("crowd", jobs={"waiter": waiter})
    site.client.submit_many("waiter", [{"n": n} for n in range(count)])
    return site.client.count(status="waiting"), None


def _deadlines(rig, site):
    """Flows of triggered jobs, each behind a signal. One that others need fails again and again."""
    by, chance = f"{datetime.now(UTC) + timedelta(hours=6):%H:%M}", random.Random(0)
    jobs, flows = {"bad": calling("refuse")}, rig.size(1000, least=2)
    for flow in range(flows):
        jobs[f"f{flow}-0"] = calling("nothing", wait_for=[{"signal": "go"}])
        for n in range(1, _FLOW):
            needs = " && ".join(f"f{flow}-{k}:succeeded" for k in {n - 1, chance.randrange(n)})
            jobs[f"f{flow}-{n}"] = calling("nothing", expect="5m", schedule={"trigger": needs})
            jobs[f"f{flow}-{n}"] |= {"deadline": {"by": by}} if n % 4 == 3 else {}
    jobs["after-bad"] = calling("nothing", after=["bad"], deadline={"by": by})
    site.apply("crowd", jobs=jobs)
    for flow in range(flows):
        site.client.submit(f"f{flow}-0")
    return site.value("SELECT count(*) FROM deadlines"), partial(site.client.submit, "bad")


def _hung_listener(rig, site):
    waiter = calling("nothing", wait_for=[{"signal": "never"}], listeners=["tasks:hang"])
    site.apply("crowd", jobs={"waiter": waiter})
    site.client.submit_many("waiter", [{}] * rig.size(20_000))
    return site.value("SELECT count(*) FROM outbox"), None


def beside(rig, crowd, database):
    samples = rig.size(200)
    with rig.site(database) as site:
        with site.workers():
            empty = pings(site, samples)
        count, disturb = crowd(rig, site)
        if not count:
            raise BenchError("nothing is waiting")
        with site.workers() as (node,):
            site.run("nothing")
            unseen = "SELECT count(*) FROM deadlines WHERE look_at < ?"
            until(lambda: not site.value(unseen, time.time()), "a first look at each deadline")
            # Later forecasts begin in a few minutes. They are brought forward to count too.
            with site.database.write() as tx:
                lead = (tx.value("SELECT min(look_at) FROM deadlines") or 0) - tx.now
                tx.execute("UPDATE deadlines SET look_at = look_at - ?", lead)
            crowded = pings(site, samples, disturb)
            use = percent_of_a_core(node.pid, rig.seconds(5))
    return {
        "Waiting": count,
        **{f"Empty, {name}": value for name, value in empty.items()},
        **crowded,
        "Idle, % of a core": use,
    }


CROWDS = {
    f"rota-{name}{suffix}": partial(beside, crowd=crowd, database=database)
    for suffix, database in (("", "sqlite"), ("-postgres", "postgres"))
    for name, crowd in {
        "files": partial(_file_waits, path="in/f${{ params.n }}_*.csv"),
        "folders": partial(_file_waits, path="in/${{ params.n }}/done.csv"),
        "deadlines": _deadlines,
        "listener": _hung_listener,
    }.items()
}
