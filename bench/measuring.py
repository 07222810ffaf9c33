"""The measurements that Rota and the peers share, so that one piece of code times them all.

This runs in the peers' environments too, and so imports only the standard library.
"""

import math
import os
import random
import select
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from bench import BenchError
from bench.processes import started

PATIENCE = 300


class Contender:
    """A system under test. It has an empty database at `url`, and `folder` to work in."""

    module = ""  # run as a program with `work URL`, it calls `await_start` and then works

    def __init__(self, url, folder):
        self.url, self.folder = url, folder

    def fill(self, count):
        """Enqueue jobs that do nothing."""

    def ping(self):
        """Enqueue one job that calls `tasks.ping`."""

    def succeeded(self):
        """How many jobs the database records as succeeded."""

    def watching(self, pid):
        return nullcontext()

    @contextmanager
    def workers(self, count=1, url=None, slots=None):
        """They have done their imports, and are told to start just as the block begins."""
        command = [sys.executable, "-m", self.module, "work", url or self.url]
        command += [slots] if slots else []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": self.folder}
        with ExitStack() as stack:
            children = [stack.enter_context(started(command, **pipes)) for _ in range(count)]
            for child in children:
                if child.stdout.readline() != "ready\n":
                    raise BenchError(f"a worker of {self.module} did not start")
                stack.enter_context(self.watching(child.pid))
            for child in children:
                print(file=child.stdin, flush=True)
            yield children


def await_start():
    print("ready", flush=True)
    if not sys.stdin.readline():
        sys.exit("the benchmark has gone")


def until(condition, what, seconds=PATIENCE, pause=0.02):
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            raise BenchError(f"waited {seconds} s for {what}")
        time.sleep(pause)


def timed(function, *args):
    began = time.perf_counter()
    function(*args)
    return time.perf_counter() - began


def medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def percentiles(seconds):
    """By nearest rank."""
    ranked = sorted(seconds)
    return {f"p{p}, ms": 1000 * ranked[math.ceil(len(ranked) * p / 100) - 1] for p in (50, 99)}


def seconds_to_reach(count, done):
    """It looks seldom while the end is far off, since looking takes from what it measures."""
    began = time.perf_counter()
    while (so_far := done()) < count:
        if (spent := time.perf_counter() - began) > PATIENCE:
            raise BenchError(f"only {so_far:,} of {count:,} jobs succeeded in {PATIENCE} s")
        to_go = spent * (count - so_far) / so_far if so_far > count / 10 else spent
        time.sleep(min(max(to_go / 3, 0.003), 0.25))
    return time.perf_counter() - began


def drain(contender, count, workers=1):
    filling = sum(timed(contender.fill, min(500, count - n)) for n in range(0, count, 500))
    with contender.workers(workers):
        draining = seconds_to_reach(count, contender.succeeded)
    return {
        "Jobs": count,
        "Drained a second": count / draining,
        "Enqueued a second": count / filling,
    }


def latency(contender, samples):
    with contender.workers():
        return pings(contender, samples)


def pings(contender, samples, disturb=None):
    """From just before a submission to the first line of its body, with a worker standing idle.

    `disturb` is called some moments before every tenth.
    """
    path, chance, delays = contender.folder / "pings", random.Random(0), []
    os.mkfifo(path)
    with open(os.open(path, os.O_RDWR)) as pipe:
        for number in range(3 + samples):
            if disturb and number % 10 == 3:
                disturb()
            time.sleep(chance.uniform(0.03, 0.06))  # out of step with any polling
            asked = time.time()
            contender.ping()
            if not select.select([pipe], [], [], 60)[0]:
                raise BenchError("a job did not start in 60 s")
            delays.append(float(pipe.readline()) - asked)
    path.unlink()
    return percentiles(delays[3:])  # the first ones wait for the worker to warm up


def schedule_at_once(add, count):
    """Have `add(count, instant)` make daily schedules for one second soon to come, and give it.

    A twentieth as many, due in half a day, first show how long the adding will take.
    """
    trial = timed(add, math.ceil(count / 20), int(time.time()) + 43200)
    due = math.ceil(time.time() + 26 * trial + 2)
    add(count, due)
    if time.time() > due:
        raise BenchError("the schedules fell due before they were all added; is the machine busy?")
    return due


def peak_memory(pid):
    """In MB, so far. It is 0 for a process that has gone."""
    with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{pid}/status") as lines:
        return max((int(n.split()[1]) / 1024 for n in lines if n.startswith("VmHWM")), default=0.0)
    return 0.0
