"""A day's times in words, and its timeline's axis. Places on that are percentages."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from rota.model.views.boards import BoardJob, Span
from rota.store.run_views import nearest_moment
from rota.timing.horizon import shown_in

_STEPS = (60, 300, 900, 1800, 3600, 7200, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400)
_MOST_TICKS = 9
_NARROWEST = 0.45  # so that a job of a second is still seen
_NEAR = 36 * 3600  # A deadline that is further than this from all the work would squeeze it.


class Axis(NamedTuple):
    first: float
    length: float
    ticks: list[tuple[float, str]]
    now: float | None

    def place(self, instant: float) -> float | None:
        """None if it lies off the axis."""
        share = 100 * (instant - self.first) / self.length
        return round(share, 2) if 0 <= share <= 100 else None

    def bar(self, span: Span) -> tuple[float, float]:
        """Its start and its length."""
        start = self.place(span.start) or 0.0
        return start, round(max(_NARROWEST, (self.place(span.end) or 100.0) - start), 2)


def for_rows(rows: Sequence[BoardJob], now: float, zone: tzinfo) -> Axis:
    spans = [span for row in rows for span in (row.actual, row.forecast, row.if_repaired) if span]
    instants = [each for span in spans for each in span] or [now]
    low, high = min(instants), max(instants)
    instants += [e.deadline for e in rows if e.deadline and low - _NEAR < e.deadline < high + _NEAR]
    margin = max(60.0, 0.025 * (max(instants) - min(instants)))
    first, last = min(instants) - margin, max(instants) + margin
    axis = Axis(first, last - first, [], None)
    return axis._replace(ticks=_ticks(axis, zone), now=axis.place(now))


def _ticks(axis: Axis, zone: tzinfo) -> list[tuple[float, str]]:
    step = next((e for e in _STEPS if axis.length / e <= _MOST_TICKS), axis.length / _MOST_TICKS)
    offset = datetime.fromtimestamp(axis.first, zone).utcoffset()
    instant = axis.first - (axis.first + (offset.total_seconds() if offset else 0)) % step + step
    ticks = []
    while (place := axis.place(instant)) is not None:
        local = datetime.fromtimestamp(instant, zone)
        is_midnight = step >= 86400 or (local.hour, local.minute) == (0, 0)
        if 2 < place < 98:
            ticks.append((place, f"{local:%a} {local.day}" if is_midnight else f"{local:%H:%M}"))
        instant += step
    return ticks


def clock(day: date, zone: tzinfo, instant: float) -> str:
    """A time on the business date itself needs no day, and one near it only the weekday."""
    local = shown_in(nearest_moment(instant), zone)
    if local.date() == day:
        return f"{local:%H:%M}"
    return f"{local:%a %H:%M}" if abs(local.date() - day).days < 4 else f"{local:%Y-%m-%d %H:%M}"
