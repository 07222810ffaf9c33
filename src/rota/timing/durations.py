"""Lengths of time, such as `90s` and `1h30m`, to and from seconds."""

import re
from datetime import timedelta
from fractions import Fraction

from rota.errors import InvalidError, did_you_mean

_SECOND = 1_000_000  # durations are exact to the microsecond, as datetimes are
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_LONGEST = 36_525 * _DAY
_MAX_LENGTH = 100

_UNITS = {
    name: size
    for names, size in [
        ("ms millisecond milliseconds", 1000),
        ("s sec secs second seconds", _SECOND),
        ("m min mins minute minutes", _MINUTE),
        ("h hr hrs hour hours", _HOUR),
        ("d day days", _DAY),
        ("w week weeks", 7 * _DAY),
    ]
    for name in names.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_EXAMPLES = "Write it like 500ms, 90s, 1h30m or 2d."


def parse_duration(value: object) -> float:
    """The seconds in a text, a timedelta or a number of seconds: from zero to 100 years."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, str):
        micros = _read(value)
    elif isinstance(value, int | float) and not isinstance(value, bool) and value == value:
        micros = Fraction(max(-1, min(value, _LONGEST))) * _SECOND  # infinity has no fraction
    else:
        raise InvalidError(f"{value!r:.60} is not a duration. {_EXAMPLES}")
    if micros < 0:
        raise InvalidError("a duration cannot be negative")
    if micros > _LONGEST:
        raise InvalidError("a duration cannot be longer than 100 years")
    return round(micros) / _SECOND


def format_duration(seconds: float) -> str:
    """The text, such as `1h30m`, that `parse_duration` reads back as the same value."""
    micros = round(Fraction(seconds) * _SECOND)
    if micros < 0:
        return "-" + format_duration(-seconds)
    if 0 < micros < _SECOND:
        return _decimal(micros, places=3) + "ms"
    text = ""
    for unit in "dhm":
        whole, micros = divmod(micros, _UNITS[unit])
        if whole:
            text += f"{whole}{unit}"
    return text + _decimal(micros, places=6) + "s" if micros or not text else text


def _decimal(number: int, places: int) -> str:
    whole, rest = divmod(number, 10**places)
    return f"{whole}.{rest:0{places}}".rstrip("0").rstrip(".")


def _read(written: str) -> Fraction:
    written = written.strip()
    if len(written) > _MAX_LENGTH:
        raise InvalidError(f"a duration cannot have more than {_MAX_LENGTH} characters")
    text = written.lower().removeprefix("-")
    if re.fullmatch(_NUMBER, text):
        raise InvalidError(
            f"the duration {written!r} needs a unit: "
            f"write {text}s for seconds, {text}m for minutes or {text}h for hours"
        )
    if not text or _PART.sub("", text):
        raise InvalidError(f"{written!r} is not a duration. {_EXAMPLES}")
    micros = Fraction(0)
    for number, unit in _PART.findall(text):
        if unit in ("mo", "month", "months", "y", "year", "years"):
            raise InvalidError(f"{written!r}: months and years vary in length; use days, as in 30d")
        if unit not in _UNITS:
            raise InvalidError(
                f"{written!r} has no such unit as {unit!r}; the units are ms, s, m, h, d and w."
                + did_you_mean(unit, _UNITS)
            )
        micros += Fraction(number) * _UNITS[unit]
    return -micros if written.startswith("-") else micros


def rough_duration(seconds: float) -> str:
    """With no more digits than a person cares for."""
    return format_duration(round(seconds, 3 if seconds < 1 else 1 if seconds < 60 else 0))
