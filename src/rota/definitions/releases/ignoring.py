"""Which files of a folder a release leaves out, and why."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from rota.errors import InvalidError

_ENV_FILE = re.compile(r"\.env(\..*|rc)?|.+\.env")
_SQLITE = b"SQLite format 3\0"
_BESIDE_A_DATABASE = ("wal", "shm", "journal", "nodes", "releases")


class _Rules(NamedTuple):
    """Those of one folder. Its .rotaignore comes last, so it has the last word."""

    folder: Path
    spec: GitIgnoreSpec
    origins: list[str]  # the file of each pattern
    asked_for: list[GitIgnoreSpec]  # the lines of its .rotaignore that bring a file back by name


class Ignoring(NamedTuple):
    secrets: Collection[Path]
    rules: tuple[_Rules, ...] = ()  # the nearest first

    @classmethod
    def above(cls, root: Path, secrets: Collection[Path]) -> "Ignoring":
        """With the rules of a git repository in which the folder lies."""
        found = cls(secrets)
        top = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
        for folder in reversed(root.parents):
            if folder.is_relative_to(top):
                found = found.within(folder, spared=root)
        return found

    def within(self, folder: Path, spared: Path | None = None) -> "Ignoring":
        """Whoever deploys a folder that git ignores wants it, so such a rule is dropped."""
        lines = [
            (name, line)
            for name in (".git/info/exclude", ".gitignore", ".rotaignore")
            for line in _lines(folder / name)
            if spared is None or not _spec([line]).match_file(f"{spared.relative_to(folder)}/")
        ]
        if not lines:
            return self
        asked_for = [
            _spec([line[1:]])
            for name, line in lines
            if name == ".rotaignore" and re.fullmatch(r"![^*?\[]*[^*?\[/]", line)
        ]
        spec = _spec([line for _, line in lines])
        rules = _Rules(folder, spec, [name for name, _ in lines], asked_for)
        return self._replace(rules=(rules, *self.rules))

    def reason(self, path: Path, is_folder: bool) -> str | None:
        """None if it belongs in the release."""
        if path.name == ".git":
            return "git's own"
        if path in self.secrets:
            return "a secret"
        if (usual := _usual_reason(path, is_folder)) and not self._is_asked_for(path):
            return usual
        for rules in self.rules:
            relative = f"{path.relative_to(rules.folder)}{'/' if is_folder else ''}"
            found = rules.spec.check_file(relative)
            if found.index is not None:
                return f"in {rules.origins[found.index]}" if found.include else None
        return None

    def _is_asked_for(self, path: Path) -> bool:
        """By its own name. To bring a whole folder back does not bring a password in it."""
        return any(
            each.match_file(relative) and not each.match_file(f"{relative.parent}/")
            for rules in self.rules
            for relative in [path.relative_to(rules.folder)]
            for each in rules.asked_for
        )


def _usual_reason(path: Path, is_folder: bool) -> str | None:
    database, _, suffix = path.name.rpartition("-")
    if database and suffix in _BESIDE_A_DATABASE and _is_database(path.with_name(database)):
        return "part of a database"
    if path.name == "__pycache__":
        return "compiled Python"
    if is_folder:
        return "a virtual environment" if (path / "pyvenv.cfg").exists() else None
    if _ENV_FILE.fullmatch(path.name):
        return "it may hold passwords"
    return "a database" if _is_database(path) else None


def _is_database(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    if _is_open_here(path):
        return True
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False  # Unless a rule leaves it out, packing reports that it cannot be read.


def _is_open_here(path: Path) -> bool:
    """To open and close a database that this program is using would drop SQLite's locks on it."""
    name = path.name.removesuffix("-shm").removesuffix("-wal")
    return os.path.exists(path.with_name(f"{name}-shm")) and path.with_name(name).exists()


def _lines(file: Path) -> list[str]:
    if not file.is_file():
        return []
    lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    if any("\0" in line for line in lines):
        raise InvalidError(f"{file} is not plain text. Save it as UTF-8.")
    return [line for line in lines if _is_pattern(line)]


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is no pattern, such as one that ends with a backslash."""
    try:
        return any(each.include is not None for each in _spec([line]).patterns)
    except (ValueError, re.error):
        return False


def _spec(lines: list[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines)
