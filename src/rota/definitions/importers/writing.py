"""Writes YAML with comments, which PyYAML cannot."""

import re
from typing import Any

import yaml

from rota.definitions.importers.document import Keys
from rota.definitions.importers.source import Source
from rota.definitions.loading import MAX_FILE_BYTES
from rota.definitions.yaml_tree import MAX_VALUES
from rota.errors import DefinitionError

_WIDTH = 100
_PLAIN = re.compile(r"(?:[^\W\d]|[/$]|\.+/)(?:[^:#]|:(?=\S)|(?<=\S)#)*(?<! )")
_PLAIN_IN_BRACKETS = re.compile(r"(?:[^\W\d]|/)[\w./-]*|[0-9]+[dhms][0-9dhms]*")
# Rota would read most of these as text, but an editor would not.
_WORDS = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}


class Shared(dict[str, Any]):
    """A mapping that is written once under its anchor, and after that as an alias."""

    def __init__(self, anchor: str, keys: dict[str, Any]) -> None:
        super().__init__(keys)
        self.anchor = anchor


def too_large(source: Source) -> DefinitionError:
    return source.refusal(
        None,
        f"its definitions would not fit in one file, which holds {MAX_FILE_BYTES // 2**20} MB "
        f"and {MAX_VALUES:,} values; give --out, or split it",
    )


def write(keys: Keys, source: Source) -> str:
    writer = _Writer(source)
    writer.annotate(keys, "")
    writer.mapping(keys, "", spaced=2)
    return "\n".join(writer.lines).lstrip("\n") + "\n"


def _scalar(value: Any, in_brackets: bool = False) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if not value.isprintable():
        return yaml.dump(value, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
    plain = _PLAIN_IN_BRACKETS.fullmatch(value) or (not in_brackets and _PLAIN.fullmatch(value))
    if plain and value.lower() not in _WORDS:
        return value
    if '"' in value or "\\" in value:
        return "'" + value.replace("'", "''") + "'"
    return f'"{value}"'


def _key(key: str) -> str:
    return key if key in ("<<", "on") else _scalar(key, True)


def _brackets(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)}: {_brackets(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_brackets, value)) + "]"
    return _scalar(value, True)


def size_of(value: Any) -> int:
    """As the loader counts it."""
    if isinstance(value, dict | list):
        return 1 + sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return 1 + len(str(value)) // 100


def _is_block(text: str) -> bool:
    body = text.removesuffix("\n")
    return "\n" in body and body == body.strip() and body.replace("\n", "").isprintable()


class _Writer:
    def __init__(self, source: Source) -> None:
        self.lines: list[str] = []
        self._source = source
        self._anchors: dict[str, int] = {}
        self._bytes = self._values = 0

    def _add(self, line: str, values: int = 0) -> None:
        self._bytes += len(line.encode()) + 1
        self._values += values
        if self._bytes > MAX_FILE_BYTES or self._values >= MAX_VALUES:
            raise too_large(self._source)
        self.lines.append(line)

    def comments(self, texts: list[str], indent: str) -> None:
        for text in texts:
            if not text.isprintable():  # a line break would end the comment
                text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text.expandtabs())
            self._add(f"{indent}# {text}".rstrip())

    def annotate(self, keys: Keys, indent: str) -> None:
        notes = sorted(dict.fromkeys(keys.notes), key=lambda note: note.line)
        self.comments(keys.remarks, indent)
        for note in notes:
            place = f", {self._source.where(note.line)}" if note.line else ""
            self.comments([f"{'REVIEW' if note.reason else 'Note'}{place}: {note.text}"], indent)

    def mapping(self, keys: dict[str, Any], indent: str, spaced: int = 0) -> None:
        """`spaced` is the number of levels whose entries have an empty line between them."""
        for number, (key, value) in enumerate(keys.items()):
            if spaced == 2 or (spaced and number and isinstance(value, Keys)):
                self._add("")
            if isinstance(value, Keys):
                self.annotate(value, indent)
            self._entry(f"{indent}{_key(key)}:", value, indent + "  ", max(spaced - 1, 0))

    def _entry(self, head: str, value: Any, indent: str, spaced: int = 0) -> None:
        if isinstance(value, Shared):
            self._shared(head, value, indent)
        elif isinstance(value, str) and _is_block(value):
            self._add(f"{head} |{'' if value.endswith(chr(10)) else '-'}", size_of(value))
            for line in value.removesuffix("\n").split("\n"):
                self._add(line and indent + line)
        elif not isinstance(value, dict | list):
            self._add(f"{head} {_scalar(value)}", size_of(value))
        elif not value or self._fits(head, value, spaced):
            self._add(f"{head} {_brackets(value)}", size_of(value))
        elif isinstance(value, list):
            self._add(head, 1)
            for each in value:
                self._entry(f"{indent}-", each, indent + "  ")
        elif head.endswith("-"):
            first = len(self.lines)
            self._values += 1
            self.mapping(value, indent)
            self.lines[first] = f"{head} {self.lines[first].lstrip()}"
        else:
            self._add(head, 1)
            self.mapping(value, indent, spaced)

    def _fits(self, head: str, value: Any, spaced: int) -> bool:
        if spaced or isinstance(value, Keys) or size_of(value) > 20:
            return False
        return len(head) + len(_brackets(value)) < _WIDTH

    def _shared(self, head: str, value: Shared, indent: str) -> None:
        if value.anchor in self._anchors:
            self._add(f"{head} *{value.anchor}", self._anchors[value.anchor])
        else:
            self._anchors[value.anchor] = size_of(value)
            self._add(f"{head} &{value.anchor}", 1)
            self.mapping(value, indent)
