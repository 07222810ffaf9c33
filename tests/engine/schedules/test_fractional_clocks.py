"""A real clock is seldom on a whole second, or on a whole microsecond."""

import random

import pytest

from support.virtual import instant

# From 2038 a float holds an instant less finely.
YEARS = [2027, 2045]


def ragged(year, count=40):
    chance = random.Random(year)
    begin = instant(f"{year}-01-04 08:00")
    return [begin + n + chance.random() for n in range(count)]


def store_at_each(site, instants, schedule):
    site.define("jobs: {a: {run: x}}")
    for n, site.now in enumerate(instants):
        site.client.add_schedule("a", name=f"s{n}", **schedule)
    site.add_node(slots=len(instants))


@pytest.mark.parametrize("year", YEARS)
@pytest.mark.parametrize("when", ["every 1d", "1d after last run", "FREQ=DAILY;COUNT=1"])
def test_a_rule_that_counts_from_its_storing_fires_then(site, year, when):
    instants = ragged(year)
    store_at_each(site, instants, {"when": when})
    site.jump(1)
    late = [run.due.timestamp() - at for run, at in zip(site.runs(), instants, strict=True)]
    assert all(-1e-6 < each < (1 if "FREQ" in when else 1e-6) for each in late)


@pytest.mark.parametrize("year", YEARS)
def test_a_fixed_delay_always_waits_for_its_run(site, year):
    store_at_each(site, ragged(year, 1), {"when": "10.1s after last run"})
    chance = random.Random(year)
    site.jump(1)
    for run in range(1, 30):
        site.jump(20 + chance.random())
        assert site.client.count() == run
        site.end(run)
        site.jump(10.2)


def test_a_run_is_found_by_its_own_due_time(live):
    live.define("jobs: {a: {run: x}}")
    for _ in range(30):
        run = live.client.submit("a")
        assert [each.id for each in live.client.runs(since=run.due)] == [run.id]
        assert run.id not in [each.id for each in live.client.runs(until=run.due)]
