"""A site of real processes, driven through the command line and the client."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import rota

ROTA = [sys.executable, "-m", "rota"]
ROOT = Path(__file__).resolve().parents[2]


def until(condition, timeout=60):
    """It asks less often as time goes by, since asking takes time from what is waited for."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, f"still false after {timeout} s"
        time.sleep(min(max(0.01, waited / 20), 0.05))
    return value


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return bool(state.strip()) and not state.strip().startswith(b"Z")


class RealSite:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder
        self.env = os.environ | {"ROTA_DB": url, "TZ": "UTC"}
        self.client = rota.connect(url)
        self.processes, self.nodes = [], []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def define(self, text, tasks=None):
        if tasks:
            self.write("tasks.py", tasks)
        return self.client.apply(self.write("jobs.yaml", text))

    def rota(self, *args, code=0, **options):
        options = {"cwd": self.folder, "env": self.env, "encoding": "utf-8"} | options
        done = subprocess.run([*ROTA, *map(str, args)], capture_output=True, timeout=120, **options)
        assert done.returncode == code, (done.stdout, done.stderr)
        return done

    def json(self, *args, code=0):
        return json.loads(self.rota(*args, "--json", code=code).stdout)

    def spawn(self, *args, **options):
        options = {"cwd": self.folder, "env": self.env} | options
        self.processes.append(subprocess.Popen([*ROTA, *map(str, args)], **options))
        return self.processes[-1]

    def serve(self, *args, **options):
        return self.spawn("serve", "--no-web", *args, **options)

    def node(self, **options):
        """A node in this process, which starts faster."""
        self.nodes.append(rota.Node(self.url, **options).start())
        return self.nodes[-1]

    def start(self, job, params=None, **options):
        if not self.nodes and not self.processes:
            self.node()
        return self.client.submit(job, params, **options)

    def run(self, job, params=None, **options):
        return self.client.wait(self.start(job, params, **options), 90)

    def log(self, run, stream=None):
        return b"".join(piece.data for piece in self.client.logs(run, stream=stream)).decode()

    def trace(self, name="trace"):
        path = self.folder / name
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    def last_events(self):
        """For the report of a failed test, which may never fail again."""
        command = [*ROTA, "events", "--limit", "40"]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60)
        return done.stdout + done.stderr

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.kill()
            process.communicate()
        for node in self.nodes:
            node.stop(kill=True)
        self.client.close()
