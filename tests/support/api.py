"""The real application on loopback, in this process, in front of a site on a virtual clock."""

import json
import math
import socket
import threading

import httpx
import uvicorn

import rota
from rota.model.attempts import LogChunk, Request
from rota.operations.session import Session
from rota.web.app import create_app
from rota.web.console.recent import Recent

from support.real import until

JOBS = """
locks: {ledger: {}}
jobs:
  report: {params: {n: {type: int, default: 1}}, run: x}
  payroll: {run: x, locks: ledger, schedule: {when: "0 22 * * *"}}
  gated: {run: x, schedule: {trigger: files-in}}
  close: {steps: [{name: approve, ask: Go?}, {name: load, run: x}]}
  outside: {call: "tasks:outside"}
"""


class Server:
    """Building the routes is slow, so one of these serves site after site."""

    def __init__(self):
        self.app = create_app(None, ["rota.example"])
        listening = socket.create_server(("127.0.0.1", 0))
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listening.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=[[listening]], daemon=True)
        self._thread.start()
        limits = httpx.Limits(keepalive_expiry=2)
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, limits=limits)
        until(lambda: self._server.started)

    def close(self):
        self.http.close()
        self._server.should_exit = True
        self.app.state.stopping = lambda: True
        self._thread.join()


class Api:
    """A site with the usual jobs, as its server shows it. It makes each token on first use."""

    def __init__(self, server, site):
        self.site, self.url, self.http, self.app = site, server.url, server.http, server.app
        self.session, self.tokens, self._clients = Session(site.database), {}, []
        (site.folder / "tasks.py").write_text("def outside(ctx): ctx.finish_externally()\n")
        site.define(JOBS)
        state = server.app.state
        state.site, state.metrics, state.healthy = self.session, {}, lambda: True
        state.stopping, state.recent = lambda: False, Recent(quick=math.inf)

    def token(self, name, role=None, **limits):
        if name not in self.tokens:
            self.tokens[name] = self.site.client.create_token(name, role or name, **limits).secret
        return self.tokens[name]

    def headers(self, who):
        return {"Authorization": f"Bearer {self.token(who)}"} if who else {}

    def connect(self, name, role=None, **limits):
        self._clients.append(rota.connect(self.url, token=self.token(name, role, **limits)))
        return self._clients[-1]

    def call(self, request, body=None, who="admin", headers=None, **options):
        method, path = request.split(" ", 1)
        headers = self.headers(who) | (headers or {})
        return self.http.request(method, f"/api/v1{path}", json=body, headers=headers, **options)

    def follow(self, path, who="admin", last=None):
        headers = self.headers(who) | ({"Last-Event-ID": str(last)} if last else {})
        return self.http.stream("GET", f"/api/v1{path}", headers=headers)

    def callback_token(self):
        """A run that waits to be finished from outside, and its token."""
        run = self.site.start("outside")
        self.site.runner.reports.append(Request(run, 1, 1, "then", ["external"]))
        self.site.settle()
        self.site.end(run)
        return run, self.site.runner.replies[-1]

    def close(self):
        for each in self._clients:
            each.close()


def messages(response):
    """Each server-sent message that has data, as its type, id and value."""
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields["event"], fields["id"], json.loads(fields.pop("data"))


def refusal(response):
    return response.status_code, response.json()["error"]["type"]


def say(site, run, offset, data, stream="out"):
    site.runner.reports.append(LogChunk(run, 1, offset, stream, data))
    site.settle()
