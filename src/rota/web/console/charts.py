"""Where the bars of a timeline and of a chart of durations go, as percentages."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rota.model.views import Run
from rota.web.console.wording import seconds_taken


class Bar(NamedTuple):
    due: float
    started: float
    ended: float


class Timeline(NamedTuple):
    first: datetime
    last: datetime
    bars: dict[int, Bar]  # by run


def timeline(runs: Sequence[Run], now: datetime) -> Timeline:
    """A run that is due later stands at the present."""
    spans = {
        run.id: [min(each, now) for each in (run.due, run.started or end, end)]
        for run in runs
        for end in [run.finished or now]
    }
    moments = [each for span in spans.values() for each in span] or [now]
    first, last = min(moments), max(moments)
    length = (last.timestamp() - first.timestamp()) or 1.0
    bars = {
        run: Bar(*(round((each.timestamp() - first.timestamp()) / length * 99, 2) for each in span))
        for run, span in spans.items()
    }
    return Timeline(first, last, bars)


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
