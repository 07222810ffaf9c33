"""Absolute paths that keep their links, so that switching a link changes no definition."""

import os
from pathlib import Path

_MAX_LINKS = 40  # as many as the kernel follows


def absolute(path: Path) -> Path:
    whole = path if path.is_absolute() else working_folder() / path
    found = Path("/")
    for part in whole.parts[1:]:
        if part != "..":
            found /= part
        elif is_same(found / "..", found.parent):
            found = found.parent
        else:
            # After a link, `..` is the parent of where the link leads.
            found = Path(os.path.realpath(found)).parent
    return found


def working_folder() -> Path:
    """As the shell names it, unless the process has moved since."""
    logical = Path(os.environ.get("PWD", ""))
    if logical.is_absolute() and ".." not in logical.parts and is_same(logical, Path()):
        return logical
    return Path.cwd()


def folder_of(file: Path) -> Path:
    """Where a file's own code lies. A link to a file is followed, but no link to a folder is."""
    for _ in range(_MAX_LINKS):
        if not os.path.islink(file):
            break
        file = absolute(file.parent / os.readlink(file))
    return file.parent


def is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
