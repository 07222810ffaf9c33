"""`rota db`."""

import sqlite3
from contextlib import closing

import pytest

import rota
from rota.operations.site import database
from rota.store.migrations import MIGRATIONS, latest_format

LATER = ["CREATE TABLE later (n BIGINT)"]
JOBS = "jobs: {a: {run: echo ran é, schedule: '0 0 1 1 *'}, c: {steps: [{name: s, job: a}]}}"


def test_a_restore_holds_everything_and_uses_no_id_twice(real):
    real.define(JOBS)
    first, waiting = real.run("a"), real.client.submit("a", at="2099-01-01")
    real.rota("db", "backup", "copy.db")
    assert "exists already" in real.rota("db", "backup", "copy.db", code=2).stderr
    lost = real.run("a")
    assert "while node" in real.rota("db", "restore", "copy.db", code=2).stderr
    real.nodes.pop().stop()
    real.rota("db", "restore", "copy.db")
    assert [run.id for run in real.client.runs()] == [waiting.id, first.id]
    again = real.start("a")
    assert again.id > lost.id and "restored from a backup" in again.message
    real.rota("release", "--queue", "*")
    assert real.client.wait(again, 30).status == "succeeded"
    assert len(list(real.folder.glob("rota.db.before-restore-*"))) == 1


def test_a_damaged_or_foreign_backup_is_refused(real):
    real.define(JOBS)
    real.rota("db", "backup", "copy.db")
    with open(real.folder / "copy.db", "r+b") as file:
        file.seek(4096 * 3)
        file.write(b"x" * 8192)
    for name in ("copy.db", "jobs.yaml", "nothing"):
        real.rota("db", "restore", name, code=2)
    assert len(real.client.jobs()) == 2


def test_a_site_moves_to_postgresql_whole(real, postgres_url):
    real.define(JOBS)
    run = real.run("c")
    real.nodes.pop().stop()
    assert real.json("db", "copy", postgres_url)["runs"] == 2
    assert "holds a site already" in real.rota("db", "copy", postgres_url, code=2).stderr
    assert "has moved" in real.client.submit("a").message
    with rota.connect(postgres_url) as moved, rota.Node(postgres_url):
        assert (moved.get(run.id), moved.schedules()) == (run, real.client.schedules())
        assert [piece.data for piece in moved.logs(2)] == ["ran é\n".encode()]
        assert moved.wait(moved.submit("c"), 30).status == "succeeded"


def test_a_newer_rota_migrates_a_file_by_itself_and_postgresql_when_told(live):
    live.define(JOBS)
    node, known = live.node(), latest_format()
    MIGRATIONS[known + 1] = LATER
    try:
        with rota.connect(live.url) as newer:
            with pytest.raises(rota.StateError, match="while node"):
                newer._do(database.upgrade)
            del MIGRATIONS[known + 1]
            node.stop()
            MIGRATIONS[known + 1] = LATER
            if live.url.startswith("postgres"):
                with pytest.raises(rota.DatabaseError, match="rota db upgrade"):
                    newer.jobs()
                newer._do(database.upgrade)
            assert (len(newer.jobs()), newer._do(database.status).format) == (2, known + 1)
    finally:
        MIGRATIONS.pop(known + 1, None)
    for backup in live.folder.glob(f"rota.db.format-{known}-*"):
        with closing(sqlite3.connect(backup)) as raw:
            assert raw.execute("SELECT format FROM site").fetchall() == [(known,)]
    assert "newer Rota" in live.rota("jobs", code=2).stderr
    assert live.json("db", "status")["format"] == known + 1


def test_a_fresh_backup_of_an_older_format_is_restored(real, monkeypatch):
    real.define(JOBS)
    real.node()
    real.rota("db", "backup", "copy.db")
    real.nodes.pop().stop()
    monkeypatch.setitem(MIGRATIONS, latest_format() + 1, LATER)
    with rota.connect(real.folder / "new.db") as client:
        client._do(database.restore, str(real.folder / "copy.db"))
        assert len(client.jobs()) == 2
