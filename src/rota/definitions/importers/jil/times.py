"""A job's date and time attributes."""

import re
from typing import NamedTuple

from rota.definitions.importers import days
from rota.definitions.importers.document import Reason
from rota.definitions.importers.jil.calendars import Calendars
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.statements import Attribute
from rota.definitions.importers.rules import DAY, cron_rules, weekday_field
from rota.errors import InvalidError
from rota.timing.words import WEEKDAYS
from rota.timing.zones import zone

_WHOLE_WEEK = frozenset(range(7))
_TIMING = ("start_times", "start_mins", "days_of_week", "run_calendar", "exclude_calendar")
_WEEKDAYS = {name[:size].lower(): n for n, name in enumerate(WEEKDAYS) for size in (2, 3, 9)}


class Times(NamedTuple):
    line: int
    minutes: tuple[int, ...]  # of the day, in order
    weekdays: frozenset[int]  # Monday is 0
    calendar: str | None
    days: int  # those that the weekdays and the calendar leave
    timezone: str
    closes: int | None  # the minutes from its one start to the end of its run_window

    @property
    def rules(self) -> list[str]:
        return cron_rules(self.minutes, f"* * {weekday_field(self.weekdays)}")

    @property
    def shortest_gap(self) -> int:
        following = (*self.minutes[1:], self.minutes[0] + DAY)
        return min(later - each for each, later in zip(self.minutes, following, strict=True))


def read_times(job: Job, calendars: Calendars, default_zone: str) -> Times | None:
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
        keys.doubt(
            Reason.TIMES,
            line,
            f"{text} without `date_conditions: 1`, so it never started by itself",
        )
    for one, other in (("start_times", "start_mins"), ("days_of_week", "run_calendar")):
        if one in found and other in found:
            keys.doubt(
                Reason.TIMES,
                found[other].line,
                f"AutoSys takes {one} or {other}; here both are applied",
            )
    run, exclude = found.get("run_calendar"), found.get("exclude_calendar")
    weekdays = _weekdays(job, found["days_of_week"]) if "days_of_week" in found else _WHOLE_WEEK
    minutes = {m for key in _TIMING[:2] if key in found for m in _minutes(job, found[key])}
    if run and not job.box and not found.keys() & _TIMING[:2]:
        minutes = set(calendars.listed(run.value).minutes or {0})
        if len(minutes) > 1:
            keys.doubt(
                Reason.TIMES,
                run.line,
                "each time of day in the calendar now holds for all of its days",
            )
    if minutes and not job.box and not run and "days_of_week" not in found:
        keys.note(line, "it names no days, so it runs every day")
    closes = None
    if window := found.get("run_window"):
        minutes, closes = _within(job, window, minutes)
    calendar = calendars.name_for(run, exclude, keys)
    if timezone := _zone(job):
        keys["timezone"] = timezone
    return Times(
        line=line,
        minutes=tuple(sorted(minutes)),
        weekdays=weekdays,
        calendar=calendar,
        days=days.union(map(days.weekday, weekdays)) & calendars.days(run, exclude),
        timezone=timezone or default_zone,
        closes=closes,
    )


def _zone(job: Job) -> str | None:
    if (found := job.take("timezone")) is None:
        return None
    try:
        return zone(found.value).key
    except InvalidError as error:
        job.keys.doubt(Reason.UNREADABLE, found.line, f"`{found}` is left out: {error}")
        return None


def items_of(attribute: Attribute) -> list[str]:
    return re.findall(r'[^\s,"]+', attribute.value.lower())


def _weekdays(job: Job, attribute: Attribute) -> frozenset[int]:
    found: set[int] = set()
    for item in items_of(attribute):
        ends = [_WEEKDAYS.get(name, -1) for name in item.split("-", 1)]
        if item == "all":
            found |= _WHOLE_WEEK
        elif -1 in ends:
            job.keys.doubt(
                Reason.UNREADABLE, attribute.line, f"`{item}` is left out: it is no day of the week"
            )
        else:
            found |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
    if not found:
        job.keys.doubt(
            Reason.UNREADABLE, attribute.line, f"`{attribute}` names no day, so every day is taken"
        )
    return frozenset(found) or _WHOLE_WEEK


def _clock(text: str) -> int | None:
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip())
    return int(found[1]) * 60 + int(found[2]) if found else None


def _minutes(job: Job, attribute: Attribute) -> set[int]:
    minutes: set[int] = set()
    for item in dict.fromkeys(items_of(attribute)):
        if attribute.key == "start_mins" and re.fullmatch(r"[0-5]?[0-9]", item):
            minutes.update(range(int(item), DAY, 60))
        elif attribute.key == "start_times" and (minute := _clock(item)) is not None:
            minutes.add(minute)
        else:
            job.keys.doubt(
                Reason.UNREADABLE,
                attribute.line,
                f"`{item}` is left out: it does not fit {attribute.key}",
            )
    return minutes


def _within(job: Job, window: Attribute, minutes: set[int]) -> tuple[set[int], int | None]:
    """The starts that the window leaves, and how late a single one may be."""
    opens, closes = (_clock(end) for end in window.value.partition("-")[::2])
    if opens is None or closes is None or job.box or not minutes:
        text = f"`{window}` is not translated: it could start at any hour"
        job.keys.doubt(Reason.TIMES, window.line, text)
        return minutes, None
    inside = {m for m in minutes if (m - opens) % DAY <= (closes - opens) % DAY}
    # A start outside the window is put off to its opening if that is the nearer end.
    if any((opens - m) % DAY < (m - closes) % DAY for m in minutes - inside):
        inside.add(opens)
    if len(inside) > 1 and "condition" in job.attributes:
        text = f"`{window}` limits its times, but not a late condition"
        job.keys.doubt(Reason.TIMES, window.line, text)
    return inside, (closes - min(inside)) % DAY + 1 if len(inside) == 1 else None
