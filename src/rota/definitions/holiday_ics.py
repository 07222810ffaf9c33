"""Reads holidays from an iCalendar file: every date that an event covers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import icalendar

from rota.definitions.holiday_csv import matches
from rota.definitions.tables import read_text
from rota.errors import InvalidError
from rota.model.calendars import Calendar
from rota.timing.clock_changes import DAY, EPOCH
from rota.timing.recurrence import Recurrence
from rota.timing.zones import zone

MAX_DATES = 200_000
_LAST_WALL = (datetime(2101, 1, 1) - EPOCH).days * DAY - 1


def read_holiday_ics(path: Path, calendar: Calendar) -> list[tuple[date, str]]:
    lines = re.split(r"\r\n|\r|\n", read_text(path, calendar.encoding))
    if not any(line.strip() for line in lines):
        raise InvalidError(f"{path} is empty")
    # Blanks at the end of a line mean something only where the next line continues it.
    text = "\r\n".join(
        line if following.startswith((" ", "\t")) and following.strip() else line.rstrip()
        for line, following in pairwise([*lines, ""])
    )
    try:
        files = icalendar.Calendar.from_ical(text.encode(), True)
    except Exception as error:
        raise InvalidError(f"{path} is not an iCalendar file: {error!s:.200}") from None
    if not files:
        raise InvalidError(f"{path} is not a whole iCalendar file: END:VCALENDAR is missing")
    found: list[tuple[date, str]] = []
    for file in files:
        local = str(file.get("X-WR-TIMEZONE", "")).strip()
        events: list[Any] = file.walk("VEVENT")
        replaced: dict[str, set[date]] = defaultdict(set)
        for event in events:
            if "RECURRENCE-ID" in event:
                with _blaming(path, event):
                    moved = _wall(event["RECURRENCE-ID"].dt, local).date()
                replaced[str(event.get("UID"))].add(moved)
        for event in events:
            name = str(event.get("SUMMARY", ""))
            texts = [name, str(event.get("DESCRIPTION", "")), *_categories(event)]
            if str(event.get("STATUS")).upper() == "CANCELLED" or not matches(calendar, texts):
                continue
            gone = set() if "RECURRENCE-ID" in event else replaced[str(event.get("UID"))]
            with _blaming(path, event):
                for day in _dates(event, local, gone):
                    found.append((day, name))
                    if len(found) > MAX_DATES:
                        raise ValueError(f"the file covers more than {MAX_DATES:,} dates")
    return found


@contextmanager
def _blaming(path: Path, event: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        name = str(event.get("SUMMARY", ""))
        raise InvalidError(f"{path}: the event {name!r:.60}: {error}") from None


def _dates(event: Any, local: str, replaced: set[date]) -> Iterator[date]:
    for key, problem in event.errors:
        if key in ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", None):
            raise ValueError(f"{key or 'a line'} cannot be read: {problem}")
    if "DTSTART" not in event:
        raise ValueError("it has no DTSTART")
    start = end = _wall(event["DTSTART"].dt, local)
    if "DTEND" in event or "DURATION" in event:
        end = _wall(event["DTEND"].dt, local) if "DTEND" in event else start + event["DURATION"].dt
    # The end is left out. Some publishers make it equal to the start, and mean one day.
    length = (max(start, end - timedelta(seconds=1)).date() - start.date()).days + 1
    firsts = {start.date(), *_listed(event, "RDATE", local)}
    for rule in _all(event, "RRULE"):
        pattern = Recurrence(rule.to_ical().decode(), zone("UTC"), (start - EPOCH).total_seconds())
        pattern.last_wall, wall = min(pattern.last_wall, _LAST_WALL), int(pattern.first_wall)
        while (found := pattern.first_from(wall)) is not None:
            firsts.add(EPOCH.date() + timedelta(found // DAY))
            wall = (found // DAY + 1) * DAY
    for first in sorted(firsts - replaced - _listed(event, "EXDATE", local)):
        yield from (first + timedelta(days) for days in range(length))


def _categories(event: Any) -> list[str]:
    return [str(name) for line in _all(event, "CATEGORIES") for name in line.cats]


def _all(event: Any, key: str) -> list[Any]:
    found = event.get(key, [])
    return found if isinstance(found, list) else [found]


def _listed(event: Any, key: str, local: str) -> set[date]:
    values = (each.dt for line in _all(event, key) for each in line.dts)
    return {_wall(each[0] if isinstance(each, tuple) else each, local).date() for each in values}


def _wall(value: date, local: str) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    # Only a time of day needs the zone, which some publishers name in their own way.
    return (value.astimezone(zone(local)) if local and value.tzinfo else value).replace(tzinfo=None)
