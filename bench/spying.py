"""Puts py-spy on each node that a case starts."""

import itertools
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager

from bench import HOME, BenchError, environments
from bench.processes import started


def spy(case, options):
    """Gives what to watch nodes with. Each leaves a file of folded stacks."""
    program, numbers = environments.programs("py-spy") / "py-spy", itertools.count(1)
    (HOME / "profiles").mkdir(exist_ok=True)

    @contextmanager
    def watching(pid):
        path = HOME / "profiles" / f"{case}-{next(numbers)}.txt"
        path.unlink(missing_ok=True)
        command = [program, "record", "--pid", pid, "--format", "raw", "--output", path, *options]
        with started(command, stop=signal.SIGINT, stdout=subprocess.PIPE) as profiler:
            if not profiler.stdout.readline():
                raise BenchError("py-spy did not attach; it needs the right to trace processes")
            yield
        if path.exists():
            _summarise(path)

    return watching


def _summarise(path):
    own, within = Counter(), Counter()
    for line in path.read_text().splitlines():
        stack, _, samples = line.rpartition(" ")
        frames = stack.split(";")
        own[frames[-1]] += int(samples)
        within.update(dict.fromkeys(frames, int(samples)))
    print(f"\n{path}: {own.total()} samples\n  own  with callees")
    for frame, samples in own.most_common(15):
        print(f"{samples / own.total():5.0%} {within[frame] / own.total():5.0%}  {frame}")
