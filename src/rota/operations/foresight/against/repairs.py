"""Keeps a late repair, and the runs that waited for it, on the business date that failed.

By its time alone, a try at 11:00 of a job that failed at 22:00 would belong to the coming night.
These rows are dated before the rehearsal, since it has to repeat the repair.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache, cached_property
from typing import NamedTuple

from rota.definitions.importers.circles import reached
from rota.engine.site_view import SiteView
from rota.model.timetable import Timetable
from rota.operations.foresight.against.days import EARLY, day_around
from rota.operations.foresight.against.past import OldRun, Past
from rota.timing.clock_changes import DAY
from rota.timing.rules import last_until


class _Firing(NamedTuple):
    date: date
    time: float


class Repairs:
    def __init__(self, site: SiteView, past: Past) -> None:
        self._site, self._past, self._outline = site, past, past.outline
        self._followers: dict[str, list[str]] = defaultdict(list)
        for job in self._outline.jobs:
            for leader in self._outline.leaders(job):
                self._followers[leader].append(job)
        self._timetables = cache(self._own_timetables)

    def date_rows(self) -> None:
        failures = sorted(
            (row.start, job, place)
            for job, rows in self._past.runs.items()
            for place, row in enumerate(rows[:-1])
            if row.state == "failed"
        )
        for _, job, place in failures:
            if self._past.runs[job][place].date is None:
                self._date_run(job, place)

    def _date_run(self, job: str, place: int) -> None:
        rows = self._past.runs[job]
        failure, last = rows[place], place
        if (day := self._date_of(job, failure.start)) is None:
            return
        following = self._next_firing(job, day)
        while last + 1 < len(rows) and _is_another_try(rows, last + 1, following):
            last += 1
        if rows[last].start - failure.start <= EARLY:
            return  # The time of so prompt a try tells its date.
        self._give(job, rows[place : last + 1], day)
        mended = rows[last].end or rows[last].start
        since = min(failure.start, self._next_firing(job, day - timedelta(1)))
        for each in reached(self._followers, self._outline.with_callers(job)):
            if its := self._past.runs.get(each):
                # Shortly before the next firing, a row goes with that or the repair, by nearness.
                firing = self._next_firing(each, day)
                until = min(max(firing - EARLY, (mended + firing) / 2), firing, mended + DAY)
                low, high = (bisect_left(its, t, key=lambda row: row.start) for t in (since, until))
                self._give(each, its[low:high], day)

    def _give(self, job: str, rows: list[OldRun], day: date) -> None:
        for row in rows:
            if row.date is None:
                row.date = day
                self._past.repaired.add((job, day))

    def _date_of(self, job: str, start: float) -> date | None:
        """The last date for which all that it follows had fired, if the start fits that date."""
        dates = []
        for clock in self._clocks[job]:
            firing = max(self._firings_before(clock, start), default=None)
            if firing is None:
                return None
            ends = day_around(firing.time, firing.time, self._past.zones[job])[1]
            if clock == job and start >= ends:
                return None
            dates.append(firing.date)
        return min(dates, default=None)

    def _firings_before(self, job: str, start: float) -> Iterator[_Firing]:
        """Each schedule's last firing. An old run may be a little early for it."""
        for timetable in self._timetables(job):
            before = last_until(timetable.rule, start - DAY, start)
            after = timetable.next_after(start)
            is_early = after and after - start < min(EARLY, start - (before or -math.inf))
            if time := after if is_early else before:
                yield _Firing(timetable.firing(time).date, time)

    def _next_firing(self, job: str, day: date) -> float:
        """When it and all that it follows have fired for a date after this one."""
        return max(
            (
                min(each.next_after(each.span_of(day, day)[1]) or math.inf for each in timetables)
                for timetables in map(self._timetables, self._clocks[job])
            ),
            default=math.inf,
        )

    @cached_property
    def _clocks(self) -> dict[str, list[str]]:
        """For each job, those with a time rule among itself and all that it follows."""
        clocks: dict[str, list[str]] = defaultdict(list)
        for timed in filter(self._timetables, self._outline.jobs):
            for job in reached(self._followers, [timed]):
                clocks[job].append(timed)
        return clocks

    def _own_timetables(self, job: str) -> list[Timetable]:
        schedules = self._site.dates.schedules(job)
        return [each.timetable for each in schedules if each.schedule.when]


def _is_another_try(rows: list[OldRun], place: int, next_firing: float) -> bool:
    before, row = rows[place - 1], rows[place]
    if before.state != "failed" or row.date:
        return False
    if row.number.strip("0") and row.number == before.number:
        return True
    # Shortly before the next firing, it is that firing's run unless a later row is nearer.
    lead = next_firing - row.start
    return lead > EARLY or any(
        abs(later.start - next_firing) < lead for later in rows[place + 1 : place + 2]
    )
