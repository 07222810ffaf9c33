"""Finds a run's artifacts and sends them to its node, inside a worker."""

import base64
import glob
import os
import stat
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rota.model.limits import ARTIFACT_CHUNK, MAX_ARTIFACT_BYTES, MAX_ARTIFACTS
from rota.model.listing import some_of
from rota.runners.context import Context

_MAX_LOOKED_AT = 100 * MAX_ARTIFACTS
_MAX_NAME = 1000  # bytes


class _LeftOutError(Exception):
    pass


def send(ctx: Context, folder: str, patterns: list[str]) -> dict[str, str]:
    """Whole files only, in the order of the patterns, for as long as they fit."""
    sender, faults = _Sender(ctx), []
    names = list(islice(_matches(folder, patterns), MAX_ARTIFACTS + 1))
    for name in names[:MAX_ARTIFACTS]:
        try:
            sender.add(name, os.path.join(folder, name))
        except OSError as error:
            faults.append(f"{name!r:.200} ({error.strerror})")
        except _LeftOutError as error:
            faults.append(f"{name!r:.200} ({error})")
    sender.flush()
    if len(names) > MAX_ARTIFACTS:
        faults.insert(0, f"those past the first {MAX_ARTIFACTS:,}")
    return {"left_out": f"these artifacts were not stored: {some_of(faults, 10)}"} if faults else {}


def _matches(folder: str, patterns: list[str]) -> Iterator[str]:
    """A folder stands for the files in it."""
    seen = set()
    for pattern in map(os.path.expanduser, patterns):
        is_there = os.path.exists(os.path.join(folder, pattern))
        names = [pattern] if is_there else glob.iglob(pattern, root_dir=folder, recursive=True)
        for name in sorted(islice(names, _MAX_LOOKED_AT)):
            is_named_folder = is_there and os.path.isdir(os.path.join(folder, name))
            for file in _files_in(folder, name) if is_named_folder else [name]:
                file = os.path.normpath(file)
                if file not in seen and not os.path.isdir(os.path.join(folder, file)):
                    seen.add(file)
                    yield file


def _files_in(folder: str, name: str) -> Iterator[str]:
    top = os.path.join(folder, name)
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        for file in sorted(each for each in files if not each.startswith(".")):
            yield os.path.join(name, os.path.relpath(parent, top), file)


class _Sender:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._room = MAX_ARTIFACT_BYTES
        self._batch: list[list[Any]] = []
        self._batched = 0

    def add(self, name: str, path: str) -> None:
        if not name.isprintable() or len(name.encode()) > _MAX_NAME:
            raise _LeftOutError("its name is too long, or is not plain text")
        # It must not block, since a pipe with no writer would.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            state = os.fstat(file.fileno())
            if not stat.S_ISREG(state.st_mode):
                raise _LeftOutError("it is not a plain file")
            if state.st_size > self._room:
                raise _LeftOutError(f"together they can have {MAX_ARTIFACT_BYTES // 2**20} MB")
            self._room -= state.st_size
            for position in range(0, max(1, state.st_size), ARTIFACT_CHUNK):
                data = file.read(wanted := min(ARTIFACT_CHUNK, state.st_size - position))
                now = os.fstat(file.fileno())
                if len(data) != wanted or now.st_mtime_ns != state.st_mtime_ns:
                    raise _LeftOutError("it changed while it was being read")
                text = base64.b64encode(data).decode()
                self._batch.append([name, position, state.st_size, state.st_mtime, text])
                self._batched += len(data)
                if self._batched >= ARTIFACT_CHUNK:
                    self.flush()

    def flush(self) -> None:
        if self._batch:
            self._context._ask("artifacts", self._batch)
        self._batch, self._batched = [], 0
