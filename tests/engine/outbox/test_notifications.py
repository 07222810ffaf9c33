"""Messages to loopback HTTP and SMTP servers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

import rota
from rota.model.attempts import Outcome

from support.postgres import free_port
from support.real import until


@contextmanager
def http_server(port, heard):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            self.send_response(200)
            self.end_headers()

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield
        server.shutdown()


@contextmanager
def smtp_server(port, heard):
    class Handler:
        async def handle_DATA(self, server, session, envelope):
            heard.append(envelope.content.decode())
            return "250 OK"

    (server := Controller(Handler(), "127.0.0.1", port, ready_timeout=60)).start()
    yield
    server.stop()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.mark.parametrize(
    ("server", "url"),
    [
        (http_server, "json://hook:s3cret@127.0.0.1:%d/"),
        (smtp_server, "mailto://127.0.0.1:%d?from=rota@example.com&to=s3cret@example.com"),
    ],
)
def test_a_message_outlasts_a_server_that_is_down_and_a_crash(real, server, url):
    port, heard = free_port(), []
    real.write("url", url % port)
    real.define("{notify: {to: {file: url}}, jobs: {close: {steps: [{name: s, run: exit 3}]}}}")
    node = real.serve()
    real.run("close")
    until(lambda: list(real.client.events(types="notification.failed")))
    node.kill()
    with server(port, heard):
        real.node()
        until(lambda: list(real.client.events(types="notification.sent")))
    assert len(heard) == 1 and "Rota: close for" in heard[0]
    assert not any(
        b"s3cret" in file.read_bytes() for file in real.folder.glob("rota.db*") if file.is_file()
    )


def test_who_is_told_of_what(site):
    site.define("""
        notify: {to: "json://all", on: [failed, unknown, question, deadline, skipped]}
        jobs:
          post: {run: x, notify: {to: "json://own", on: failed}}
          close:
            deadline: "08:01"
            steps: [{name: inner, steps: [{name: ok, ask: Go?}, {name: post, job: post}]}]
          paused: {run: x, schedule: {when: every 1d, paused: true}}
    """)
    told = []

    def deliver():
        site.settle()
        while sending := [each for each in site.runner.attempts if each.is_of_outbox]:
            title = json.loads(sending[0].params)["title"]
            told.append((sending[0].body.env["URL"][7:], title[6:].replace(" for 2027-01-04", "")))
            site.runner.batches.remove([sending[0]])
            site.runner.reports.append(Outcome(*sending[0][:2], "exited", 0))
            site.settle()

    run = site.start("close")
    site.jump(60)
    site.client.answer(run, True)
    deliver()
    site.end(site.running()["post"], 1)
    deliver()
    assert sorted(told) == [
        ("all", "close failed"),
        ("all", "close has missed its deadline"),
        ("all", "close/inner asks a question"),
        ("all", "paused skipped"),
        ("own", "post failed"),
    ]


@pytest.mark.parametrize(
    ("to", "words"),
    [
        ("json://a:s3cret@h/", "holds a secret"),
        ("json://h/?+Authorization=s3cret", "holds a secret"),
        ("json://h/?-api_key=s3cret", "holds a secret"),
        ("s3cret", "no Apprise"),
    ],
)
def test_a_url_that_must_not_be_stored_is_refused_unquoted(site, to, words):
    with pytest.raises(rota.DefinitionError, match=words) as refusal:
        site.define("jobs: {a: {run: x, notify: {to: '" + to + "'}}}")
    assert "s3cret" not in str(refusal.value)


def test_a_healthy_node_requests_its_heartbeat(real):
    port, heard = free_port(), []
    with http_server(port, heard):
        real.node(heartbeat=f"http://127.0.0.1:{port}/ping")
        assert until(lambda: heard) == [""]


def test_a_message_outlasts_an_outage_of_days_and_a_failing_worker_is_not_spun(site):
    site.define("jobs: {a: {run: x, notify: {to: 'json://127.0.0.1/'}}}")
    site.end(site.start("a"), 1)
    site.end(0, ending="killed")
    assert site.runner.attempts == []
    site.jump(1)
    site.jump(2 * 86400)
    site.end(0, ending="lost")
    site.end(0)
    assert len(list(site.client.events(types="notification.sent"))) == 1
