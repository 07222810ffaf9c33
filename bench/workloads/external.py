"""One node watches 10,000 external runs while ordinary jobs start."""

import time

from bench.measuring import percentiles, until
from bench.processes import megabytes

ADAPTER = """
import rota
class Slow(rota.Adapter):
    def start(self, run): return f"T-{run.id}"
    def poll(self, run): return None
"""


def watching(rig):
    count, interval = rig.size(10_000), rig.seconds(60, least=1)
    with rig.site() as site:

        def polls():
            runs = site.client.runs(job="slow")
            return [run.external.polls if run.external else 0 for run in runs]

        (site.folder / "elsewhere.py").write_text(ADAPTER)
        external = {"adapter": "elsewhere:Slow", "poll_every": f"{interval * 1000:.0f}ms"}
        site.apply("external", jobs={"slow": {"external": external}})
        site.client.submit_many("slow", [{}] * count)
        with site.workers() as (node,):
            began = time.monotonic()
            until(lambda: min(polls()), "every run to be polled", pause=interval / 10)
            all_polled = time.monotonic() - began
            site.run("nothing")
            began, before, delays, memory = time.monotonic(), sum(polls()), [], 0
            while time.monotonic() - began < interval:
                run = site.run("nothing")
                delays.append((run.finished - run.due).total_seconds())
                memory = max(memory, megabytes(node.pid))
                time.sleep(0.15)
            spent = time.monotonic() - began
            rate = (sum(polls()) - before) / spent
    return {
        "External runs": count,
        "All started and polled, s": all_polled,
        "Polls due a second": count / interval,
        "Polls made a second": rate,
        "PSS, MB": memory,
        **{f"Ordinary job, {name}": value for name, value in percentiles(delays).items()},
    }
