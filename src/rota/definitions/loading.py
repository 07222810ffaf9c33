"""Reads files and folders of definitions into one bundle."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rota.definitions import followers
from rota.definitions.calendars.sources import gather
from rota.definitions.checks.adapters import adapter_problems
from rota.definitions.checks.notify import notify_faults
from rota.definitions.python_files import defines_anything, read_python
from rota.definitions.validation import suggestion, validate
from rota.definitions.yaml_tree import Tree, read_yaml
from rota.errors import DefinitionError, InvalidError, Problem
from rota.model.bundle import KINDS, Bundle, Entry, KeyPath
from rota.model.calendars import Calendar
from rota.model.jobs import Work
from rota.model.schedules import Schedule
from rota.model.spec import check_name
from rota.timing.zones import zone

MAX_FILE_BYTES = 32 * 2**20
SECTIONS = {f"{kind}s": kind for kind in KINDS}
_SETTINGS = ("timezone", "source", "notify")
FOLLOWER_KEYS = ("paused", "overlap")  # of a schedule, which a job with `after` may have itself
_YAML = (".yaml", ".yml")


def load(
    paths: Iterable[str | os.PathLike[str]],
    env: str | None = None,
    remembered: Callable[[str], str | None] = lambda source: None,
) -> Bundle:
    """What the paths define. Whatever could not be read is among the bundle's problems.

    With no `env`, an estate is read in the environment that is `remembered` for its source.
    """
    bundle = Bundle()
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        found = list(_files_in(path)) if path.is_dir() else [path]
        if path.is_dir():
            bundle.folders.add(str(path.resolve()))
        if not found:
            bundle.problems.append(Problem(str(path), None, "no definitions are in this folder"))
        files |= {file.resolve(): file for file in found}
    for file in files.values():
        try:
            for tree in _read(file):
                _Document(bundle, file, tree).add()
        except DefinitionError as error:
            bundle.problems += error.problems
            bundle.partial = True
    followers.add_schedules(bundle)
    bundle.problems += adapter_problems(bundle)
    return bundle


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] not in "._" and not Path(parent, name, "pyvenv.cfg").exists()
        )
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            suffix = file.suffix.lower()
            if suffix in _YAML or (suffix == ".py" and defines_anything(file)):
                yield file


def _read(file: Path) -> list[Tree]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DefinitionError([Problem(str(file), None, f"{error.strerror}")]) from None
    if len(data) > MAX_FILE_BYTES:
        text = f"a file of definitions can have at most {MAX_FILE_BYTES // 2**20} MB; split it"
        raise DefinitionError([Problem(str(file), None, text)])
    if file.suffix.lower() == ".py":
        return [read_python(file)]
    trees = [tree for tree in read_yaml(data, str(file)) if tree.value is not None]
    if not trees:
        # A file cut short by a failed copy must not retire everything that it held.
        text = "the file is empty. To retire what it defined, write `jobs: {}` in it."
        raise DefinitionError([Problem(str(file), 1, text)])
    return trees


class _Document:
    def __init__(self, bundle: Bundle, file: Path, tree: Tree) -> None:
        self._bundle, self._file, self._tree = bundle, file, tree
        self._folder = str(file.resolve().parent)
        self._source = str(file.resolve())
        self._timezone = "UTC"
        self._notify: list[Any] = []
        self._added: list[Entry] = []
        self._lines: dict[KeyPath, dict[KeyPath, int]] = defaultdict(dict)
        for path, line in tree.lines.items():
            self._lines[path[:2]][path[2:]] = line

    def add(self) -> None:
        top = self._tree.value
        if not isinstance(top, dict):
            self._complain((), "expected a mapping with keys such as jobs: and schedules:")
            return
        self._read_settings(top)
        self._bundle.sources.add(self._source)
        for section, entries in top.items():
            # Keys that begin with x- are the user's own, as a place for anchors.
            if section in _SETTINGS or section.startswith("x-") or entries is None:
                continue
            if section not in SECTIONS:
                known = [*SECTIONS, *_SETTINGS]
                hint = suggestion(section, known) or f" The keys are {', '.join(known)}."
                self._complain((section,), f'unknown key "{section}".{hint}')
            elif not isinstance(entries, dict):
                example = "{ledger: 1}" if section == "locks" else "{NAME: {KEY: VALUE}}"
                self._complain((section,), f"{section}: expected a mapping, such as {example}")
                self._bundle.partial = True
            else:
                for name, keys in entries.items():
                    self._add_written(SECTIONS[section], name, keys, self._lines[section, name])
        self._gather_calendars()

    def _gather_calendars(self) -> None:
        """It comes last, since a time in UTC falls on the day that the schedules' zone gives it."""
        bundle = self._bundle
        zones: dict[str | None, set[str]] = defaultdict(set)
        for entry in self._added:
            if isinstance(entry.spec, Schedule):
                zones[entry.spec.calendar].add(entry.spec.timezone)
        for entry in self._added:
            if not isinstance(entry.spec, Calendar):
                continue
            used = zones[entry.name]
            found = gather(
                entry.spec, self._folder, min(used) if len(used) == 1 else self._timezone
            )
            bundle.problems += [entry.problem(each.text, *each.path) for each in found.faults]
            bundle.warnings += [entry.problem(each.text, *each.path) for each in found.warnings]
            if found.faults:
                del bundle.entries["calendar", entry.name]
                bundle.broken.add(("calendar", entry.name))
            else:
                bundle.entries["calendar", entry.name] = entry._replace(spec=found.calendar)

    def _complain(self, path: KeyPath, text: str) -> None:
        self._bundle.problems.append(Problem(str(self._file), self._tree.lines.get(path, 1), text))

    def _read_settings(self, top: dict[str, Any]) -> None:
        try:
            self._timezone = zone(top.get("timezone", "UTC")).key
        except InvalidError as error:
            self._complain(("timezone",), str(error))
        if isinstance(held := validate(Work, {"notify": top.get("notify") or []}), list):
            faults = held
        elif not (faults := list(notify_faults(held, ()))):
            # A failure in a chain is told once, by the chain.
            shared = json.loads(held.stored())["notify"]
            self._notify = [{"as_child": False} | each for each in shared]
        for fault in faults:
            self._complain(("notify",), fault.text)
        source = top.get("source", self._source)
        if isinstance(source, str) and source and "\0" not in source:
            self._source = str(source)
        else:
            self._complain(("source",), "source: expected a text")

    def _add_written(self, kind: str, name: str, keys: Any, lines: dict[KeyPath, int]) -> None:
        is_job = kind == "job" and isinstance(keys, dict)
        lifted = [key for key in FOLLOWER_KEYS if is_job and key in keys and "after" in keys]
        if lifted or (is_job and "schedule" in keys):
            keys = dict(keys)
            short = keys.pop("schedule", {})
            short = short if isinstance(short, dict) else {"when": short}
            short = short | {key: keys.pop(key) for key in lifted}
            zoned = {"timezone": keys["timezone"]} if "timezone" in keys else {}
            below = {path[1:]: line for path, line in lines.items() if path[:1] == ("schedule",)}
            self._add("schedule", name, zoned | short | {"job": name}, below or lines)
        self._add(kind, name, keys, lines)

    def _add(self, kind: str, name: str, keys: Any, lines: dict[KeyPath, int]) -> None:
        model, bundle = KINDS[kind], self._bundle
        if isinstance(keys, dict):
            if "timezone" in model.model_fields and model is not Calendar:
                keys = {"timezone": self._timezone} | keys
            if "folder" in model.model_fields:
                keys = keys | {"folder": self._folder}
            if kind == "job" and self._notify:
                own = keys.get("notify", [])
                keys["notify"] = [*(own if isinstance(own, list) else [own]), *self._notify]
        spec = validate(model, keys)
        blank = model.model_construct()
        entry = Entry(kind, name, blank, self._source, str(self._file), lines)
        problems = [entry.problem(f.text, *f.path) for f in spec] if isinstance(spec, list) else []
        try:
            check_name(name)
        except InvalidError as error:
            problems.append(entry.problem(str(error)))
        if other := bundle.entries.get((kind, name)):
            problems.append(entry.problem(f"it is also defined at {other.file}:{other.lines[()]}"))
        if problems or isinstance(spec, list):
            bundle.problems += problems
            bundle.broken.add((kind, name))
        else:
            bundle.entries[kind, name] = entry._replace(spec=spec)
            self._added.append(bundle.entries[kind, name])
