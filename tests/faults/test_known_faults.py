"""Faults that schedulers are known for, and that no other test covers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import rota
from rota.engine.engine import Engine
from rota.model.attempts import Outcome

from support.real import until


def test_a_fifteen_second_job_goes_on_through_the_repeated_hour():
    since = datetime(2027, 11, 7, 5, tzinfo=UTC)  # the first 01:00 in New York
    times = rota.next_times("*/15 * * * * ?", "America/New_York", since, 481)
    assert [time.timestamp() - since.timestamp() for time in times] == list(range(0, 7201, 15))


def test_a_firing_in_a_gap_runs_and_stops_no_other_schedule(site):
    site.now = datetime(2027, 3, 14, 6, 59, tzinfo=UTC).timestamp()
    site.define("""
        timezone: America/New_York
        jobs: {gap: {run: x, schedule: 30 2 * * *}, other: {run: x, schedule: 1 3 * * *}}
    """)
    site.pass_time(180, 30)
    assert [(run.job, f"{run.due:%H:%M}", run.status) for run in site.runs()] == [
        ("gap", "03:00", "running"),
        ("other", "03:01", "running"),
    ]


def test_daily_deploys_do_not_put_off_a_weekly_job(site):
    for day in range(15):
        site.define(f"jobs: {{weekly: {{run: echo {day}, schedule: every 7d}}}}")
        site.add_node()
        site.drive()
        site.engines.pop().leave()
        site.now += 86400
    assert [(run.due.day, run.status) for run in site.runs()] == [
        (day, "succeeded") for day in (4, 11, 18)
    ]


def test_importing_jobs_starts_nothing(tmp_path):
    code = """if True:
        import os, threading, rota
        @rota.job(schedule="every 1s")
        def tick(): pass
        rota.Node, rota.connect
        assert threading.active_count() == 1 and not os.listdir()
        try: os.waitpid(-1, os.WNOHANG)
        except ChildProcessError: print("no child")
    """
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"no child\n"


def test_an_orphan_of_a_job_is_adopted_and_reaped(real):
    real.write("job.sh", "(sleep 60 & echo $! $1 > trace); exec sleep 60")
    real.define("jobs: {a: {run: exec sh job.sh $PPID}}")
    run = real.start("a")
    orphan, guardian = until(real.trace)[0].split()

    def parent():  # a zombie still has one
        return subprocess.run(["ps", "-o", "ppid=", "-p", orphan], capture_output=True).stdout

    until(lambda: int(parent()) == int(guardian))
    real.client.kill(run)
    until(lambda: not parent())


def test_nodes_that_prune_at_once_remove_each_run_once(site):
    site.define("jobs: {a: {run: x, keep: 1h}}")
    site.client.submit_many("a", [{}] * 600)
    site.add_node(600).step()
    for attempt in site.runner.attempts:
        site.runner.reports.append(Outcome(*attempt[:2], "exited", 0))
    site.settle()
    with site.database.read() as tx:
        assert (tx.value("SELECT count(*) FROM live"), site.client.count()) == (0, 600)
    site.now += 7200
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Engine.step, [site.add_node() for _ in range(3)]))
    batches = [event.data["runs"] for event in site.client.events(types="site.pruned")]
    assert (batches, site.client.count()) == ([250, 250, 100], 0)
