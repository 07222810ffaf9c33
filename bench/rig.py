"""What a workload is handed: its scale, scratch space, databases and contenders."""

import json
import tempfile
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

from bench import BenchError, environments, postgres
from bench.processes import started
from bench.sites import JOBS, Site


class Rig(ExitStack):
    def __init__(self, scale, disk, rounds):
        super().__init__()
        self.scale, self.disk, self.rounds = scale, disk, rounds
        self.watching = lambda pid: nullcontext()  # a profiler takes this over
        self.peer_version = None

    def size(self, full, least=10):
        return max(least, round(full * self.scale))

    def seconds(self, full, least=0.5):
        return max(least, full * self.scale)

    @cached_property
    def _server(self):
        return self.enter_context(postgres.server(self.disk))

    @contextmanager
    def _scratch(self, database):
        with tempfile.TemporaryDirectory(prefix="rota-bench-", dir=self.disk) as folder:
            if database == "sqlite":
                yield f"{folder}/bench.db", Path(folder)
            else:
                with postgres.database(self._server) as url:
                    yield url, Path(folder)

    @contextmanager
    def site(self, database="sqlite", job="nothing", applied=True):
        with self._scratch(database) as place, closing(Site(*place, self.watching, job)) as site:
            if applied:
                site.apply("jobs", jobs=JOBS)
            yield site

    def peer(self, name, database, measurement, *numbers):
        python = environments.programs(name) / "python"
        with self._scratch(database) as (url, folder):
            command = [python, "-m", f"bench.peers.{name}", measurement, url, *numbers]
            with started(command, cwd=folder) as program:
                if program.wait(900):
                    raise BenchError(f"{name} ended with status {program.returncode}")
            found = json.loads((folder / "figures.json").read_text())
        self.peer_version = found["version"]
        return found["figures"]
