"""`fail_on_output`: the patterns that fail a command whose output contains one."""

from typing import Annotated

from pydantic import AfterValidator, Field

from rota.errors import InvalidError
from rota.model.spec import OneOrMore, Text

MAX_OUTPUT_PATTERNS = 100
MAX_PATTERN_LENGTH = 200


def _check_pattern(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise InvalidError(f"a pattern cannot have more than {MAX_PATTERN_LENGTH} characters")
    if "\n" in pattern or "\r" in pattern:
        raise InvalidError(f"{pattern!r:.60} has a line break, but a pattern is found in one line")
    if not pattern.strip("*"):
        raise InvalidError(f"{pattern!r} matches every line; to fail on any text, write '?'")
    if "${{" in pattern:
        raise InvalidError(f"{pattern!r:.60} has an expression, but a pattern is plain text")
    return pattern


OutputPatterns = Annotated[
    OneOrMore[Annotated[Text, AfterValidator(_check_pattern)]],
    Field(max_length=MAX_OUTPUT_PATTERNS),
]
