"""A change writes what was assigned, and writes the rows of many runs together."""

import gc

import pytest

from rota.model.runs import RunRow
from rota.store import runs

CHAIN = "jobs: {close: {steps: [{name: a, run: x}, {name: b, run: x}, {name: c, run: x}]}}"


def test_an_assignment_at_any_depth_is_stored(site):
    site.define(CHAIN)
    chain = site.start("close")
    with site.client._session.change() as change:
        run = change.run(chain)
        run.priority, run.message = 7, "noted"
        run.history.failures, run.chain.late_repairs = 2, 3
    with site.database.read() as tx:
        (run,) = runs.by_id(tx, [chain])
    assert (run.priority, run.message) == (7, "noted")
    assert (run.history.failures, run.chain.late_repairs) == (2, 3)


def test_a_query_sees_what_was_assigned_before_it(site):
    site.define(CHAIN)
    chain = site.start("close")
    with site.client._session.change() as change:
        change.run(chain).message = "noted"
        assert change.tx.value("SELECT message FROM live WHERE id = ?", chain) == "noted"


def test_a_plain_run_is_stored_without_state(site):
    site.define("jobs: {plain: {run: x}}")
    site.end(site.start("plain"))
    site.start("plain")
    with site.database.read() as tx:
        assert tx.column("SELECT state FROM live UNION ALL SELECT state FROM runs") == [None, None]


@pytest.fixture
def statements(site, monkeypatch):
    """The store's calls to its connection. SQLite splits them up, but has no round trips."""
    calls, within = [], []
    site.define(CHAIN)
    with site.database.write() as tx:
        kind = type(tx._connection)

    def counted(name, method):
        def call(self, *args):
            if not within:
                calls.append((name, args[0]))
            within.append(name)
            result = method(self, *args)
            within.pop()
            return result

        return call

    for name in ("rows", "insert", "update"):
        monkeypatch.setattr(kind, name, counted(name, getattr(kind, name)))
    return calls


def test_a_step_of_fifty_chains_takes_as_many_statements_as_a_step_of_one(site, statements):
    node, counts = site.add_node(slots=100), []
    for chains in (1, 50):
        site.client.submit_many("close", [{}] * chains)
        site.settle()
        for attempt in node.runner.attempts:
            node.runner.end(attempt.run)
        statements.clear()
        node.step()
        counts.append(len(statements))
        assert len(node.runner.attempts) == chains
        site.drive()
    assert counts[0] == counts[1]


def test_a_step_leaves_no_run_for_the_garbage_collector(site):
    site.define(CHAIN)
    site.add_node()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        site.start("close")
        site.drive()
        gc.collect()
        assert [each for each in gc.garbage if isinstance(each, RunRow)] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.mark.parametrize("text", ["é \0 \U0001f600", "not UTF-8: \udcff"])
def test_any_text_in_a_runs_state_comes_back_the_same(site, text):
    site.define(CHAIN)
    chain = site.start("close")
    with site.client._session.change() as change:
        change.run(chain).admission.file_obstacles = {0: text}
    with site.database.read() as tx:
        (run,) = runs.by_id(tx, [chain])
    assert (run.admission.file_obstacles, run.damage) == ({0: text}, None)
