"""Child processes, and what they cost. Linux only: it reads /proc."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from bench import ROOT

# Nothing of the caller's may point a contender at another database or at a collector.
_KEPT = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH")
ENVIRONMENT = {name: os.environ[name] for name in _KEPT if name in os.environ} | {
    "PYTHONPATH": str(ROOT),
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
}


@contextmanager
def started(command, stop=signal.SIGTERM, patience=10, **options):
    """At the end it is asked to stop, and what is then left of its family is killed."""
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, text=True, **options) as child:
        try:
            yield child
        finally:
            members = family(child.pid) if child.poll() is None else []
            child.send_signal(stop)
            with suppress(subprocess.TimeoutExpired):
                child.wait(patience)
            for pid in members[1:]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            child.kill()


def family(pid):
    members = [pid]
    for member in members:
        with suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                members += map(int, _read(thread / "children").split())
    return members


def megabytes(pid):
    """Proportional set size, with all its descendants."""
    lines = (
        line for member in family(pid) for line in _read(f"/proc/{member}/smaps_rollup").split("\n")
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def percent_of_a_core(pid, seconds):
    """What the process and its descendants use in the next seconds."""
    before, began = _cpu_seconds(pid), time.perf_counter()
    time.sleep(seconds)
    return 100 * (_cpu_seconds(pid) - before) / (time.perf_counter() - began)


def _cpu_seconds(pid):
    fields = (_read(f"/proc/{member}/stat").rpartition(")")[2].split() for member in family(pid))
    return sum(int(ticks) for each in fields for ticks in each[11:15]) / os.sysconf("SC_CLK_TCK")


def _read(path):
    try:
        return Path(path).read_text()
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        return ""
