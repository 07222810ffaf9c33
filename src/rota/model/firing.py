"""What becomes of a schedule's firings. Pure, so a forecast and the night cannot disagree."""

from datetime import date, datetime
from typing import NamedTuple

from rota.model.schedules import Schedule
from rota.timing.rules import TICK, last_until, parse_rules
from rota.timing.zones import zone

GRACE = 60.0  # a firing that no node took within this long was missed
MAX_CATCH_UP = 1000


class Firing(NamedTuple):
    time: float
    date: date
    skip: str | None = None  # the reason, if it does not run
    series: int = 1  # a skipped one may stand for this many, of which it is the last
    caught_up: bool = False


class Timetable:
    """A schedule's firings as instants."""

    def __init__(self, schedule: Schedule, anchor: float) -> None:
        self.schedule = schedule
        self.zone = zone(schedule.timezone)
        self.rule = parse_rules(schedule.when, self.zone, anchor)

    def next_after(self, instant: float) -> float | None:
        return self.rule.next_after(instant)

    def firing(self, time: float) -> Firing:
        return Firing(time, datetime.fromtimestamp(time, self.zone).date())


def due_firings(timetable: Timetable, first: float, now: float) -> list[Firing]:
    """Account for every firing from `first` until `now`, in bounded time."""
    after = first - TICK
    if now - first <= GRACE:
        return _each(timetable, after, now)
    rule, policy = timetable.rule, timetable.schedule.missed
    last = last_until(rule, after, now)
    if last is None:
        return []
    if policy == "all":
        cut = _before_last(timetable, after, last, MAX_CATCH_UP)
        kept = [each._replace(caught_up=True) for each in _each(timetable, cut, now)]
    elif policy == "latest" or now - last <= GRACE:
        cut, kept = last - TICK, [timetable.firing(last)]
    else:
        cut, kept = now, []
    return _series(timetable, after, cut, "missed") + kept


def _each(timetable: Timetable, after: float, until: float) -> list[Firing]:
    firings = []
    while (time := timetable.next_after(after)) is not None and time <= until:
        firings.append(timetable.firing(time))
        after = time
    return firings


def _series(timetable: Timetable, after: float, until: float, reason: str) -> list[Firing]:
    last = last_until(timetable.rule, after, until)
    if last is None:
        return []
    count = timetable.rule.count_between(after, until)
    return [timetable.firing(last)._replace(skip=reason, series=count)]


def _before_last(timetable: Timetable, after: float, last: float, count: int) -> float:
    """An instant with at most `count` firings from it to `last`, and as many as there can be."""
    span = 60.0
    while last - span > after and timetable.rule.count_between(last - span, last) <= count:
        span *= 2
    low, high = max(after, last - span), last
    if timetable.rule.count_between(low, last) <= count:
        return low
    while high - low > 0.01:
        middle = (low + high) / 2
        too_many = timetable.rule.count_between(middle, last) > count
        low, high = (middle, high) if too_many else (low, middle)
    return high
