"""Values that know where they were typed, so that they can move between files and keep that."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rota.definitions.yaml_tree import Tree
from rota.errors import DefinitionError, Problem
from rota.model.bundle import KeyPath


class Place(NamedTuple):
    file: str
    line: int
    via: str = ""  # how a value gets from here into a definition, such as "defaults"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(slots=True)
class Placed:
    """A scalar, or a list or mapping of `Placed`. Definitions share it, so none edits it."""

    value: Any
    place: Place
    used: Place | None = None  # the expression that brought it in

    def holding(self, value: Any) -> "Placed":
        return Placed(value, self.place, self.used)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: each.plain() for key, each in self.value.items()}
        if isinstance(self.value, list):
            return [each.plain() for each in self.value]
        return self.value

    def size(self) -> int:
        """How many values it has. A long text counts as it does in a YAML file."""
        if isinstance(self.value, dict):
            return 1 + sum(len(key) // 100 + each.size() for key, each in self.value.items())
        if isinstance(self.value, list):
            return 1 + sum(each.size() for each in self.value)
        return 1 + (len(self.value) // 100 if isinstance(self.value, str) else 0)

    def as_list(self) -> list["Placed"]:
        """The items of a key that takes one or more."""
        return self.value if isinstance(self.value, list) else [self]

    def problem(self, text: str, *path: str | int) -> Problem:
        """A problem at the nearest known line to `path`."""
        found = self
        for part in path:
            below = dict(enumerate(found.value)) if isinstance(found.value, list) else found.value
            # A list of one may be written without brackets, so a part that is absent is passed by.
            found = below.get(part, found) if isinstance(below, dict) else found
        return Problem(found.place.file, found.place.line, text)

    def refusal(self, text: str) -> DefinitionError:
        return DefinitionError([self.problem(text)])


def placed_in(tree: Tree, path: KeyPath, file: str, via: str = "") -> Placed:
    """The part of a document at `path`."""

    def build(value: Any, path: KeyPath, place: Place) -> Placed:
        if (line := tree.lines.get(path, place.line)) != place.line:
            place = Place(file, line, via)
        if isinstance(value, dict):
            value = {key: build(each, (*path, key), place) for key, each in value.items()}
        elif isinstance(value, list):
            value = [build(each, (*path, n), place) for n, each in enumerate(value)]
        return Placed(value, place)

    value, line = tree.value, 1
    for depth, part in enumerate(path, 1):
        value, line = value[part], tree.lines.get(path[:depth], line)
    return build(value, path, Place(file, line, via))


@dataclass(slots=True)
class KeyPlaces:
    """Takes a definition apart into its plain value and the places that an `Entry` keeps."""

    file: str
    lines: dict[KeyPath, int] = field(default_factory=dict)
    elsewhere: dict[KeyPath, tuple[str, int]] = field(default_factory=dict)
    via: dict[KeyPath, str] = field(default_factory=dict)

    def take(self, placed: Placed, path: KeyPath = (), above: Place | None = None) -> Any:
        value, place = placed.value, placed.place
        # An item on its list's own line needs no record, which spares memory for long lists.
        if not path or isinstance(path[-1], str) or place != above:
            self._note(placed, path)
        if isinstance(value, dict):
            return {key: self.take(each, (*path, key), place) for key, each in value.items()}
        if isinstance(value, list):
            return [self.take(each, (*path, n), place) for n, each in enumerate(value)]
        return value

    def _note(self, placed: Placed, path: KeyPath) -> None:
        place, used = placed.place, placed.used
        if used or place.file != self.file:
            self.elsewhere[path] = place.file, place.line
        if (own := used or place).file == self.file:
            self.lines[path] = own.line
        if place.via:
            self.via[path] = f"{place.via}, used at {used}" if used else place.via
