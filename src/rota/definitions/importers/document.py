"""What an importer makes: definitions, and notes on what did not carry over."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Note(NamedTuple):
    line: int  # 0 for the file as a whole
    text: str
    pauses: bool = False  # it changes when, or whether, something runs


class Keys(dict[str, Any]):
    """A mapping, and what is written as comments above it."""

    def __init__(self, **keys: Any) -> None:
        super().__init__(keys)
        self.notes: list[Note] = []
        self.remarks: list[str] = []  # the file's own comments

    def note(self, line: int, text: str) -> None:
        self.notes.append(Note(line, text))

    def doubt(self, line: int, text: str) -> None:
        self.notes.append(Note(line, text, pauses=True))

    @property
    def in_doubt(self) -> bool:
        return any(note.pauses for note in self.notes)


class Shared(dict[str, Any]):
    """A mapping that is written once under its anchor, and after that as an alias."""

    def __init__(self, anchor: str, keys: Iterable[tuple[str, Any]]) -> None:
        super().__init__(keys)
        self.anchor = anchor


class Imported(NamedTuple):
    yaml: str
    notes: list[Note]
    jobs: int
    paused: int
