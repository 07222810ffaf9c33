"""A schedule's firings as instants, and what becomes of each.

The engine, `plan` and `why` all ask here, so a forecast cannot disagree with the night.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from rota.model.blackouts import InForce, covering
from rota.model.schedules import Schedule
from rota.model.statuses import SkipReason
from rota.timing import rules
from rota.timing.business import Moved
from rota.timing.calendars import MONDAY_TO_FRIDAY, BusinessDays
from rota.timing.ticks import TICK
from rota.timing.zones import zone


class Firing(NamedTuple):
    time: float
    date: date
    skip: SkipReason | None = None  # the reason, if it does not run
    detail: str | None = None  # the holiday, the blackout or the like that decided it
    deferred: bool = False
    caught_up: bool = False
    series: int = 1  # a skipped one may stand for this many, of which it is the last
    since: float | None = None  # the first of them


class Timetable:
    def __init__(
        self, schedule: Schedule, anchor: float, calendar: BusinessDays = MONDAY_TO_FRIDAY
    ) -> None:
        """`anchor` stands in for a `start`. For a fixed delay it is the next firing."""
        self.schedule, self.anchor, self.calendar = schedule, anchor, calendar
        self.zone = zone(schedule.timezone)
        self.first = schedule.instant(schedule.start) if schedule.start else -math.inf
        self.last = _last(schedule)
        start = self.first if schedule.start else anchor
        business = [text for text in schedule.when if rules.follows_calendar(text)]
        others = [text for text in schedule.when if text not in business]
        self._by_calendar = rules.parse_rules(business, self.zone, start, calendar)
        plain = rules.parse_rules(others, self.zone, start)
        self.delay = plain.period if isinstance(plain, rules.Delay) else None
        if self.delay is not None:
            plain = rules.Delay(self.delay, max(anchor, self.first))
        if schedule.calendar and schedule.moves and others:
            direction = 1 if schedule.on_holiday == "next" else -1
            plain = rules.Within(plain, self.first, math.inf)
            plain = Moved(plain, self.zone, calendar, direction, schedule.date_offset)
        both = [rule for rule, texts in ((plain, others), (self._by_calendar, business)) if texts]
        self.rule = rules.Within(rules.any_of(both), self.first, self.last)
        self._gap: tuple[float, float | None] = 0.0, None  # the last question, and its answer

    def next_after(self, instant: float) -> float | None:
        # Taking one firing asks this four times over.
        after, found = self._gap
        if found is None or not after <= instant < found:
            self._gap = instant, (found := self.rule.next_after(instant))
        return found

    def between(self, after: float, until: float) -> Iterator[Firing]:
        while (time := self.next_after(after)) is not None and time <= until:
            yield self.firing(time)
            after = time

    def firing(self, time: float, day: date | None = None) -> Firing:
        """The firing at this instant, as far as filters and holidays decide it."""
        schedule = self.schedule
        day = day or datetime.fromtimestamp(time, self.zone).date() + timedelta(
            schedule.date_offset
        )
        for (low, high), written in zip(schedule.filters, schedule.except_, strict=True):
            if low <= time < high:
                return Firing(time, day, "filtered", f"from {written.from_} to {written.to}")
        closed = schedule.calendar and not self.calendar.is_open(day)
        # A business-day rule has chosen its day already, whatever its date_offset.
        if (
            closed
            and schedule.on_holiday == "skip"
            and self._by_calendar.next_after(time - TICK) != time
        ):
            return Firing(time, day, "holiday", self.calendar.why_closed(day))
        return Firing(time, day)


def judge(firing: Firing, job: str, paused: bool, blackouts: Sequence[InForce]) -> Firing:
    """Apply a pause and the blackouts. An earlier reason stands, except `missed` in a pause."""
    if paused and firing.skip in (None, "missed"):
        return firing._replace(skip="paused")
    if firing.skip or not (found := covering(blackouts, job, firing.time)):
        return firing
    if found.spec.then == "defer":
        return firing._replace(deferred=True, detail=found.name)
    return firing._replace(skip="blackout", detail=found.name)


def _last(schedule: Schedule) -> float:
    if schedule.end is None:
        return math.inf
    # A date with no time of day means the whole of that day.
    return schedule.instant(schedule.end if "T" in schedule.end else f"{schedule.end}T23:59:59.999")
