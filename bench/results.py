"""The results file: for each workload and case, its latest figures and how they were taken."""

import json
import os
import platform
import sqlite3
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from bench import ROOT, BenchError, postgres


def read(path):
    try:
        return json.loads(path.read_text()) if path.exists() else {}
    except ValueError as error:
        raise BenchError(f"{path} is not JSON ({error}); mend or remove it") from None


def merge(path, workload, case, entry):
    results = read(path)
    results.setdefault(workload, {})[case] = entry
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(results, indent=1) + "\n")
    partial.replace(path)


def circumstances(rig):
    commit = _output("git", "-C", ROOT, "describe", "--always", "--dirty")
    processor = _field("/proc/cpuinfo", "model name") or platform.machine()
    memory = int(_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    disk = _output("findmnt", "-no", "FSTYPE", "-T", rig.disk)
    try:
        server = _output(postgres.tools() / "postgres", "--version").split()[2]
    except BenchError:
        server = "none"
    return {
        "Taken": f"{datetime.now(UTC):%Y-%m-%d}",
        "Scale": f"{rig.scale:g}",
        "Hardware": f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GB",
        "System": f"Linux {platform.release()}, {disk}",
        "Rota": f"{version('rota')} ({commit}) on Python {platform.python_version()}",
        "SQLite": sqlite3.sqlite_version,
        "PostgreSQL": server,
    }


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _field(path, name):
    lines = Path(path).read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), "")
