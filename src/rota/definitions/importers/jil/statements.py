"""JIL's text as statements, each a subcommand with its attributes."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from rota.definitions.importers.document import JobKeys, Keys, Reason
from rota.definitions.importers.jil.attributes import KNOWN
from rota.definitions.importers.source import MAX_LINE, Source

_SUBCOMMAND = re.compile(
    r"(?:insert|update|delete|override|rename)_\w+|(?:ext(?:ended)?_)?calendar|cycle"
)
_KEY = re.compile(r"\s*([A-Za-z_]\w*)\s*:")
# In a value: an escape, a quoted text, the start of a comment, or what may be the next keyword.
_MARK = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"?|/\*|(?<!\S)([A-Za-z_]\w*+)\s*+:')
_QUOTED = re.compile(r'"((?:[^"\\]|\\(?="$)|\\.)*+)"', re.DOTALL)
_LISTS = {"condition", "box_success", "box_failure", "start_times", "start_mins", "days_of_week"}
_FREE_TEXT = {"command", "description", "notification_msg", "envvars", "value"}


class Attribute(NamedTuple):
    line: int
    key: str  # empty for a line that has none
    written: str

    def __str__(self) -> str:
        return f"{self.key}: {self.written}" if self.key else self.written

    @property
    def value(self) -> str:
        """Quotes go only if they hold all of it: `"a" "b"` is a command with an argument."""
        return unquoted(self.written).replace("\\:", ":")


@dataclass
class Statement:
    head: Attribute
    keys: JobKeys
    attributes: list[Attribute] = field(default_factory=list)

    def __str__(self) -> str:
        return "  ".join(map(str, [self.head, *self.attributes]))


def unquoted(text: str) -> str:
    return found[1].replace('\\"', '"') if (found := _QUOTED.fullmatch(text)) else text


def read_statements(source: Source, document: Keys) -> list[Statement]:
    statements = []
    for file in source.files:
        reader = _Reader(source, document)
        for number, text in source.lines(file):
            reader.read(number, text)
        if reader.comment_from:
            raise source.refusal(reader.comment_from, "this comment is never closed with */")
        document.remarks += reader.remarks
        statements += reader.statements
    return statements


def _is_keyword(word: str) -> bool:
    return word.lower() in KNOWN or bool(_SUBCOMMAND.fullmatch(word.lower()))


def _is_text(key: str) -> bool:
    return key in _FREE_TEXT or key.endswith("file")


class _Reader:
    def __init__(self, source: Source, document: Keys) -> None:
        self.statements: list[Statement] = []
        self.remarks: list[str] = []
        self.comment_from = 0
        self._source, self._document = source, document
        self._line = 0

    def read(self, number: int, text: str) -> None:
        self._line, first = number, True
        if not self.comment_from and text.lstrip().startswith("#"):
            self._remark(text.strip().lstrip("#"))
            return
        if not self.comment_from and text.strip() == "exit":  # how the jil command is left
            return
        while text := text.strip():
            if self.comment_from:
                remark, closed, text = text.partition("*/")
                self._remark(remark)
                self.comment_from = 0 if closed else self.comment_from
            elif text.startswith("/*"):
                self.comment_from, text = number, text[2:]
            else:
                text, first = self._attribute(text, first), False

    def _remark(self, text: str) -> None:
        # autorep puts a rule with the job's name above each job.
        if re.search(r"\w", text) and not re.fullmatch(r"\s*-{3,} \S+ -{3,}\s*", text):
            self.remarks.append(text.strip())

    def _attribute(self, text: str, first: bool) -> str:
        """Takes one from the start of the text, and returns the rest."""
        found, last = _KEY.match(text), self._last()
        key = found[1].lower() if found else ""
        in_quotes = last and last.written.startswith('"') and last.written.count('"') == 1
        if last and in_quotes and last.key != "command" and not _is_keyword(key):
            inside, quote, rest = text.partition('"')
            self._continue(last, inside + quote)
            return rest
        value, rest = self._value(key, text[found.end() :] if found else text)
        if last and not key and last.key in _LISTS:
            self._continue(last, value)
        else:
            self._add(Attribute(self._line, key, value))
        if key == "command" and self.statements:
            if first and _KEY.match(rest):
                cause = (
                    f"the command ends before `{rest}`. If it should not, write \\: for the colon."
                )
                self.statements[-1].keys.doubt(Reason.UNREADABLE, self._line, cause)
            elif re.search(r"\s/\*\s", value):
                cause = "the /* is kept as part of the command, since no */ ends its line"
                self.statements[-1].keys.doubt(Reason.UNREADABLE, self._line, cause)
        return rest

    def _value(self, key: str, text: str) -> tuple[str, str]:
        for mark in _MARK.finditer(text):
            at = mark.start()
            # Where a value cannot be prose, even a word that is unknown begins an attribute.
            known = mark[1] and (_is_keyword(mark[1]) or (_is_keyword(key) and not _is_text(key)))
            next_one = known and (at or not key)
            if next_one or (mark[0] == "/*" and _opens_comment(key, text, at)):
                return text[:at].strip(), text[at:]
        return text.strip(), ""

    def _last(self) -> Attribute | None:
        attributes = self.statements[-1].attributes if self.statements else []
        return attributes[-1] if attributes else None

    def _continue(self, last: Attribute, text: str) -> None:
        if len(last.written) + len(text) > MAX_LINE:
            raise self._source.refusal(last.line, f"a value has at most {MAX_LINE:,} characters")
        self.statements[-1].attributes[-1] = last._replace(written=f"{last.written} {text}".strip())

    def _add(self, attribute: Attribute) -> None:
        if _SUBCOMMAND.fullmatch(attribute.key):
            self.statements.append(Statement(attribute, JobKeys()))
        elif self.statements:
            self.statements[-1].attributes.append(attribute)
        else:
            self._document.note(self._line, f"this belongs to no job: {attribute}")
            return
        self.statements[-1].keys.remarks += self.remarks
        self.remarks = []


def _opens_comment(key: str, text: str, at: int) -> bool:
    """In a path or a command, /* is usually a pattern."""
    if at and not text[at - 1].isspace():
        return not _is_text(key) and text[at + 2 : at + 3].isspace()
    if _is_text(key):
        return text[at + 2 : at + 3] != "/" and text.endswith("*/") and len(text) > at + 3
    return True
