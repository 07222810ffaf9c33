"""A job's date and time attributes."""

import re
from collections import defaultdict
from typing import NamedTuple

from rota.definitions.importers.jil.attributes import LATE
from rota.definitions.importers.jil.calendars import Calendars
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.statements import Attribute
from rota.errors import InvalidError
from rota.timing.words import WEEKDAYS
from rota.timing.zones import zone

EVERY_DAY = frozenset(range(7))
_DAY = 24 * 60
_TIMING = ("start_times", "start_mins", "days_of_week", "run_calendar", "exclude_calendar")
_WEEKDAYS = {name[:size].lower(): n for n, name in enumerate(WEEKDAYS) for size in (2, 3, 9)}


class Times(NamedTuple):
    line: int
    minutes: tuple[int, ...]  # of the day, in order
    weekdays: frozenset[int]  # Monday is 0
    calendar: str | None
    timezone: str | None

    @property
    def rules(self) -> list[str]:
        hours: dict[int, list[int]] = defaultdict(list)
        for minute in self.minutes:
            hours[minute // 60].append(minute % 60)
        alike: dict[str, list[int]] = defaultdict(list)
        for hour, minutes in hours.items():
            alike[_field(minutes, 60)].append(hour)
        days = re.sub("[0-6]", lambda n: WEEKDAYS[int(n[0])][:3].lower(), self._days())
        return [f"{minutes} {_field(found, 24)} * * {days}" for minutes, found in alike.items()]

    def _days(self) -> str:
        if self.weekdays == EVERY_DAY:
            return "*"
        # Cron's week begins on Sunday, so no range may end there.
        return ",".join([*"6"[: 6 in self.weekdays], *spans(sorted(self.weekdays - {6}))])

    def covers(self, other: "Times") -> bool:
        return self.weekdays >= other.weekdays and self.calendar in (None, other.calendar)


def spans(numbers: list[int]) -> list[str]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return ["-".join(map(str, run)) for run in runs]


def _field(numbers: list[int], size: int) -> str:
    return "*" if len(numbers) == size else ",".join(spans(numbers))


def read_times(job: Job, calendars: Calendars) -> Times | None:
    switch, keys = job.take("date_conditions"), job.keys
    found = {key: each for key in (*_TIMING, "run_window") if (each := job.take(key))}
    is_on = switch is not None and switch.value.lower() in ("1", "y", "yes", "true")
    if not found:
        for idle in filter(None, (switch if is_on else None, job.take("timezone"))):
            keys.note(idle.line, f"`{idle}` has no effect: the job has no times or days")
        return None
    line = min(each.line for each in found.values())
    if not is_on:
        ignored = filter(None, [*found.values(), job.attributes.get("timezone")])
        text = f"AutoSys ignores {', '.join(f'`{each}`' for each in ignored)}"
        if job.box or "condition" in job.attributes:
            keys.note(line, f"{text} without `date_conditions: 1`, and so does Rota")
            job.take("timezone")
            return None
        keys.doubt(line, f"{text} without `date_conditions: 1`, so it never started by itself")
    for one, other in (("start_times", "start_mins"), ("days_of_week", "run_calendar")):
        if one in found and other in found:
            keys.doubt(found[other].line, f"AutoSys takes {one} or {other}; here both are applied")
    run, exclude = found.get("run_calendar"), found.get("exclude_calendar")
    weekdays = _weekdays(job, found["days_of_week"]) if "days_of_week" in found else EVERY_DAY
    minutes = {m for key in _TIMING[:2] if key in found for m in _minutes(job, found[key])}
    if run and not job.box and not found.keys() & _TIMING[:2]:
        minutes = set(calendars.listed(run.value).minutes or {0})
        if len(minutes) > 1:
            keys.doubt(run.line, "each time of day in the calendar now holds for all of its days")
    if minutes and not job.box and not run and "days_of_week" not in found:
        keys.note(line, "it names no days, so it runs every day")
    if window := found.get("run_window"):
        minutes = _within(job, window, minutes)
    calendar = calendars.name_for(run, exclude, keys)
    return Times(line, tuple(sorted(minutes)), weekdays, calendar, _zone(job))


def add_deadline(job: Job, times: Times) -> None:
    """Only for one start a day, to be complete within a day: then one time of day says it all."""
    given = job.attributes.get("must_complete_times")
    if given is None or len(times.minutes) != 1 or len(items := _items(given)) != 1:
        return
    # Minutes after the start, or a time in which 24:00 begins the next day.
    found = re.fullmatch(r"\+([0-9]{1,4})|([0-9]{1,2}):([0-5][0-9])", items[0])
    if found is None:
        return
    start = times.minutes[0]
    end = start + int(found[1]) if found[1] else int(found[2]) * 60 + int(found[3])
    if 0 < end - start <= _DAY:
        job.take("must_complete_times")
        job.keys["deadline"] = f"{end % _DAY // 60:02}:{end % 60:02}"
        job.keys.note(given.line, f"`{given}` is now its deadline; to hear of it, add {LATE}")


def _zone(job: Job) -> str | None:
    if (found := job.take("timezone")) is None:
        return None
    try:
        return zone(found.value).key
    except InvalidError as error:
        job.keys.doubt(found.line, f"`{found}` is left out: {error}")
        return None


def _items(attribute: Attribute) -> list[str]:
    return re.findall(r'[^\s,"]+', attribute.value.lower())


def _weekdays(job: Job, attribute: Attribute) -> frozenset[int]:
    days: set[int] = set()
    for item in _items(attribute):
        ends = [_WEEKDAYS.get(name, -1) for name in item.split("-", 1)]
        if item == "all":
            days |= EVERY_DAY
        elif -1 in ends:
            job.keys.doubt(attribute.line, f"`{item}` is left out: it is no day of the week")
        else:
            days |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
    if not days:
        job.keys.doubt(attribute.line, f"`{attribute}` names no day, so every day is taken")
    return frozenset(days) or EVERY_DAY


def _clock(text: str) -> int | None:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip())
    return int(found[1]) * 60 + int(found[2]) if found else None


def _minutes(job: Job, attribute: Attribute) -> set[int]:
    minutes: set[int] = set()
    for item in dict.fromkeys(_items(attribute)):
        if attribute.key == "start_mins" and re.fullmatch(r"[0-5]?[0-9]", item):
            minutes.update(range(int(item), _DAY, 60))
        elif attribute.key == "start_times" and (minute := _clock(item)) is not None:
            minutes.add(minute)
        else:
            job.keys.doubt(attribute.line, f"`{item}` is left out: it does not fit {attribute.key}")
    return minutes


def _within(job: Job, window: Attribute, minutes: set[int]) -> set[int]:
    opens, closes = (_clock(end) for end in window.value.partition("-")[::2])
    if opens is None or closes is None or job.box or not minutes:
        job.keys.doubt(window.line, f"`{window}` is not translated: it could start at any hour")
        return minutes
    if "condition" in job.attributes:
        job.keys.doubt(window.line, f"`{window}` limits its times, but not a late condition")
    inside = {m for m in minutes if (m - opens) % _DAY <= (closes - opens) % _DAY}
    # A start outside the window is put off to its opening if that is the nearer end.
    early = any((opens - m) % _DAY < (m - closes) % _DAY for m in minutes - inside)
    return inside | {opens} if early else inside
