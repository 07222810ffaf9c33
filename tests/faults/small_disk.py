"""A disk that can really be filled: a small tmpfs that only its own mount namespace sees."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.postgres import find_program

_BLOCK = bytes(2**20)


class SmallDisk:
    def __init__(self, folder, megabytes, owner=None):
        """Commands that begin with `enter` find it at `folder`."""
        find_program("nsenter", "apt install util-linux")
        self._megabytes, is_root = megabytes, os.geteuid() == 0
        script = f'mount -t tmpfs -o size={megabytes}m,mode=700 none "$0" && echo mounted && read _'
        self._holder = subprocess.Popen(
            [
                "unshare",
                "-m",
                *([] if is_root else ["-c", "--keep-caps"]),
                "sh",
                "-c",
                script,
                folder,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._holder.stdout.readline():
            self._holder.communicate()
            pytest.skip("this user may not make a mount namespace")
        as_user = [] if is_root else ["-U", "--preserve-credentials"]
        self.enter = ["nsenter", "-t", str(self._holder.pid), "-m", *as_user]
        self._filler = Path(f"/proc/{self._holder.pid}/root{folder}/filler")
        if owner:
            shutil.chown(self._filler.parent, owner)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def fill(self):
        room = os.statvfs(self._filler.parent)
        assert room.f_blocks * room.f_frsize == self._megabytes * len(_BLOCK), "another disk"
        with self._filler.open("ab", buffering=0) as file, pytest.raises(OSError) as refusal:
            for _ in range(self._megabytes + 1):
                file.write(_BLOCK)
        assert refusal.value.errno == errno.ENOSPC

    def clear(self):
        self._filler.unlink(missing_ok=True)
