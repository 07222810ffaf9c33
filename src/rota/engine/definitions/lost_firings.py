"""Warns of a schedule that a new blackout would keep from ever running again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from rota.engine.site_view import SiteView
from rota.errors import RotaError
from rota.model.blackouts import InForce
from rota.model.listing import some_of
from rota.store.schedules import ScheduleRow
from rota.timing.display import local_time

_FEW = 10  # A schedule with more firings left than this is not one for a single occasion.


def lost_to_blackouts(
    site: SiteView, blackouts: Sequence[InForce], rows: Sequence[ScheduleRow]
) -> Iterator[str]:
    for blackout in (each for each in blackouts if each.spec.then == "skip"):
        covered = [
            row
            for row in rows
            if row.next_at and blackout.applies_to(row.job) and blackout.windows.covers(row.next_at)
        ]
        site.catalog.preload(row.definition for row in covered)
        for row in covered:
            # A schedule that cannot be read is reported as that, and must not stop this edit.
            with suppress(RotaError):
                yield from _if_lost(site, row, blackout)


def _if_lost(site: SiteView, row: ScheduleRow, blackout: InForce) -> Iterator[str]:
    timetable = site.catalog.timetable(row)
    if timetable.delay is not None:  # Its later firings are not known yet.
        return
    schedule, times = timetable.schedule, []
    left = min(_FEW + 1, schedule.count - row.fired) if schedule.count else _FEW + 1
    for firing in islice(timetable.between(max(site.now, row.fired_until), math.inf), max(0, left)):
        if not blackout.windows.covers(firing.time):
            return
        times.append(local_time(firing.time, schedule.timezone))
    if 0 < len(times) <= _FEW:
        what = "only firing that is left" if len(times) == 1 else "firings that are left"
        yield (
            f"blackout {blackout.name}: it skips the {what} of the schedule {row.name}, at "
            f"{some_of(times)}. To run it afterwards instead, give the blackout `then: defer`."
        )
