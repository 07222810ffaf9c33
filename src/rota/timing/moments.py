"""Dates and moments, as people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from rota.errors import InvalidError, did_you_mean
from rota.timing.clock_changes import place
from rota.timing.horizon import too_far
from rota.timing.words import MONTHS, WEEKDAYS, numbers_by_name

_MAX_LENGTH = 100
_MONTHS = numbers_by_name(MONTHS, first=1) | {"sept": 9}
_WEEKDAYS = numbers_by_name(WEEKDAYS, first=0)

_YEAR = r"(?P<year>[0-9]{4})"
_MONTH = r"(?P<month>[0-9]{1,2}|[a-z]{3,})"
_MONTH_NAME = r"(?P<month>[a-z]{3,})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MARK = r"[-/., ] ?"
_DATES = (
    rf"{_YEAR}{_MARK}{_MONTH}{_MARK}{_DAY}",
    rf"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})",
    rf"{_DAY}(?:{_MARK})?{_MONTH_NAME}(?:{_MARK})?{_YEAR}",
    rf"{_MONTH_NAME}{_MARK}{_DAY}{_MARK}{_YEAR}",
    rf"(?P<one>[0-9]{{1,2}}){_MARK}(?P<other>[0-9]{{1,2}}){_MARK}{_YEAR}",
)
_WEEKDAY = rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)}),? )?"
_REST = r"(?:(?:t|,? at |,? )(?P<time>.+))?"
_TIME = (
    r"(?P<hour>[0-9]{1,2}(?![0-9])|[0-9]{2})"
    r"(?::?(?P<minute>[0-9]{2})(?::?(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?[0-9]|2[0-3])(?::?(?P<minutes>[0-5][0-9]))?)?"
)


def parse_date(value: object) -> date:
    """The date as it is written. A time of day beside it is checked, then left out."""
    return _read(value).date()


def parse_moment(value: object, zone: ZoneInfo) -> datetime:
    """The moment, in `zone`. With no offset it is a wall time there; with no time, midnight."""
    moment = _read(value)
    try:
        if moment.utcoffset() is None:
            moment = place(moment.replace(tzinfo=None), zone)
        return moment.astimezone(UTC).astimezone(zone)
    except OverflowError:
        raise InvalidError(too_far(f"the time {value}")) from None


def parse_time(text: str) -> time:
    """A time of day, such as 06:00 or 6pm."""
    try:
        clock = _time(text.strip().lower())
    except ValueError as error:
        raise InvalidError(f"cannot read the time {text!r:.60}: {error}") from None
    if clock.tzinfo:
        raise InvalidError(f"{text!r:.60} cannot have a zone of its own; set `timezone`")
    return clock


def is_time_of_day(text: str) -> bool:
    """Whether it is written like 06:00 or 6pm, with no date."""
    return bool(
        re.fullmatch(r"[0-9]{1,2}(:[0-9:]+ ?([ap]\.?m\.?)?| ?[ap]\.?m\.?)", text.strip().lower())
    )


def normal_moment(value: object) -> str:
    """As ISO 8601, keeping whether it has a time of day and an offset."""
    moment = _read(value)
    timed = isinstance(value, datetime) or re.search(
        r":|[0-9] ?[ap]\.?m|[0-9]t[0-9]", str(value), re.I
    )
    return moment.isoformat() if timed or moment.time() != time() else moment.date().isoformat()


def _read(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if not isinstance(value, str) or len(value.strip()) > _MAX_LENGTH:
        raise InvalidError(f"{value!r:.60} is not a date. Write it like 2027-01-04.")
    try:
        return _read_text(" ".join(value.lower().split()))
    except ValueError as error:
        raise InvalidError(f"cannot read the date {value.strip()!r}: {error}") from None


def _read_text(text: str) -> datetime:
    for spelling in _DATES:
        if match := re.fullmatch(_WEEKDAY + spelling + _REST, text):
            day = _date(match.groupdict())
            if match["weekday"] and _WEEKDAYS[match["weekday"]] != day.weekday():
                raise ValueError(f"{day} is a {WEEKDAYS[day.weekday()]}")
            return datetime.combine(day, _time(match["time"]) if match["time"] else time())
    if re.match(rf"[0-9]{{1,2}}[-/. ]{_MONTH}[-/. ][0-9]{{2}}\b", text):
        raise ValueError("the year needs four digits, as in 2027-01-04")
    raise ValueError("write it like 2027-01-04, 4 Jan 2027 or 2027-01-04 09:00")


def _date(parts: dict[str, str]) -> date:
    year = int(parts["year"])
    if "one" in parts:
        month, day = sorted((int(parts["one"]), int(parts["other"])))
        if month != day <= 12:
            raise ValueError(
                "it is ambiguous, since the day or the month may come first. "
                f"Write {date(year, day, month)} for {month} {MONTHS[day - 1]}, "
                f"or {date(year, month, day)} for {day} {MONTHS[month - 1]}."
            )
        return date(year, month, day)
    name = parts["month"]
    if not name.isdigit() and name not in _MONTHS:
        raise ValueError(f"no month is named {name!r}.{did_you_mean(name, MONTHS)}")
    return date(year, _MONTHS.get(name) or int(name), int(parts["day"]))


def _time(text: str) -> time:
    match = re.fullmatch(_TIME, text)
    if not match or not (match["minute"] or match["half"]):
        raise ValueError("write the time like 09:00, 9:30pm, 09:00:30Z or 09:00+01:00")
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with am or pm, the hour must be from 1 to 12")
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    offset = UTC if match["utc"] else None
    if match["sign"]:
        size = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        offset = timezone(-size if match["sign"] == "-" else size)
    micros = int((match["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), micros, offset)
