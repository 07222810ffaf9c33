"""Reads holidays from a CSV file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path

from rota.definitions.tables import Line, read_lines
from rota.errors import InvalidError, did_you_mean
from rota.model.calendars import Calendar
from rota.timing.moments import parse_date

_DATE_LIKE = re.compile(
    r"[0-9]{1,4}[-/. ]+[0-9]{1,2}[-/. ]+[0-9]{1,4}\b|^[0-9]{8}$"
    r"|[0-9]{1,2}(st|nd|rd|th)?[-/. ]*[^\W\d]{3,}[-/., ]*[0-9]{2,4}\b"
    r"|[^\W\d]{3,}\.? [0-9]{1,2}(st|nd|rd|th)?,? [0-9]{4}"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", re.I)
_TWO_NUMBERS = re.compile(r"([0-9]{1,2})[-/. ]+([0-9]{1,2})[-/. ]+([0-9]{4})\b")
_DATE_TITLE = re.compile(r"(\w+[ _])?(date|datum|data|fecha|day)", re.I)
_COMMENT = re.compile(r"#(?! ?[0-9]+$)")  # "#1" numbers a row
_SERIAL = re.compile(r"[3-7][0-9]{4}(\.0+)?")
_NAME_WORDS = re.compile(r"name|nom|holiday|title|summary|desc|feiertag|feriado|festiv", re.I)


def read_holiday_csv(path: Path, calendar: Calendar) -> list[tuple[date, str]]:
    lines = read_lines(path, calendar.encoding)
    column, first = _date_column(path, lines, calendar)
    header, rows = lines[first - 1].cells if first else [], lines[first:]
    rows = [row for row in rows if row.cells != header and not _COMMENT.match(row.cells[0])]
    read = _date_reader(path, [(row.number, _cell(row, column)) for row in rows], calendar)
    name = _name_column(header, rows, column)
    found = []
    for row in rows:
        try:
            day = read(_cell(row, column))
        except ValueError as error:
            raise InvalidError(f"{path}:{row.number}: {error}") from None
        if matches(calendar, row.cells):
            found.append((day, _cell(row, name)))
    return found


def matches(calendar: Calendar, texts: list[str]) -> bool:
    if not calendar.match:
        return True
    whole = "\n".join(map(tidy, texts)).casefold()
    return any(tidy(word).casefold() in whole for word in calendar.match)


def tidy(text: str) -> str:
    """Texts that look alike become equal, however their accents and spaces were saved."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _cell(row: Line, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def _date_column(path: Path, lines: list[Line], calendar: Calendar) -> tuple[int, int]:
    """The column of dates, and the index of its first row."""

    def is_date(cell: str) -> bool:
        if calendar.date_format:
            return _formatted(cell, calendar.date_format) is not None
        return any(map(_DATE_LIKE.match, (cell, _WEEKDAY.sub("", cell))))

    counts = Counter(n for line in lines for n, cell in enumerate(line.cells) if is_date(cell))
    wanted = calendar.column
    if wanted is None:
        columns = sorted(n for n in counts if 2 * counts[n] > max(counts.values()))
        if len(columns) > 1:
            numbers = " and ".join(str(n + 1) for n in columns)
            raise InvalidError(f"{path}: columns {numbers} hold dates; choose one with `column`")
    elif wanted.isdecimal() and int(wanted) > 0:
        columns = [int(wanted) - 1]
    else:
        titles = {c.casefold(): n for line in lines[:20] for n, c in enumerate(line.cells)}
        if wanted.casefold() not in titles:
            raise InvalidError(f"{path} has no column {wanted!r}.{did_you_mean(wanted, titles)}")
        columns = [titles[wanted.casefold()]]
    if not columns or not counts[columns[0]]:
        raise InvalidError(f"{path}: found no dates{_why_none(lines, calendar)}")
    first = next(n for n, line in enumerate(lines) if is_date(_cell(line, columns[0])))
    # A first row with a mistyped date must be reported, not taken for the header.
    while first and re.match(r"[0-9]+[-/.][0-9]+[-/.]?[0-9]", _cell(lines[first - 1], columns[0])):
        first -= 1
    # So must anything between a row that is plainly the header and the first date.
    for n in reversed(range(first)):
        title = _cell(lines[n], columns[0])
        named = _DATE_TITLE.fullmatch(title) or title.casefold() == (wanted or "\n").casefold()
        if named and sum(map(bool, lines[n].cells)) >= sum(map(bool, lines[first].cells)):
            return columns[0], n + 1
    return columns[0], first


def _why_none(lines: list[Line], calendar: Calendar) -> str:
    cells = [cell for line in lines for cell in line.cells if re.search("[0-9]", cell)]
    if not cells:
        return "" if lines else "; the file is empty"
    if serial := next(filter(_SERIAL.fullmatch, cells), None):
        return f"; {serial} may be a spreadsheet's day number, so format its column as dates"
    return f" like {calendar.date_format}" if calendar.date_format else "; set `date_format`"


def _formatted(cell: str, form: str) -> date | None:
    try:
        day = datetime.strptime(cell, form).date()
    except (ValueError, re.error):
        return None
    # No holiday list reaches back to 1969, where strptime would put the year 69.
    return day.replace(year=2000 + day.year % 100) if "%y" in form else day


def _date_reader(
    path: Path, cells: list[tuple[int, str]], calendar: Calendar
) -> Callable[[str], date]:
    def formatted(cell: str) -> date:
        if (day := _formatted(cell, calendar.date_format or "")) is None:
            raise ValueError(f"{cell!r:.60} is not a date like {calendar.date_format}")
        return day

    if calendar.date_format:
        return formatted
    # One date such as 25/12/2027 settles the order for the whole column.
    pairs = [(n, m) for n, cell in cells if (m := _two_numbers(cell))]
    day_first = next((number for number, match in pairs if int(match[1]) > 12), None)
    month_first = next((number for number, match in pairs if int(match[2]) > 12), None)
    if day_first and month_first:
        raise InvalidError(
            f"{path}: line {day_first} has the day first, but line {month_first} the month"
        )

    def recognised(cell: str) -> date:
        text = cell
        if (match := _two_numbers(cell)) and (day_first or month_first):
            day, month = (match[1], match[2]) if day_first else (match[2], match[1])
            # What stands around it is read too: it may be a wrong weekday, or a second date.
            text = f"{cell[: match.start()]}{match[3]}-{month}-{day}{cell[match.end() :]}"
        try:
            return parse_date(text)
        except InvalidError as error:
            problem = str(error).replace(repr(text), repr(cell)).rstrip(".")
            raise ValueError(f"{problem}. Or set `date_format`, such as '%d/%m/%Y'.") from None

    return recognised


def _two_numbers(cell: str) -> re.Match[str] | None:
    weekday = _WEEKDAY.match(cell)
    return _TWO_NUMBERS.match(cell, weekday.end() if weekday else 0)


def _name_column(header: list[str], rows: list[Line], dates: int) -> int | None:
    others = [n for n in range(max((len(row.cells) for row in rows), default=0)) if n != dates]
    titled = [n for n in others if n < len(header) and _NAME_WORDS.search(header[n])]

    def variety(column: int) -> int:
        return len({text for row in rows if not (text := _cell(row, column)).isdigit()})

    return max(titled or others, key=variety, default=None)
