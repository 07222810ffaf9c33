"""Tells a crontab's lines apart, and takes them to pieces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rota.definitions.importers.source import File, Source

_SETTING = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s=]+)\s*=\s*(.*)""", re.DOTALL)
_ENTRY = re.compile(r"(-?)(@\S+|[0-9*~?]\S*(?:\s+\S+){4})\s+(\S.*)", re.DOTALL)
_PIECES = re.compile(r"\\.?|%|[^\\%]+", re.DOTALL)


class Comment(NamedTuple):
    line: int
    text: str


class Setting(NamedTuple):
    line: int
    name: str
    value: str


class Entry(NamedTuple):
    line: int
    times: str
    rest: str  # the command, after the user if there is one
    unlogged: bool


class Unreadable(NamedTuple):
    line: int
    text: str


Line = Comment | Setting | Entry | Unreadable


def read_lines(source: Source, file: File) -> Iterator[Line]:
    entries = 0
    for number, written in source.lines(file):
        if not (text := written.lstrip()):
            continue
        if text.startswith("#"):
            yield Comment(number, text.lstrip("#").strip())
        elif found := _SETTING.fullmatch(text):
            yield Setting(number, _unquoted(found[1]), _unquoted(found[2].rstrip()))
        elif found := _ENTRY.fullmatch(text):
            source.check_count(entries := entries + 1, number)
            yield Entry(number, " ".join(found[2].split()), _trimmed(found[3]), bool(found[1]))
        else:
            yield Unreadable(number, text.rstrip())


def is_entry(text: str) -> bool:
    """Whether a comment is an entry that somebody has switched off."""
    found = _ENTRY.fullmatch(text)
    return bool(found and re.match(r"@|[0-9*/,~-]+\s+[0-9*/,~-]+\s", found[2]))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _trimmed(text: str) -> str:
    """Spaces at the end count only as input, or after a backslash."""
    short = text.rstrip()
    return text if short.endswith("\\") or "%" in _PIECES.findall(text) else short


def split_input(text: str) -> tuple[str, str]:
    """The command, which ends at the first bare %, and its input, where each is a line break."""
    pieces = _PIECES.findall(text)
    end = pieces.index("%") if "%" in pieces else len(pieces)
    command = "".join("%" if piece == "\\%" else piece for piece in pieces[:end])
    # In the input, cron lets even an escaped backslash escape a %.
    given = re.sub(r"\\?%", lambda m: "\n" if m[0] == "%" else "%", "".join(pieces[end + 1 :]))
    return command, given + "\n" if given and not given.endswith("\n") else given
