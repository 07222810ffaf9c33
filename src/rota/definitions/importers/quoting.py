"""Puts a variable or a command's output into a shell script, quoted to suit the place."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from rota.definitions.importers.document import Keys, Reason

_PLAIN, _SINGLE, _DOUBLE, _FIXED = "plain", "'", '"', "fixed"
_MARKS = {
    _PLAIN: re.compile(
        r"""\\.|['"`()\n]|(?<![^\s;&|(])\#.*?(?=\n|$)|<<<"""
        r"""|<<-?[ \t]*(['"\\]?)([A-Za-z_!][\w!]*)['"]?""",
        re.DOTALL,
    ),
    _DOUBLE: re.compile(r'\\.|["`]|\$\(', re.DOTALL),
    _SINGLE: re.compile("'"),
}
_AROUND = {_PLAIN: ('"', '"'), _SINGLE: ("'\"", "\"'"), _DOUBLE: ("", ""), _FIXED: ("", "")}


def with_expansions(script: str, places: Iterable[tuple[int, int, str]], job: Keys) -> str:
    """The script with ${A} or $(b) from each start to its end."""
    if not (places := list(places)):
        return script
    starts, contexts = zip(*_contexts(script), strict=True)
    parts, done = [], 0
    for start, end, expansion in places:
        context = contexts[bisect_right(starts, start) - 1]
        if context == _FIXED:
            text = f"{expansion} is in a quoted here-document, where the shell does not fill it in"
            job.doubt(Reason.VARIABLE, 0, text)
        before, after = _AROUND[context]
        parts += [script[done:start], before, expansion, after]
        done = end
    return "".join([*parts, script[done:]])


def _contexts(script: str) -> Iterator[tuple[int, str]]:
    """Each place at which the quoting changes, and how the text is quoted from there."""
    opened = [""]  # quotes, backquotes and brackets
    documents: list[tuple[str, str]] = []  # those that begin after this line
    at = 0
    while True:
        context = opened[-1] if opened[-1] in (_SINGLE, _DOUBLE) else _PLAIN
        yield at, context
        if not (found := _MARKS[context].search(script, at)):
            return
        mark, at = found[0], found.end()
        if mark == opened[-1] != "(" or (mark == ")" and opened[-1] == "("):
            opened.pop()
        elif mark in ("'", '"', "`", "(", "$("):
            opened.append(mark[-1])
        elif mark.startswith("<<") and found[2]:
            documents.append((found[1], found[2]))
        elif mark == "\n":
            for quote, word in documents:
                yield at, _FIXED if quote else _DOUBLE
                last = re.compile(rf"^\t*{re.escape(word)}$", re.MULTILINE).search(script, at)
                at = last.end() if last else len(script)
            documents.clear()
