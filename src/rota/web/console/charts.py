"""Where the bars of a timeline and of a chart of durations go, as percentages."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from rota.model.views import Run
from rota.timing.horizon import is_far
from rota.web.console.wording import seconds_taken

_DAY = 86400.0


class Bar(NamedTuple):
    """Each part is a start and a length. A time that passes midnight has two."""

    waited: list[tuple[float, float]]
    worked: list[tuple[float, float]]


class Timeline(NamedTuple):
    ends: tuple[datetime, datetime] | None  # None where the axis is the time of day
    bars: dict[int, Bar]  # by run


def timeline(runs: Sequence[Run], now: datetime, zone: tzinfo) -> Timeline:
    """Over more than a day every bar would be a sliver, so then all days share one axis."""
    spans = {
        run.id: [min(each.timestamp(), now.timestamp()) for each in (due, run.started or end, end)]
        for run in runs
        for end in [run.finished or now]
        for due in [run.started or end if is_far(run.due) else run.due]
    }
    instants = [each for span in spans.values() for each in span] or [now.timestamp()]
    first, last = min(instants), max(instants)
    by_day = last - first > _DAY
    length = _DAY if by_day else 1.01 * (last - first) or 1.0

    def parts(begin: float, end: float) -> list[tuple[float, float]]:
        local = datetime.fromtimestamp(begin, zone)
        offset = local.hour * 3600 + local.minute * 60 + local.second if by_day else begin - first
        start, size = 100 * offset / length, 100 * min(1.0, max(0.0, end - begin) / length)
        over = max(0.0, start + size - 100)
        before = round(start, 2), round(size - over, 2)
        return [before, (0.0, round(over, 2))] if over > 0 else [before]

    bars = {run: Bar(parts(*span[:2]), parts(*span[1:])) for run, span in spans.items()}
    ends = datetime.fromtimestamp(first, zone), datetime.fromtimestamp(last, zone)
    return Timeline(None if by_day else ends, bars)


class Durations(NamedTuple):
    longest: float
    heights: dict[int, float]  # by run


def durations(runs: Sequence[Run], now: datetime) -> Durations:
    seconds = {run.id: seconds_taken(run.started, run.finished, now) for run in runs}
    longest = max(seconds.values(), default=0.0)
    heights = {
        run: round(max(1.5, 100 * each / (longest or 1)), 1) for run, each in seconds.items()
    }
    return Durations(longest, heights)
