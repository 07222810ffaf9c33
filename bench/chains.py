"""How loops and graphs grow. Run it with `python bench/chains.py`."""

import json
import tempfile
import time
from pathlib import Path

import rota

CALL = {"call": "tasks:nothing"}


def loop(size, **keys):
    rows = {
        "name": "rows",
        "call": "tasks:rows",
        "params": {"size": {"type": "int", "default": size}},
    }
    each = {"for_each": {"rows": "${{ steps.rows.outputs.rows }}", **keys}}
    each["env"] = {"N": "${{ row.n }} of ${{ len(steps.rows.outputs.rows) }}"}
    return [rows, {"name": "each", **each, **CALL}]


def graph(size):
    """Layers of ten, each call needing three of the layer before."""
    needs = [[f"c{n - n % 10 - 10 + (n + k) % 10}" for k in range(3)] for n in range(size)]
    calls = [{"name": f"c{n}", "needs": needs[n] * (n >= 10), **CALL} for n in range(size)]
    return [{"name": "all", "calls": calls}]


def seconds(steps):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tasks.py").write_text(
            "def nothing(): pass\ndef rows(size): return {'rows': [{'n': n} for n in range(size)]}"
        )
        (folder / "jobs.yaml").write_text(json.dumps({"jobs": {"c": {"steps": steps}}}))
        with rota.connect(folder / "db") as client, rota.Node(folder / "db"):
            client.apply(folder / "jobs.yaml")
            timings = []
            for _ in range(3):
                began = time.perf_counter()
                run = client.wait(client.submit("c"))
                assert run.status == "succeeded", run.message
                timings.append(time.perf_counter() - began)
            return min(timings)


if __name__ == "__main__":
    for title, shape, size in (
        ("loop", loop, 1000),
        ("loop, parallel: 4", lambda size: loop(size, parallel=4), 1000),
        ("graph", graph, 100),
    ):
        small, large = seconds(shape(size)), seconds(shape(10 * size))
        print(
            f"{title}: {size} in {small:.2f} s, {10 * size} in {large:.2f} s, x{large / small:.1f}"
        )
