"""What lies at the path of a `wait_for`."""

import os
import stat
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rota import folders
from rota.engine.files.facts import Folder, in_words
from rota.folders import Listings, ObstacleError
from rota.model.files import File

MAX_FILES = 100_000  # for one path, since they are looked at once a second


class FileState(NamedTuple):
    size: int
    mark: object  # differs whenever it has been written to
    age: float  # since then, by the file system's account
    obstacle: str | None = None  # why it does not count, though something is there
    files: tuple[File, ...] = ()  # in order of their paths


def file_state(path: str, listings: Listings | None = None) -> FileState | None:
    """Of all that the path stands for. Its size is that of the smallest file or folder."""
    if _is_plainly_absent(path, listings):
        return None
    sizes, found, files = [], [], []
    folder_at = cache(Folder)
    try:
        for name in _names(folders.at_home(path), listings or Listings(MAX_FILES)):
            with suppress(FileNotFoundError):  # it has just been moved, or is a broken link
                delivered, everything = _measure(name)
                files += [folder_at(os.path.dirname(p)).described(p, s) for p, s in delivered]
                sizes.append(sum(state.st_size for _, state in delivered))
                found += everything
            folders.require_few(len(found), MAX_FILES)
    except (ObstacleError, PermissionError) as error:
        return FileState(0, None, 0.0, in_words(error))
    except (OSError, ValueError):
        return None
    if not found:
        return None
    mark = sorted((each.st_ino, each.st_size, each.st_mtime_ns) for each in found)
    changed = max(max(each.st_mtime, each.st_ctime) for each in found)
    return FileState(min(sizes), mark, time.time() - changed, None, tuple(sorted(set(files))))


def _is_plainly_absent(path: str, listings: Listings | None) -> bool:
    """This is the usual answer, for thousands of paths a second, so it has a short way."""
    try:
        if listings and (known := listings.has_none(path)) is not None:
            return known
        if path.startswith("/") and not folders.has_wildcard(path):
            os.stat(path)
    except FileNotFoundError:
        return True
    except (OSError, ValueError, ObstacleError):
        pass  # The long way puts it into words.
    return False


def _names(path: str, listings: Listings) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            raise ObstacleError("it is neither a plain file nor a folder")
        return [path]
    folder, parts = folders.split(path)
    found = listings.find(folder, parts)
    names = [os.path.join(each.folder, name) for each in found for name in each.names]
    if path.endswith("/"):
        return [name for name in names if os.path.isdir(name)]
    # `in/*` must not be met by what has been put away in `in/done`, so files come first, and a
    # folder counts only for a pattern that says something of its name.
    files = [name for name in names if os.path.isfile(name)]
    if files or not parts[-1].strip("*"):
        return files
    return [name for name in names if os.path.isdir(name)]


def _measure(name: str) -> tuple[list[tuple[str, os.stat_result]], list[os.stat_result]]:
    """The files that it delivers, and all that shows whether it is still being written."""
    own = os.stat(name)
    if not stat.S_ISDIR(own.st_mode):
        return [(name, own)], [own]
    found, delivered = [], []
    for parent, _, files in os.walk(name, onerror=_raise):
        found.append(os.stat(parent))
        # What is hidden may be a transfer under way, as in rsync's .~tmp~, but it is no delivery.
        in_hidden_folder = any(
            part.startswith(".") for part in Path(parent).relative_to(name).parts
        )
        for file in files:
            with suppress(FileNotFoundError):
                found.append(state := os.stat(path := os.path.join(parent, file)))
                is_hidden = in_hidden_folder or file.startswith(".")
                if stat.S_ISREG(state.st_mode) and not is_hidden:
                    delivered.append((path, state))
            folders.require_few(len(found), MAX_FILES)
    if not delivered:
        raise ObstacleError(f"{os.path.basename(name.rstrip('/'))} is a folder with no file in it")
    return delivered, found


def _raise(error: OSError) -> None:
    raise error
