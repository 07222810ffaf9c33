"""The benchmark's own PostgreSQL: on loopback, with every default, durability included."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from bench import BenchError
from bench.measuring import until
from bench.processes import started


def tools():
    places = [os.environ["PATH"], *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)]
    if (found := shutil.which("initdb", path=os.pathsep.join(places))) is None:
        raise BenchError("PostgreSQL is not installed. To get it: apt install postgresql")
    return Path(found).resolve().parent


@contextmanager
def server(disk):
    """Gives its URL, less the name of a database."""
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with tempfile.TemporaryDirectory(prefix="rota-bench-", dir=disk) as folder:
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = [tools() / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run(create, check=True, **quietly)
        address = ["-h", "127.0.0.1", "-p", port]
        serve = [tools() / "postgres", "-D", "data", *address, "-k", folder]
        with started(serve, stop=signal.SIGINT, stderr=subprocess.DEVNULL, **quietly):
            ready = [tools() / "pg_isready", "-q", *address]
            until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL to start", 30)
            yield f"postgresql://postgres@127.0.0.1:{port}"


@contextmanager
def database(server_url, name="bench", template="template1"):
    """Dropped afterwards, so that vacuuming it does not slow the next contender."""
    psql = [tools() / "psql", "-X", "-q", f"{server_url}/postgres", "-c"]
    subprocess.run([*psql, f"CREATE DATABASE {name} TEMPLATE {template}"], check=True)
    try:
        yield f"{server_url}/{name}"
    finally:
        subprocess.run([*psql, f"DROP DATABASE {name} WITH (FORCE)"], check=True)
