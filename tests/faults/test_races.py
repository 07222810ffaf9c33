"""Orders of events that are too narrow to leave to the seeds."""

import pytest

import rota


def test_a_run_that_was_handed_back_is_not_handed_back_again_from_its_next_node(site, monkeypatch):
    site.define("jobs: {pay: {run: x}}")
    first = site.add_node()
    run = site.start("pay")
    first.runner.end(run, None, "unstarted")
    first.runner.slots = 0
    kind = type(site.database._idle[0])
    commit = kind.commit

    def unanswered(self, *args):
        commit(self, *args)
        raise rota.DatabaseError("the line went dead")

    with monkeypatch.context() as patch, pytest.raises(rota.DatabaseError):
        patch.setattr(kind, "commit", unanswered)
        first.step()
    second = site.add_node()
    second.step()
    site.settle()
    assert [attempt[:2] for attempt in second.runner.begun] == [(run, 1)]


def test_a_wait_for_the_write_lock_is_not_counted_as_anothers_silence(site, monkeypatch):
    site.define("jobs: {report: {run: x, on_crash: retry}}")
    quiet, watcher = site.add_node(lease=5), site.add_node(lease=5)
    run = site.start("report")
    write = site.database.write

    def kept_waiting(*args):
        monkeypatch.undo()
        site.elapsed += 2
        quiet.step()
        return write(*args)

    site.elapsed += 1
    monkeypatch.setattr(site.database, "write", kept_waiting)
    watcher.step()
    while site.elapsed < quiet.runner.until:  # its attempt may still be at work
        watcher.step()
        assert site.get(run).attempt == 1
        site.elapsed += 0.25
    site.engines.remove(quiet)
    site.pass_time(2)
    assert site.get(run).attempt == 2
