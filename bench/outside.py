"""One node watches 10,000 outside runs while ordinary jobs start. `python bench/outside.py`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rota

COUNT = 10_000
ADAPTER = """
import rota
class Slow(rota.Adapter):
    def start(self, run): return f"T-{run.id}"
    def poll(self, run): return None
def nothing(): pass
"""
JOBS = """
jobs:
  slow: {external: {adapter: "tasks:Slow", poll_every: 1m}}
  plain: {call: "tasks:nothing"}
"""


def megabytes(pid):
    """Proportional set size, with all its descendants."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    own = int(rollup.split("Pss:")[1].split()[0]) / 1024
    children = [
        c for t in Path(f"/proc/{pid}/task").iterdir() for c in (t / "children").read_text().split()
    ]
    return own + sum(map(megabytes, children))


def polls(client):
    return [run.external.polls if run.external else 0 for run in client.runs(job="slow")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, rota.connect(Path(name, "rota.db")) as client:
        Path(name, "tasks.py").write_text(ADAPTER)
        Path(name, "jobs.yaml").write_text(JOBS)
        client.apply(Path(name, "jobs.yaml"))
        client.submit_many("slow", [{}] * COUNT)
        node = subprocess.Popen([sys.executable, "-m", "rota", "serve", "--no-web"], cwd=name)
        try:
            began = time.monotonic()
            while min(polls(client)) == 0 and time.monotonic() - began < 600:
                time.sleep(5)
            print(f"all started and polled once after {time.monotonic() - began:.0f} s")
            before, delays, sizes, began = sum(polls(client)), [], [], time.monotonic()
            while time.monotonic() - began < 120:
                run = client.wait(client.submit("plain"))
                delays.append((run.finished - run.due).total_seconds() * 1000)
                sizes.append(megabytes(node.pid))
                time.sleep(0.5)
            rate = (sum(polls(client)) - before) / (time.monotonic() - began) * 60
            middle, worst = statistics.median(delays), max(delays[1:])
            print(f"{rate:,.0f} polls a minute in at most {max(sizes):.0f} MB")
            print(
                f"an ordinary job, submitted to ended: median {middle:.0f} ms, worst {worst:.0f} ms"
            )
        finally:
            node.terminate()
            node.wait()
