"""Searches a command's output for the patterns of `fail_on_output`, as it comes.

A pattern is cut at each `*` into pieces of fixed length. A line has the pattern if it has those
pieces in order, and the first place where each fits is always the best. So nothing is ever tried
again, and the time is linear in the output. Memory is bounded too, however long a line is.
"""

import codecs
import re
from collections.abc import Iterable, Sequence

from rota.model.attempts import Stream
from rota.runners.masking import Mask

_QUOTED = 300  # characters from the start of the line


class OutputSearch:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._streams = {"out": _Lines(patterns), "err": _Lines(patterns)}
        self._first: _Lines | None = None  # the stream that has had a match

    def add(self, stream: Stream, data: bytes, *, last: bool = False) -> None:
        lines = self._streams[stream]
        if self._first in (None, lines):
            lines.add(data, last)
            if lines.matched is not None:
                self._first = lines

    def finish(self, secrets: Iterable[str]) -> str | None:
        """What was found, in words, once all of the output has been added."""
        self.add("out", b"", last=True)
        self.add("err", b"", last=True)
        if self._first is None:
            return None
        name = "stdout" if self._first is self._streams["out"] else "stderr"
        line = _quote(self._first.line, secrets)
        return f"its {name} matches {self._first.matched!r} of fail_on_output: {line}"


def _quote(line: str, secrets: Iterable[str]) -> str:
    # The line may be one of a secret that has several, so each of those is masked by itself.
    mask = Mask(part.strip() for secret in secrets for part in secret.splitlines())
    is_cut, data = len(line) > _QUOTED, line[:_QUOTED].encode(errors="surrogateescape")
    # The cut may fall inside a secret, and `stream` holds back whatever could be the start of one.
    shown = mask.stream(data)[0] if is_cut else mask.whole(data)
    return repr(shown.decode(errors="replace") + ("…" if is_cut else ""))


class _Lines:
    """One stream."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._searches = [_Search(each) for each in patterns]
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self.matched: str | None = None
        self.line = ""  # the start of the line that matched, or else of the latest
        self._has_quote = False

    def add(self, data: bytes, last: bool) -> None:
        if self._has_quote:
            return
        text, at = self._decoder.decode(data, last).replace("\r", "\n"), 0
        if self.matched is None:
            ends = [(end, s.pattern) for s in self._searches if (end := s.add(text)) is not None]
            at, self.matched = min(ends) if ends else (len(text), None)
        if start := text.rfind("\n", 0, at) + 1:
            self.line = ""
        more, line_break, _ = text[start : start + _QUOTED + 1].partition("\n")
        self.line = (self.line + more)[: _QUOTED + 1]
        self._has_quote = self.matched is not None and bool(line_break or len(self.line) > _QUOTED)


class _Search:
    """One pattern in one stream."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        pieces = [each for each in pattern.split("*") if each]
        self._pieces = [re.compile(".".join(map(re.escape, each.split("?")))) for each in pieces]
        self._longest = max(map(len, pieces))
        self._found = 0  # how many of the pieces the unfinished line has
        self._rest = ""  # the end of that line, in which the next piece may have begun

    def add(self, more: str) -> int | None:
        """Where in this text the first match ends, if one does."""
        text, at, line_end = self._rest + more, 0, -1
        while True:
            if self._found and line_end < at:
                line_end = _end_of_line(text, at)
            # The first piece may be in any line, and the others must be in the same.
            match = self._pieces[self._found].search(
                text, at, line_end if self._found else len(text)
            )
            if match:
                at, self._found = match.end(), self._found + 1
                if self._found == len(self._pieces):
                    return at - len(self._rest)
            elif self._found and line_end < len(text):
                at, self._found = line_end + 1, 0
            else:
                self._rest = text[max(at, len(text) - self._longest + 1) :]
                return None


def _end_of_line(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end
