"""One recipient that refuses a message does not bring it to the others again."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from support.postgres import free_port
from support.real import until


class Mailboxes:
    def __init__(self):
        self.heard, self.refusals = [], 0

    def takes(self, recipient):
        """The recipient named `full` refuses twice, and then has room."""
        refuses = "full" in recipient and self.refusals < 2
        self.refusals += refuses
        return not refuses

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not self.takes(address):
            return "552 no room"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.heard += [address.partition("@")[0] for address in envelope.rcpt_tos]
        return "250 OK"


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def fail_and_tell(real, to):
    """Gives what the one `notification.failed` says."""
    real.define("jobs: {close: {run: exit 1, notify: {to: " + to + "}}}")
    real.node()
    real.run("close")
    until(lambda: list(real.client.events(types="notification.sent")))
    (failure,) = real.client.events(types="notification.failed")
    return failure.note


@pytest.mark.parametrize("secret", [False, True])
def test_each_gets_the_mail_once(real, secret):
    boxes, port = Mailboxes(), free_port()
    url = f"mailto://127.0.0.1:{port}?from=rota@example.com&bcc=audit@example.com"
    if secret:
        real.write("url", f"{url}&to=ann@example.com,full@example.com,ops@example.com")
    plain = f"'{url}&to=ann@example.com,ops@example.com&cc=full@example.com'"
    (server := Controller(boxes, "127.0.0.1", port, ready_timeout=60)).start()
    try:
        note = fail_and_tell(real, "{file: url}" if secret else plain)
    finally:
        server.stop()
    assert sorted(boxes.heard) == ["ann", "audit", "full", "ops"]
    assert f"but not {'the others' if secret else 'full@example.com'}; trying again" in note


def test_each_topic_of_another_service_gets_it_once(real):
    boxes = Mailboxes()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            topic = "full" if '"full"' in body else "ops"
            taken = boxes.takes(topic)
            boxes.heard += [topic] if taken else []
            self.send_response(200 if taken else 403)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        real.write("url", f"ntfy://127.0.0.1:{server.server_port}/ops/full?mode=private")
        fail_and_tell(real, "{file: url}")
        server.shutdown()
    assert boxes.heard == ["ops", "full"]
