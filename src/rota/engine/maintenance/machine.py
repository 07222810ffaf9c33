"""Tells whether another node's process has died, where this machine can know that."""

import os
import socket
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rota.store.nodes import NodeRow


class Machine(NamedTuple):
    """A part is empty on a system that does not have it."""

    identity: str
    boot: str
    process_ids: str  # a container has its own

    def __str__(self) -> str:
        return "/".join(self)


@cache
def this_machine() -> Machine:
    space = Path("/proc/self/ns/pid")
    return Machine(
        identity=_read("/etc/machine-id"),
        boot=_read("/proc/sys/kernel/random/boot_id"),
        process_ids=str(space.stat().st_ino) if space.exists() else "",
    )


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="ascii").strip()
    except OSError:
        return ""


def has_died(node: NodeRow) -> bool:
    """Ask only of a node that is lost. Its jobs die when it does."""
    here = this_machine()
    if not node.machine or node.host != socket.gethostname():
        return False
    there = Machine(*node.machine.split("/"))
    if there.identity != here.identity:
        return False
    if there.boot != here.boot:
        # Without an identity, this may be another machine of the same name.
        return bool(here.identity)
    if there.process_ids != here.process_ids:
        # A container that is restarted keeps its name, and its node gets the same process id.
        return node.pid == os.getpid()
    return not _is_alive(node.pid)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    # A zombie has died, though its parent has yet to notice.
    return not _read(f"/proc/{pid}/stat").rpartition(") ")[2].startswith("Z")
