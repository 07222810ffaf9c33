"""Reads the dates and times of a history. They are read together, since one can explain another."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path

from rota.definitions.calendars.date_column import date_reader
from rota.definitions.histories.rows import refusal
from rota.errors import InvalidError
from rota.timing.moments import normal_moment

_MAX_LENGTH = 100
_YEARS = range(1970, 3000)
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3})?")  # seconds or milliseconds, from 2001 to 2033
_PACKED = re.compile(r"([0-9]{8})[T ]?([0-9]{4}(?:[0-9]{2})?(?:Z|[-+][0-9:]+)?)")
_DOTTED = re.compile(r"(.+[ T])([0-9]{1,2})\.([0-9]{2})\.([0-9]{2}(?![0-9]).*)")
_YEAR_LAST = re.compile(r"(.+) ([0-9]{1,2}:[0-9:]+(?: UTC| GMT)?) ([0-9]{4})")  # as `date` prints
_TIMED = re.compile(r"(?:(.*?)(?:,? at |,? |T|:(?=[0-9]{2}:[0-9]{2}:)))??([0-9]{1,2}:[0-9]{2}.*)")


def split(cell: str) -> tuple[str, str]:
    """Its date and its time of day, either of which may be empty."""
    text = " ".join(cell[: _MAX_LENGTH + 1].removeprefix("'").split())
    if _EPOCH.fullmatch(text):
        moment = datetime.fromtimestamp(int(text[:10]), UTC)
        return str(moment.date()), moment.timetz().isoformat()
    if match := _PACKED.fullmatch(text):
        return match[1], match[2]
    if match := _YEAR_LAST.fullmatch(text):
        return f"{match[1]} {match[3]}", match[2]
    if ":" not in text and (match := _DOTTED.fullmatch(text)):
        text = f"{match[1]}{match[2]}:{match[3]}:{match[4]}"
    match = _TIMED.fullmatch(text)
    return (match[1] or "", match[2]) if match else (text, "")


class Times:
    def __init__(
        self, path: Path, cells: Iterable[tuple[int, str]], date_format: str | None
    ) -> None:
        """`cells` are all that hold a date, with their line numbers."""
        self._path, self.split = path, cache(split)
        first_lines: dict[str, int] = {}
        for line, cell in cells:
            first_lines.setdefault(self.split(cell)[0], line)
        days = [(line, day) for day, line in first_lines.items()]
        # The time of day needs no format, so one that is given is dropped.
        self._format = date_format and re.sub(r"[ T,]*%[HITX].*", "", date_format)
        self._read_day = date_reader(path, days, self._format)
        self._day, self._clock = cache(self._new_day), cache(_clock)

    def day(self, line: int, cell: str) -> date:
        return self.moment(line, cell, time_needed=False).date()

    def moment(
        self, line: int, cell: str, on: date | None = None, *, time_needed: bool = True
    ) -> datetime:
        """`on` is the day of a cell that has only a time."""
        day, clock = self.split(cell)
        try:
            if len(cell) > _MAX_LENGTH or (time_needed and not clock) or not (day or on):
                lacks = "a date and a time" if time_needed else "a date"
                example = "2027-01-04 06:00:00" if time_needed else "2027-01-04"
                raise ValueError(f"{cell!r:.60} is not {lacks}. Write it like {example}.")
            return datetime.combine(
                on if on and not day else self._day(day), self._clock(clock) if clock else time()
            )
        except ValueError as error:
            problem = str(error).replace("set `date_format`", "give --date-format")
            raise refusal(self._path, line, problem) from None

    def _new_day(self, text: str) -> date:
        if text.isdecimal() and len(text) == 6 and not self._format:
            text = f"20{text}"  # Control-M writes an order date as YYMMDD.
        day = date.fromisoformat(text) if _is_iso(text) else self._read_day(text)
        if day.year not in _YEARS:
            raise ValueError(f"{text!r:.60} is not between the years {_YEARS[0]} and {_YEARS[-1]}")
        return day


def _is_iso(text: str) -> bool:
    """Such a date is read as it stands, whatever format the others have."""
    try:
        return bool(_ISO_DATE.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


def _clock(text: str) -> time:
    try:
        return datetime.fromisoformat(normal_moment(f"2000-01-01T{text}")).timetz()
    except InvalidError:
        raise ValueError(
            f"cannot read the time {text!r:.60}. Write it like 06:00, 6:00:04 PM or "
            "06:00:04+01:00; a zone's name goes in --tz."
        ) from None
