"""Reads what a calendar names, so that it can be stored with it."""

from datetime import date
from pathlib import Path

from rota.definitions.holiday_csv import read_holiday_csv, tidy
from rota.definitions.validation import Fault
from rota.errors import InvalidError
from rota.model.calendars import Calendar, Gathered
from rota.timing.calendars import BusinessDays


def gather(calendar: Calendar, folder: str) -> Calendar | list[Fault]:
    sources: list[BusinessDays] = []
    key = "holidays"
    try:
        if calendar.holidays:
            from rota.timing.countries import holidays_of

            sources += map(holidays_of, calendar.holidays)
        key = "file"
        weekend = frozenset().union(*(each.weekend for each in sources)) or frozenset({5, 6})
        # A Saturday that one country works stays closed if another rests.
        worked = {day for each in sources for day in each.open}
        worked = {day for day in worked if all(each.is_open(day) for each in sources)}
        if calendar.file:
            sources.append(_read_file(Path(folder, calendar.file), calendar))
    except InvalidError as error:
        return [Fault((key,), str(error))]
    if not calendar.file and (idle := calendar.model_fields_set & _FILE_KEYS):
        return [Fault((key,), f"{key} has no effect without a file") for key in sorted(idle)]
    closed = {day: name for each in reversed(sources) for day, name in each.closed.items()}
    found = Gathered(
        weekend=tuple(sorted(weekend)),
        closed={day.isoformat(): name for day, name in sorted(closed.items())},
        open=tuple(day.isoformat() for day in sorted(worked - closed.keys())),
        until=min((each.known_until for each in sources), default=date.max).isoformat(),
    )
    whole = calendar.model_copy(update={"gathered": found})
    if len(whole.days.weekend) == 7 and not whole.days.open:
        return [Fault(("weekend",), "no business day is left")]
    return whole


_FILE_KEYS = {"encoding", "column", "date_format", "match"}


def _read_file(path: Path, calendar: Calendar) -> BusinessDays:
    if path.suffix.lower() in (".ics", ".ical"):
        from rota.definitions.holiday_ics import read_holiday_ics

        found = read_holiday_ics(path, calendar)
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        found = read_holiday_csv(path, calendar)
    else:
        raise InvalidError(f"{path.name}: a calendar's file is .ics or .csv")
    if not found:
        raise InvalidError(f"{path} has no dates{' that match' * bool(calendar.match)}")
    names: dict[date, dict[str, None]] = {}
    for day, name in found:
        names.setdefault(day, {})[tidy(name)[:200]] = None
    closed = {day: "; ".join(sorted(filter(None, each))) for day, each in names.items()}
    return BusinessDays(closed=closed, known_until=date(max(closed).year, 12, 31))
