"""A waiting shell that kills the guardian's process groups if the guardian is itself killed.

It is no Python process, so it outlives whoever kills every one of those by name.
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress

# It reads its input until the guardian's end closes, and then the list, which is on its stderr.
_SCRIPT = (
    'trap "" TERM INT HUP; read _; read -r all <&2; for g in $all; do kill -KILL -$g; done 2>&-'
)


class Sentinel:
    def __init__(self, held_files: Sequence[int]) -> None:
        """It keeps `held_files` open, so that nobody acts on the death before it has."""
        self._groups: set[int] = set()
        self._list = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT],
            stdin=subprocess.PIPE,
            stderr=self._list,
            pass_fds=held_files,
            start_new_session=True,
        )

    def watch(self, group: int) -> None:
        self._groups.add(group)
        self._write()

    def forget(self, group: int) -> None:
        self._groups.discard(group)
        self._write()

    def dismiss(self) -> None:
        self._groups.clear()
        self._write()
        self._shell.communicate()

    def _write(self) -> None:
        with suppress(OSError):  # a full disk must not stop the jobs
            os.pwrite(self._list.fileno(), f"{' '.join(map(str, self._groups))}\n".encode(), 0)
