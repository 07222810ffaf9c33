"""Keeps another scheduler's command line meaning what it did."""

import re
from collections.abc import Sequence
from posixpath import basename

from rota.definitions.importers.document import Keys

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")
_OPENING = "${{"
_BOURNE = {"sh", "ash", "bash", "dash", "ksh", "ksh93", "mksh", "zsh"}
_QUOTED = re.compile(r"""\\.|'[^']*'?|"(?:[^"\\]|\\.)*+"?""")
_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")


def literal(text: str) -> str:
    """For a key that is templated: the template that comes to just this text."""
    # A template that is one whole expression loses the line breaks after it.
    lead = "${{ '' }}" if text.startswith(f"{_OPENING}\n") else ""
    return lead + text.replace(_OPENING, "${{ '${{' }}")


def run_key(shell: Sequence[str], command: str) -> str | list[str]:
    """A command line cannot hold ${{, but an argument can."""
    return [*map(literal, (*shell, "-c", command))] if _OPENING in command else command


def awaiting_background(command: str, shell: str, job: Keys, line: int) -> str:
    """Rota ends what a command leaves running, so the shell has to outlast it."""
    if not _BACKGROUND.search(_QUOTED.sub("_", command)):
        return command
    text = "Rota ends what a command leaves running with &"
    if basename(shell) not in _BOURNE:
        job.note(line, f"{text}. Make the command wait for it.")
        return command
    job.note(line, f"{text}, so the shell now waits for it. Start a daemon with setsid.")
    return f"trap wait EXIT; {command}"
