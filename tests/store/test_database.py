import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

import rota
from rota.store.database import Database


def test_reading_never_creates_a_site(url, tmp_path):
    with rota.connect(url) as client, pytest.raises(LookupError, match="rota apply"):
        client.count()
    assert not list(tmp_path.iterdir())
    assert not Database(url).exists()


def test_a_newer_site_is_refused_untouched(site, url):
    site.define("jobs: {a: {run: x}}")
    with site.database.write() as tx:
        tx.execute("UPDATE site SET format = format + 1")
    with rota.connect(url) as fresh:
        for attempt in (fresh.count, rota.Node(url).start, lambda: site.client.submit("a")):
            with pytest.raises(rota.DatabaseError, match="newer Rota"):
                attempt()
    with site.database.read() as tx:
        assert tx.value("SELECT count(*) FROM live") == tx.value("SELECT count(*) FROM nodes") == 0


@pytest.mark.parametrize("kind", ["text", "sqlite"])
def test_a_foreign_file_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.db"
    if kind == "text":
        path.write_text("name,amount\n" * 100)
    else:
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE customers (name)")
    before = path.read_bytes()
    with pytest.raises(rota.DatabaseError, match="not a Rota database"):
        Database(path).create()
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_foreign_schema_is_refused(postgres_url):
    with psycopg.connect(postgres_url) as other:
        other.execute("CREATE SCHEMA rota; CREATE TABLE rota.shifts (name text)")
    with pytest.raises(rota.DatabaseError, match="not a Rota database"):
        Database(postgres_url).create()


def test_an_error_leaves_out_the_password(postgres):
    url = postgres.url.replace("postgres@", "postgres:hunter2@") + "-missing"
    with pytest.raises(rota.DatabaseError, match="does not exist") as refusal:
        Database(url).create()
    assert "hunter2" not in str(refusal.value)


def test_many_can_create_and_write_at_once(url):
    def work(_):
        with closing(Database(url)) as database:
            database.create()
            ids = []
            for _ in range(10):
                with database.write() as tx:
                    ids.append(tx.new_run_id())
            return ids

    with ThreadPoolExecutor(6) as pool:
        assert sorted(n for ids in pool.map(work, range(6)) for n in ids) == list(range(1, 61))


def test_sqlite_commits_reach_the_disk(tmp_path):
    with closing(Database(tmp_path / "rota.db")) as database:
        database.create()
        with database.write() as tx:
            assert (tx.value("PRAGMA journal_mode"), tx.value("PRAGMA synchronous")) == ("wal", 2)


def test_awkward_text_is_kept_whole(site):
    site.define("jobs: {a: {run: x, params: {text: string}}}")
    text = "'; DROP TABLE runs; -- %s ? \\ \udcff 𝄞"
    run = site.start("a", {"text": text})
    site.end(run, ending="failed", message="bad \0 \udcff", outputs={"nul": "\0"})
    found = site.get(run)
    assert (found.params, found.outputs) == ({"text": text}, {"nul": "\0"})
    assert found.message == "bad \\0 \\udcff"


@pytest.mark.parametrize("count", [1, 4, 16, 17, 50])
def test_rows_are_stored_as_given_whatever_they_share(url, count):
    chance, columns = random.Random(count), ["id", "at", "type", "run", "note"]
    choices = [[0.0, 1.5], ["a", "'?"], [None, 0, 7], [None, "", "x"]]

    def rows():
        pools = [chance.sample(each, chance.randint(1, len(each))) for each in choices]
        return [(n, *map(chance.choice, pools)) for n in range(count)]

    with closing(Database(url)) as database:
        database.create()
        for _ in range(10):
            with database.write() as tx:
                tx.execute("DELETE FROM events")
                everything = f"SELECT {', '.join(columns)} FROM events ORDER BY id"
                tx.insert("events", columns, first := rows())
                tx.insert("events", columns, rows(), "ON CONFLICT DO NOTHING")
                assert tx.rows(everything) == first
                second = rows()[1:] or first
                tx.update("events", columns[1:], ["id"], [(*row[1:], row[0]) for row in second])
                assert tx.rows(everything) == [first[0], *second][-count:]
