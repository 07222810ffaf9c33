"""What can go wrong between a node and PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest

import rota
from rota.store.database import Database

from support.pgbouncer import Pgbouncer
from support.proxy import Proxy
from support.real import RealSite, until

JOBS = """
    locks: {ledger: 1}
    jobs:
      note: {run: echo $ROTA_RUN_ID >> trace}
      long: {run: 'echo $ROTA_RUN_ID >> trace; until [ -e go ]; do sleep 0.05; done'}
      chain: {locks: [ledger], steps: [{name: a, job: note}, {name: b, job: note}]}
"""
LISTENERS = "SELECT pid FROM pg_stat_activity WHERE query = 'LISTEN rota' AND state = 'idle'"


@pytest.fixture
def direct(postgres_url, tmp_path):
    with closing(RealSite(postgres_url, tmp_path)) as site:
        site.define(JOBS)
        yield site


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres.port) as made:
        made.url = f"postgresql://postgres@127.0.0.1:{made.port}/postgres"
        yield made


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        return [row[0] for row in connection.execute(sql)]


def test_a_transaction_pooler_is_left_with_no_session_state(postgres, postgres_url, tmp_path):
    with Pgbouncer(postgres) as pooler, closing(RealSite(pooler.url, tmp_path)) as site:
        site.define(JOBS)
        site.node(lease="5s"), site.node(lease="5s")
        runs = site.client.submit_many("chain", [{}] * 10)
        assert {site.client.wait(run, 60).status for run in runs} == {"succeeded"}
        assert len(set(site.trace())) == len(site.trace()) == 20
        for node in site.nodes:
            node.stop()
        left = """SELECT pg_listening_channels() UNION SELECT name FROM pg_prepared_statements
            UNION SELECT name FROM pg_settings WHERE source = 'session'
                AND name <> 'application_name'
            UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory'"""
        assert [query(pooler.url, left) for _ in range(3)] == [[]] * 3


def test_a_long_job_outlives_a_database_restart_and_nobody_is_lost(postgres, direct):
    direct.node(lease="3s"), direct.node(lease="3s")
    run = direct.client.submit("long")
    until(direct.trace)
    postgres.crash()
    try:
        until(lambda: not any(node.healthy for node in direct.nodes))
    finally:
        postgres.start()
    until(lambda: all(node.healthy for node in direct.nodes))
    direct.write("go", "")
    assert (direct.client.wait(run, 60).status, direct.trace()) == ("succeeded", ["1"])
    assert list(direct.client.events(types="node.lost")) == []


def test_a_node_listens_again_after_losing_its_connections(direct, proxy):
    with rota.Node(proxy.url):
        (first,) = until(lambda: query(direct.url, LISTENERS))
        proxy.reset()
        assert direct.client.wait(direct.client.submit("note"), 60).status == "succeeded"
        until(lambda: set(query(direct.url, LISTENERS)) - {first})


def test_a_node_gives_up_on_half_open_connections(direct, proxy):
    with rota.Node(proxy.url, lease="2s"):
        until(lambda: query(direct.url, LISTENERS))
        proxy.strand()
        assert direct.client.wait(direct.client.submit("note"), 60).status == "succeeded"
    assert direct.trace() == ["1"]


@pytest.mark.parametrize(
    ("passing", "sql", "size"),
    [
        ({"sent": 0}, "SELECT ?", 1),
        ({"sent": 20_000}, "SELECT length(?)", 100_000),
        ({"sent": 20_000, "received": 1}, "SELECT repeat(?, 30000000)", 1),
    ],
    ids=["between statements", "while it sends", "while it receives"],
)
def test_a_writer_that_is_cut_off_does_not_keep_the_write_lock(direct, proxy, passing, sql, size):
    with closing(Database(proxy.url)) as cut, closing(Database(direct.url)) as other:
        with pytest.raises(rota.DatabaseError), cut.write(0.5) as tx:
            proxy.strand(**passing)
            tx.rows(sql, "x" * size)

        def writes():
            with suppress(rota.DatabaseError), other.write(0.5):
                return True

        assert until(writes, 20)


def test_a_writer_that_is_only_slow_keeps_the_write_lock(direct):
    with closing(Database(direct.url)) as database, ThreadPoolExecutor(1) as pool:

        def impatient():
            with pytest.raises(rota.DatabaseError, match="lock timeout"), database.write(0.5):
                pass

        with database.write() as tx:
            waiting = pool.submit(impatient)
            while not waiting.done():
                tx.rows("SELECT pg_sleep(0.8)")
        waiting.result()


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_synchronous_whatever_the_servers_default(direct, given, used):
    url = f"{direct.url}?options=-csynchronous_commit%3D{given}"
    with closing(Database(url)) as database, database.write() as tx:
        assert tx.value("SHOW synchronous_commit") == used


def test_a_rolling_restart_disturbs_no_run(direct):
    old = direct.node(lease="5s")
    long = direct.client.submit("long")
    until(direct.trace)
    chains = direct.client.submit_many("chain", [{}] * 10)
    direct.client.drain(old.id)
    direct.node(lease="5s")
    assert {direct.client.wait(run, 60).status for run in chains} == {"succeeded"}
    assert not old.join(0)
    direct.write("go", "")
    assert old.join(60) and direct.client.get(long).status == "succeeded"
    assert len(set(direct.trace())) == len(direct.trace()) == 21


def test_a_cursor_misses_nothing_under_concurrent_writers(live):
    live.define(JOBS)
    heard, start = [], threading.Barrier(4)

    def write(size):
        with rota.connect(live.url) as client:
            start.wait()
            for _ in range(25):
                client.submit_many("note", [{}] * size)  # long and short transactions, mixed

    with ThreadPoolExecutor(4) as pool:
        writers, is_last = [pool.submit(write, size) for size in (1, 1, 5, 40)], False
        while not is_last:
            is_last = all(writer.done() for writer in writers)
            heard += live.client.events(heard[-1].cursor if heard else 0)
    assert heard == list(live.client.events())
    assert sum(event.type == "run.created" for event in heard) == 25 * 47
