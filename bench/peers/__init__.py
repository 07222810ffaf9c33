"""One program for each peer, run in that peer's environment."""

import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from bench import measuring


def main(kind, work=None, **measurements):
    """`work URL` is a worker. `MEASUREMENT URL NUMBER...` writes figures.json."""
    action, url, *numbers = sys.argv[1:]
    if action == "work":
        return work(url)
    measure = {"drain": measuring.drain, "latency": measuring.latency, **measurements}[action]
    figures = measure(kind(url, Path.cwd()), *map(int, numbers))
    package = kind.module.rpartition(".")[2]
    release = f"{version(package)} on Python {platform.python_version()}"
    Path("figures.json").write_text(json.dumps({"figures": figures, "version": release}))
