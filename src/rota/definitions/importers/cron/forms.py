"""Whether a crontab has a column of users."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from rota.definitions.importers.cron.lines import Comment, Entry, Line
from rota.definitions.importers.cron.naming import PROGRAMS
from rota.definitions.importers.source import File, Source

USER = re.compile(r"\w[\w.@-]*\$?")
HEADER = re.compile(r"(?i)m\s+h\s+dom\s+mon\s+dow\s+(\w+)|\*(?:\s+\*){4}\s+(user|command)")
# Accounts that no usual program shares its name with.
_ACCOUNTS = {"root", "nobody", "daemon", "www-data", "apache", "oracle", "ubuntu", "ec2-user"}


def is_system(source: Source, file: File, lines: Sequence[Line]) -> bool:
    """It is never guessed: a user taken for a command, or the reverse, runs something else."""
    path = PurePath(file.name)
    if path.parent.name == "cron.d" or path.parts[-2:] == ("etc", "crontab"):
        return True
    if path.parent.name == "crontabs" or path.parent.parts[-2:] == ("spool", "cron"):
        return False
    entries = [each for each in lines if isinstance(each, Entry)]
    signs = {_has_user(entry): entry.line for entry in reversed(entries)}
    advice = "Say --form system if the entries name a user, or else --form user."
    if True in signs and False in signs:
        other = source.where(signs[False])
        text = f"this entry seems to name a user, and the one on {other} does not."
        raise source.refusal(signs[True], f"{text} {advice}")
    if True in signs or False in signs or not entries:
        return True in signs
    for each in lines:
        if isinstance(each, Comment) and (header := HEADER.match(each.text)):
            return (header[1] or header[2]).lower().startswith("user")
    word = entries[0].rest.split()[0]
    raise source.refusal(entries[0].line, f"{word!r:.60} may be a user or a command. {advice}")


def _has_user(entry: Entry) -> bool | None:
    first, *others = entry.rest.split(None, 2)
    if first in _ACCOUNTS and others:
        return True
    if not others or not USER.fullmatch(first) or first.endswith((".sh", ".py", ".pl")):
        return False
    if PROGRAMS.fullmatch(first) or re.match(r"[|&;<>]|-(?![nqs]+$)", others[0]):
        return False
    return None
