"""A real `rota serve`."""

import re
import signal
import socket
import ssl
import subprocess

import httpx
import pytest

import rota
from rota.errors import DatabaseError

from support.api import messages
from support.real import until

JOBS = """
jobs:
  function: {call: "tasks:outside"}
  command:
    external: {adapter: command, start: 'echo "$ROTA_CALLBACK_TOKEN" >> tokens; echo H-1'}
  adapter: {external: {adapter: "tasks:Mine"}}
"""
TASKS = """
import rota

def keep(token):
    with open("tokens", "a") as file:
        print(token, file=file)

def outside(ctx):
    keep(ctx.finish_externally())

class Mine(rota.Adapter):
    def start(self, run):
        keep(run.callback_token)
        return "H-2"
"""


def serve(real, *args):
    process = real.spawn("serve", "--port", 0, *args, stderr=subprocess.PIPE, text=True)
    line = next(line for line in process.stderr if "the API are at" in line)
    return process, line.split()[-1]


def stop(process):
    process.send_signal(signal.SIGTERM)
    rest = process.stderr.read()  # which ends when the server's own process has too
    assert process.wait() == 0 and "Traceback" not in rest
    return rest


def test_callbacks_finish_runs_and_an_open_stream_does_not_block_the_end(real):
    real.define(JOBS, TASKS)
    process, address = serve(real)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", address)
    viewer = {"Authorization": f"Bearer {real.client.create_token('v', 'viewer').secret}"}
    ids = [real.client.submit(job).id for job in ("function", "command", "adapter")]
    until(lambda: len(real.trace("tokens")) == 3)
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as http:
        health = http.get("/healthz")
        assert (health.status_code, health.headers.get("Server")) == (200, None)
        for run, token in zip(ids, sorted(real.trace("tokens")), strict=True):
            with rota.connect(address, token=token) as outsider:
                with pytest.raises(LookupError):
                    outsider.finish(run % 3 + 1)
                outsider.finish(run, outputs={"n": run})
        assert [real.client.wait(run, 60).outputs for run in ids] == [{"n": run} for run in ids]
        with http.stream("GET", "/api/v1/events/stream", headers=viewer) as stream:
            said = stop(process)
            list(messages(stream))  # a stream that was cut off, and not ended, would raise
    assert re.search(rf"Sign in once with {address}/sign-in/\w{{64}}\n", said)


def test_tls_and_no_link_once_somebody_has_a_password(real, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    make += " -subj /CN=rota -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=real.folder, check=True, capture_output=True)
    real.rota("user", "add", "bo", "--role", "admin", "--password", input="a long password\r\n")
    token = real.client.create_token("ops", "operator").secret
    process, address = serve(real, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert address.startswith("https://127.0.0.1:")
    # On a busy machine the server can take longer to start than a client waits for a handshake.
    trusting = ssl.create_default_context(cafile=real.folder / "cert.pem")
    httpx.get(f"{address}/healthz", verify=trusting, trust_env=False, timeout=60)
    with rota.connect(address, token=token) as client, pytest.raises(DatabaseError, match="VERIFY"):
        client.nodes()
    monkeypatch.setenv("SSL_CERT_FILE", str(real.folder / "cert.pem"))
    with rota.connect(address, token=token) as client:
        assert [node.pid for node in client.nodes()] == [process.pid]
    assert "sign-in" not in stop(process)


def test_tracing_that_is_set_up_for_the_jobs_leaves_the_server_alone(real):
    with socket.create_server(("127.0.0.1", 0)) as collector:
        endpoint = f"http://127.0.0.1:{collector.getsockname()[1]}"
        real.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = endpoint
        real.env["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc"  # FastAPI would object to this
        real.env["FASTAPI_OTEL_AUTO_CONFIGURE"] = "true"
        process, address = serve(real)
        assert httpx.get(f"{address}/healthz", trust_env=False, timeout=60).status_code == 200
        assert "telemetry" not in stop(process)


def test_a_taken_port_or_a_bad_certificate_is_named(real):
    real.write("cert.pem", "not a certificate")
    assert (
        "cannot use the certificate" in real.rota("serve", "--tls-cert", "cert.pem", code=2).stderr
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in real.rota("serve", "--port", port, code=2).stderr
