"""Warns of a `call:` that seems to name nothing. It imports nothing, and a node may differ."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rota.definitions.checks.jobs import works_in
from rota.errors import Problem, did_you_mean
from rota.model.bundle import Bundle
from rota.model.jobs import Job

_MAKES_NAMES = re.compile(r"import\s+\*|__getattr__|globals\(\)|setattr\(")
_Read = Callable[[Path], tuple[set[str], list[str]] | None]


def call_warnings(bundle: Bundle) -> Iterator[Problem]:
    seen, read = set(), cache(_words_and_functions)
    for entry in bundle.entries.values():
        if not isinstance(job := entry.spec, Job):
            continue
        for path, work in works_in(job):
            if work.call and (job.folder, work.call) not in seen:
                seen.add((job.folder, work.call))
                if doubt := _doubt(Path(job.folder), work.call, read):
                    yield entry.problem(f"call: {doubt}", *path, "call")


def _doubt(folder: Path, call: str, read: _Read) -> str | None:
    module, _, function = call.partition(":")
    place = folder / module.replace(".", "/")
    top, name = module.split(".")[0], function.split(".")[0]
    try:
        for source in (place / "__init__.py", place.with_suffix(".py")):
            if source.is_file():
                if (found := read(source)) is None or name in found[0]:
                    return None
                return f'{source.name} has no function "{name}".{did_you_mean(name, found[1])}'
        if not (folder / top / "__init__.py").is_file() and (top in sys.modules or find_spec(top)):
            return None
        hint = did_you_mean(place.name, [each.stem for each in place.parent.glob("*.py")])
    except OSError as error:
        return f"cannot look for {module:.60}: {error.strerror}"
    return f'no module "{module:.60}" lies beside this file, or is installed here.{hint}'


def _words_and_functions(source: Path) -> tuple[set[str], list[str]] | None:
    """None for a file that may have names which it does not spell."""
    text = source.read_text(encoding="utf-8", errors="replace")
    if _MAKES_NAMES.search(text):
        return None
    return set(re.findall(r"\w+", text)), re.findall(r"\bdef\s+(\w+)", text)
