"""The file to import, as numbered lines, and the limits on it."""

import re
from typing import IO, NamedTuple

from rota.errors import DefinitionError, InvalidError, Problem

MAX_BYTES = 16 * 2**20
MAX_LINES = 1_000_000
MAX_LINE = 20_000
MAX_JOBS = 50_000


class Source(NamedTuple):
    name: str
    lines: list[str]

    def refusal(self, line: int | None, text: str) -> DefinitionError:
        return DefinitionError([Problem(self.name, line, text)])

    def check_count(self, jobs: int, line: int) -> None:
        if jobs > MAX_JOBS:
            raise self.refusal(line, f"an import takes at most {MAX_JOBS:,} jobs; split the file")


def read_source(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Source:
    source, data = Source(name, []), stream.read(MAX_BYTES + 1)
    not_text = f"this is not {encoding} text. Name its --encoding, such as cp1252 or utf-16."
    if len(data) > MAX_BYTES:
        raise source.refusal(None, f"an import takes at most {MAX_BYTES // 2**20} MB; split it")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InvalidError(f"there is no encoding named {encoding!r:.40}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise source.refusal(line, not_text) from None
    # Not splitlines(): a form feed or a U+2028 in a command is part of the command.
    source.lines.extend(re.split(r"\r\n|\n|\r", text, maxsplit=MAX_LINES))
    if len(source.lines) > MAX_LINES and source.lines[-1]:
        raise source.refusal(None, f"an import takes at most {MAX_LINES:,} lines; split it")
    for number, each in enumerate(source.lines, 1):
        if "\0" in each:
            raise source.refusal(number, "it has a NUL character. For UTF-16, give --encoding.")
        if len(each) > MAX_LINE:
            raise source.refusal(number, f"a line can have at most {MAX_LINE:,} characters")
    return source
