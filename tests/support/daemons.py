"""A throwaway service: a folder, and processes that end with it."""

import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path


class Service:
    """Subclasses define `start`. Whatever it got going is stopped, even if it fails half way."""

    def __enter__(self):
        with ExitStack() as self.stack:
            self.folder = Path(tempfile.mkdtemp(prefix="rota-"))
            self.stack.callback(shutil.rmtree, self.folder)
            self.start()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def spawn(self, name, *command, env=None):
        with open(self.folder / f"{name}.log", "ab") as log:
            process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def await_ready(self, ready, seconds=60):
        deadline = time.monotonic() + seconds
        while not ready():
            if time.monotonic() > deadline:
                logs = (log.read_text(errors="replace") for log in self.folder.glob("*.log"))
                raise TimeoutError("\n".join(log[-2000:] for log in logs))
            time.sleep(0.05)
