"""How fast the console's pages come over a long history, and what open consoles cost firings."""

import http.client
import math
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import cycle, islice
from urllib.parse import urlsplit

from bench import BenchError
from bench.copying import History
from bench.measuring import percentiles, timed, until
from bench.processes import started
from bench.sites import ROTA
from bench.workloads.history import _make_sample
from rota.operations.accounts import authentication
from rota.operations.session import Session

CONSOLES = 50
_EVERY_SECOND = 5  # schedules
_PLAIN = "jobs plan schedules blackouts locks nodes variables users audit"


def browsing(rig):
    full = rig.size(1_000_000, least=4000)
    with rig.site() as site:
        chain = site.client.get(_make_sample(site))
        site.close()
        History(site.url, full).grow_to(full)
        runs, pages = site.client.count(), _pages(chain)
        admin, submitter = (sign_in(site, role) for role in ("admin", "submitter"))
        with serving(site) as port:
            samples = rig.size(100, least=2)
            with closing(Browser(port, admin)) as browser:
                slow = {name: browser.p95(path, samples) for name, path in pages.items()}
            with closing(Browser(port, submitter)) as browser:
                slow["runs, a submitter's (none)"] = browser.p95("/runs", samples)
                slow["a job, a submitter's"] = browser.p95("/jobs/nothing", samples)
            seconds = math.ceil(rig.seconds(60, least=2))
            alone = _lateness(site, "alone", seconds)
            watched = ["/", "/runs", f"/runs/{chain.id}", "/jobs/clock", "/schedules"]
            with _consoles(port, admin, watched) as answers:
                beside = _lateness(site, "beside", seconds)
    return {
        "Runs": runs,
        "Slowest page p95, ms": max(slow.values()),
        **{f"Late with no console {name}": value for name, value in alone.items()},
        **{f"Late with {CONSOLES} consoles {name}": value for name, value in beside.items()},
        **{f"A page for those consoles {name}": v for name, v in percentiles(answers).items()},
        **{f"Page p95: {name}, ms": value for name, value in slow.items()},
    }


def _pages(chain):
    """Every page, and searches that find nothing and so cannot stop early."""
    return {
        "tonight": "/",
        "runs": "/runs",
        "runs, with children": "/runs?children=1",
        "runs, failed": "/runs?status=failed",
        "runs, older": f"/runs?before={chain.id}",
        "runs, by job": "/runs?job=nothing",
        "runs, by part of a name": "/runs?q=in",
        "runs, by name (none)": "/runs?q=absent",
        "runs, by date": f"/runs?date={chain.date}",
        "runs, by owner": f"/runs?owner={chain.owner}",
        "runs, by owner (none)": "/runs?owner=absent",
        "runs, by schedule": "/runs?schedule=triggered",
        "runs, by job and date": f"/runs?job=nothing&date={chain.date}",
        "runs, of a chain": f"/runs?parent={chain.id}",
        "a run": "/runs/1",
        "a chain's run": f"/runs/{chain.id}",
        "a job": "/jobs/nothing",
        "a job, explained": f"/jobs/nothing?why={chain.date}",
        "a chain's job": "/jobs/chain",
        "a form": "/do/submit?subject=invoice",
        **{name: f"/{name}" for name in _PLAIN.split()},
        "audit, every event": "/audit?all=1",
        "audit, by job": "/audit?job=nothing",
        "audit, by type (none)": "/audit?all=1&type=node.lost",
        "audit, by user (none)": "/audit?all=1&actor=absent",
        "the pulse": "/pulse",
    }


def sign_in(site, role, team=None):
    site.client.add_user(name := f"bench-{role}", role, team=team)
    code = site.client.sign_in_link(name).secret.rpartition("/")[2]
    return authentication.with_link(Session(site.database), code, "127.0.0.1")


@contextmanager
def serving(site):
    said = site.folder / "serve.log"
    command = [*ROTA, "serve", "--port", 0, "--db", site.url]
    with said.open("w") as log, started(command, stdout=subprocess.DEVNULL, stderr=log):
        until(lambda: "the API are at" in said.read_text(), "the server")
        line = next(each for each in said.read_text().splitlines() if "the API are at" in each)
        yield urlsplit(line.split()[-1]).port


class Browser:
    def __init__(self, port, cookie):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self._headers, self._used = {"Cookie": f"rota{port}={cookie}"}, 0.0
        self.close = self._connection.close

    def get(self, path):
        if time.monotonic() - self._used > 2:  # the server drops an idle connection
            self._connection.close()
        self._connection.request("GET", path, headers=self._headers)
        answer = self._connection.getresponse()
        body, self._used = answer.read(), time.monotonic()
        if answer.status != 200:
            raise BenchError(f"{path} answered {answer.status}")
        return body

    def p95(self, path, samples):
        self.get(path)
        return p95([timed(self.get, path) for _ in range(samples)])


def p95(seconds):
    """In milliseconds."""
    return 1000 * sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]


@contextmanager
def _consoles(port, cookie, paths):
    """Each asks as the console's script does. Gives the seconds that each page took to come."""
    closed, answers = threading.Event(), []

    def console(number, path):
        cursor, pause = None, number / CONSOLES
        with closing(Browser(port, cookie)) as browser:
            while not closed.wait(pause):
                began = time.monotonic()
                if cursor != (cursor := browser.get("/pulse")):
                    answers.append(timed(browser.get, path))
                pause = min(10, max(1, 10 * (time.monotonic() - began)))

    with ThreadPoolExecutor(CONSOLES) as pool:
        running = pool.map(console, range(CONSOLES), islice(cycle(paths), CONSOLES))
        try:
            until(lambda: len(answers) >= CONSOLES, "the consoles to open")
            yield answers
        finally:
            closed.set()
        list(running)


def _lateness(site, name, seconds):
    """From the second at which a firing is due to the first line of its body."""
    site.run("clock")  # so that a worker stands ready
    names = [f"{name}-{n}" for n in range(_EVERY_SECOND)]
    for each in names:
        site.client.add_schedule("clock", when="every 1s", name=each, overlap="allow")
    first = datetime.fromtimestamp(math.ceil(time.time()) + 1, UTC)  # the workers are warm by then
    time.sleep(first.timestamp() + seconds - time.time())
    for each in names:
        site.client.remove_schedule(each)
    until(lambda: not site.value("SELECT count(*) FROM live"), "the firings to end")
    runs = [run for each in names for run in site.client.runs(schedule=each) if run.due >= first]
    if len(runs) < len(names) * seconds or any(run.status != "succeeded" for run in runs):
        raise BenchError(f"not every firing ran, with the consoles {name}")
    return percentiles([run.outputs["at"] - run.due.timestamp() for run in runs])
