import os
import random
import signal
import subprocess
import time
from itertools import pairwise

from support.real import alive, until

SLEEPER = "jobs: {a: {run: 'echo $$ $PPID | tee trace; until test -e go; do sleep 0.05; done'}}"


def start_sleeper(site):
    site.define(SLEEPER)
    node = site.serve(stderr=subprocess.PIPE, text=True)
    run = site.start("a")
    return node, run, *map(int, until(site.trace)[0].split())


def test_term_drains(live):
    node, run, _, _ = start_sleeper(live)
    node.terminate()
    until(lambda: live.client.status().nodes[0].state == "draining")
    later = live.start("a")
    live.write("go", "")
    assert node.wait(30) == 0
    assert [live.client.get(each).status for each in (run, later)] == ["succeeded", "queued"]


def test_a_second_term_kills(live):
    node, run, pid, _ = start_sleeper(live)
    node.terminate()
    until(lambda: live.client.status().nodes[0].state == "draining")
    node.terminate()
    assert node.wait(30) == 0
    assert live.client.get(run).reason == "shutdown" and not alive(pid)


def test_a_restarted_node_settles_its_predecessor_without_waiting_for_the_lease(real):
    real.define(SLEEPER)
    node = real.serve("--lease", "1h")
    run = real.start("a")
    pids = until(real.trace)[0].split()
    node.kill()
    real.serve()
    assert real.client.wait(run, 60).status == "unknown"
    until(lambda: not any(map(alive, pids)))


def test_a_node_outlives_its_guardian(real):
    _, run, pid, guardian = start_sleeper(real)
    until(lambda: real.log(run))
    os.kill(guardian, signal.SIGKILL)
    assert real.client.wait(run, 60).status == "unknown"
    until(lambda: not alive(pid))
    real.write("go", "")
    assert real.run("a").status == "succeeded"


def test_jobs_die_even_if_node_and_guardian_are_killed_together(real):
    node, _, pid, guardian = start_sleeper(real)
    until(lambda: real.log(1))
    node.send_signal(signal.SIGSTOP)
    os.kill(guardian, signal.SIGKILL)
    node.kill()
    until(lambda: not alive(pid))


def test_interrupting_run_cancels_it(real):
    real.write("jobs.yaml", SLEEPER)
    process = real.spawn("run", "jobs.yaml", "a")
    until(real.trace)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 1 and real.client.get(1).status == "canceled"


def test_sigkill_at_random_moments_loses_and_doubles_nothing(live):
    live.define(
        """
        jobs:
          tick: {schedule: {when: every 100ms, overlap: allow}, call: "tasks:note", on_crash: retry}
          quick: {call: "tasks:note", on_crash: retry}
          slow: {run: 'echo $ROTA_RUN_ID $ROTA_ATTEMPT $$ >> trace; sleep 0.05'}
          chain: {steps: [{name: a, job: quick}, {name: b, job: slow}]}
        """,
        """
        import os

        def note(ctx):
            with open("trace", "a") as trace:
                trace.write(f"{ctx.run_id} {ctx.attempt} {os.getpid()}\\n")
        """,
    )
    chance, submitted, kills = random.Random(1), [], 12
    for _ in range(kills):
        node, before = live.serve("--lease", "1s", "--slots", 4), len(live.trace())
        for job, count in (("slow", 3), ("chain", 3), ("quick", 100)):
            submitted += live.client.submit_many(job, [{}] * count)
        until(lambda before=before: len(live.trace()) > before)
        time.sleep(chance.uniform(0, 0.15))
        node.kill()
        node.wait()
    live.define("jobs: {quick: {call: 'tasks:note'}, slow: {run: 'true'}}")
    node = live.serve("--lease", "1s")
    until(lambda: not live.client.status().unfinished)
    node.terminate()
    node.wait()

    runs = {run.id: run for run in live.client.runs()}
    begun = [tuple(map(int, line.split())) for line in live.trace()]
    assert {run.id for run in submitted} <= runs.keys()
    assert len({line[:2] for line in begun}) == len(begun)
    assert {runs[run.id].status for run in submitted if run.job == "quick"} == {"succeeded"}
    assert {run.id for run in submitted if run.job == "quick"} <= {line[0] for line in begun}
    assert 0 < sum(run.status == "unknown" for run in runs.values()) <= 4 * kills
    assert {run.attempt for run in runs.values() if run.job == "slow"} == {1}
    ticks = sorted(run.due.timestamp() for run in runs.values() if run.job == "tick")
    assert {round(b - a, 3) for a, b in pairwise(ticks)} == {0.1}
    until(lambda: not any(alive(pid) for pid in {line[2] for line in begun}))
