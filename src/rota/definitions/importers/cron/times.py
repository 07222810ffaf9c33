"""An entry's five fields as a rule."""

import re
import zlib
from functools import lru_cache

from rota.definitions.importers.cron.lines import Entry
from rota.definitions.importers.document import Keys, Reason
from rota.errors import InvalidError
from rota.timing.calendars import MONDAY_TO_FRIDAY
from rota.timing.cron import SHORTCUTS, Cron
from rota.timing.rules import MAX_LENGTH, check_rule
from rota.timing.zones import zone

_BOUNDS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_NAMES = "sun mon tue wed thu fri sat", "- jan feb mar apr may jun jul aug sep oct nov dec"
_NUMBERS = {name: str(n) for names in _NAMES for n, name in enumerate(names.split())}
_RANDOM = re.compile(r"(?<![^,])([0-9]{0,2})~([0-9]{0,2})(?![^,])")
_CLASSIC = re.compile(r"[0-9]+|(?:\*|([0-9]+)-([0-9]+))(?:/[0-9]+)?")


def rule_for(entry: Entry, job: Keys) -> str | None:
    """None if the entry never fires."""
    if (written := entry.times.lower()) in SHORTCUTS:
        return written
    try:
        if written.startswith("@"):
            raise InvalidError("cron has no such shortcut")
        fields = [_drawn(entry, n, field) for n, field in enumerate(written.split())]
        if len(rule := " ".join(fields)) > MAX_LENGTH:
            raise InvalidError(f"a rule can have at most {MAX_LENGTH} characters")
        if any(field.strip(",") != field for field in fields):
            raise InvalidError("a list cannot have a space in it")
        Cron(rule)
    except InvalidError as error:
        job.doubt(
            Reason.UNREADABLE,
            entry.line,
            f"cannot read `{entry.times}`, so it has no schedule: {error}",
        )
        return None
    if not _has_a_day(" ".join(fields[2:])):
        job.note(entry.line, f"`{entry.times}` never fires, so it has no schedule")
        return None
    if rule != written:
        job.note(entry.line, f"cron drew `{entry.times}` at random; it is now always `{rule}`")
    if odd := [part for field in fields for part in field.split(",") if not _is_classic(part)]:
        meaning = Cron(rule).describe()
        job.doubt(
            Reason.TIMES, entry.line, f"not every cron reads `{odd[0]}` as Rota does: {meaning}"
        )
    return rule


def _drawn(entry: Entry, position: int, field: str) -> str:
    """The same entry draws the same value, so that a second import changes nothing."""

    def draw(found: re.Match[str]) -> str:
        low, high = (int(found[n + 1] or _BOUNDS[position][n]) for n in (0, 1))
        if high < low:
            raise InvalidError(f"{found[0]} runs backwards")
        return str(low + zlib.crc32(f"{position} {entry.rest}".encode()) % (high - low + 1))

    return _RANDOM.sub(draw, field)


def _is_classic(part: str) -> bool:
    numeric = re.sub(r"[a-z]+", lambda name: _NUMBERS.get(name[0], "?"), part)
    found = _CLASSIC.fullmatch(numeric)
    return found is not None and int(found[1] or 0) <= int(found[2] or 0)


@lru_cache(maxsize=4096)
def _has_a_day(days: str) -> bool:
    try:
        check_rule(f"0 0 {days}", zone("UTC"), 0, MONDAY_TO_FRIDAY)
    except InvalidError:
        return False
    return True
