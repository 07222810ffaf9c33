"""JSON with the line of each object, and with every one of its keys, repeated ones too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rota.definitions.importers.controlm.elements import check_size
from rota.definitions.importers.source import File, Source

_TO_A_BRACKET = re.compile(r'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+")*+([{}\[\]])', re.DOTALL)
# An escape for NUL or for half a character, which no definition can hold.
_ESCAPES = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(u0000|ud[89a-f]..)|.)", re.IGNORECASE)


class Object(dict[str, Any]):
    line: int
    pairs: list[tuple[str, Any]]

    def text(self, key: str) -> str:
        """A list is joined by commas."""
        return ",".join(self.texts(key))

    def texts(self, key: str) -> list[str]:
        value = self.get(key)
        values = value if isinstance(value, list) else [value]
        return [as_text(each) for each in values if each is not None]

    def object(self, key: str) -> "Object":
        value = self.get(key)
        return value if isinstance(value, Object) else make_object([], self.line)

    def objects(self, key: str) -> list["Object"]:
        value = self.get(key)
        values = value if isinstance(value, list) else [value]
        return [each for each in values if isinstance(each, Object)]


def make_object(pairs: list[tuple[str, Any]], line: int) -> Object:
    found = Object(pairs)
    found.line, found.pairs = line, pairs
    return found


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def read_json(source: Source, file: File) -> Any:
    text = source.text(file)
    for found in _ESCAPES.finditer(text):
        if found[1]:
            line = file.before + text.count("\n", 0, found.start()) + 1
            raise source.refusal(line, f"{found[0]} is not a character that text can hold")
    # The parser finishes objects in the order of their closing braces.
    lines = iter(list(_lines_of_objects(source, file, text)))
    try:
        return json.loads(
            text,
            object_pairs_hook=lambda pairs: make_object(pairs, next(lines)),
            parse_int=str,
            parse_float=str,
        )
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise source.refusal(file.before + error.lineno, cause) from None


def _lines_of_objects(source: Source, file: File, text: str) -> Iterator[int]:
    opened: list[int] = []
    at, line, count = 0, file.before + 1, 0
    while found := _TO_A_BRACKET.match(text, at):
        line += text.count("\n", at, found.end())
        at = found.end()
        if found[1] in "{[":
            opened.append(line)
            count += 1
            check_size(source, line, len(opened), count)
        elif not opened:
            return
        elif (began := opened.pop()) and found[1] == "}":
            yield began
