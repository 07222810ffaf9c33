"""External runs: 10,000 that one node watches, and some hundreds over HTTP."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench import BenchError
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


class _Service(ThreadingHTTPServer):
    """It takes 0.3 s to accept a piece of work, which is done 1 s after it was sent."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.sent = {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.sent[key := self.headers["Idempotency-Key"]] = time.monotonic()
        time.sleep(0.3)
        self._say({"id": key})

    def do_GET(self):
        is_done = time.monotonic() - self.server.sent[self.path[1:]] > 1
        self._say({"state": "done" if is_done else "going"})

    def _say(self, answer):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def over_http(rig):
    jobs, each = 12, rig.size(15, least=1)
    with rig.site() as site, _Service() as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}/"
        external = {"adapter": "http", "url": url, "handle": "id", "poll_url": url + "{handle}"}
        external |= {"status": "state", "succeeded": "done", "failed": "bad", "poll_every": "2s"}
        site.apply("http", jobs={f"http-{n}": {"external": external} for n in range(jobs)})
        with site.serving():
            site.run("nothing")
            began = time.monotonic()
            for n in range(jobs):
                site.client.submit_many(f"http-{n}", [{}] * each)
            until(lambda: not site.value("SELECT count(*) FROM live"), "the runs", pause=0.1)
            seconds = time.monotonic() - began
        service.shutdown()
        if site.client.count(status="succeeded") != 1 + jobs * each:
            raise BenchError("an external run did not succeed")
    return {"External runs": jobs * each, "All ended, s": seconds}
