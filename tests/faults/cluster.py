"""Three real nodes on a PostgreSQL of their own, and the faults that can be done to them."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from faults import load
from faults.small_disk import SmallDisk
from support.postgres import Server
from support.proxy import Proxy

LEASE = 2


class Machine:
    """A node with its own line to the database and its own clock."""

    def __init__(self, folder, number, port):
        self.proxy, self._folder = Proxy(port), folder
        self._skew, self._started = folder / f"skew-{number}", []
        self.skew(0)

    def skew(self, seconds):
        self._skew.write_text(str(seconds), encoding="utf-8")

    def start(self):
        url = f"postgresql://postgres@127.0.0.1:{self.proxy.port}/postgres"
        command = [sys.executable, Path(__file__).with_name("skewed_node.py"), self._skew, "serve"]
        command += ["--no-web", "--db", url, "--lease", f"{LEASE}s", "--slots", str(load.SLOTS)]
        with (self._folder / "nodes.log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
        self._started.append(self.process)

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        self.proxy.__exit__()


class Cluster:
    """Each fault is a generator: it does the harm, yields how long that lasts, and undoes it."""

    def __init__(self, folder, chance):
        self._folder, self._chance = folder, chance

    def __enter__(self):
        with ExitStack() as stack:
            self.server = Server("-c max_wal_size=48MB -c min_wal_size=32MB")
            # The server's log stays on the real disk, to tell of the errors.
            (disk := self.server.folder / "disk").mkdir()
            self._disk = stack.enter_context(SmallDisk(disk, 256, self.server.user))
            self.server.data = disk / "data"
            self.server.enter = self._disk.enter
            stack.enter_context(self.server)
            self.machines = [Machine(self._folder, n, self.server.port) for n in range(3)]
            for machine in self.machines:
                stack.callback(machine.close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def supervise(self):
        """As systemd would. A node gives up if the database is down just as it starts."""
        for machine in self.machines:
            if not hasattr(machine, "process") or machine.process.poll() is not None:
                machine.start()

    def sigkill(self, machine):
        machine.process.kill()
        yield 0

    def sigstop(self, machine):
        (process := machine.process).send_signal(signal.SIGSTOP)
        yield LEASE * self._chance.uniform(1.5, 2.5)
        process.send_signal(signal.SIGCONT)

    def rolling_restart(self, machine):
        old = machine.process
        machine.start()
        old.terminate()
        yield 0

    def cut_off(self, machine):
        machine.proxy.cut()
        yield LEASE * self._chance.uniform(0.5, 2.5)
        machine.proxy.heal()

    def half_open(self, machine):
        machine.proxy.strand(sent=self._chance.randrange(5000))
        yield LEASE * 3
        machine.proxy.reset()

    def skewed_clock(self, machine):
        machine.skew(self._chance.choice([-1, 1]) * self._chance.choice([5, 3600, 400 * 86400]))
        yield 0

    def database_restart(self, _):
        self.server.crash()
        yield self._chance.uniform(0, LEASE)
        self.server.start()

    def full_disk(self, _):
        self._disk.fill()
        yield self._chance.uniform(1, LEASE * 1.5)
        self._disk.clear()
        self.server.crash(
            check=False
        )  # it may have stopped by itself, for want of room for its log
        self.server.start()
