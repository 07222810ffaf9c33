"""Pairs one job's old runs with the rehearsal's. A failure and its further tries count as one."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from statistics import median

from rota.model.planning import FARTHEST_MOVE
from rota.model.views import Run
from rota.operations.foresight.against.past import OldRun

_SAME_TIME = 3600.0


@dataclass(slots=True, eq=False)
class Old:
    tries: list[OldRun]
    date: date
    partner: "New | None" = None

    @property
    def start(self) -> float:
        return self.tries[0].start


@dataclass(slots=True, eq=False)
class New:
    tries: list[Run]
    start: float
    partner: Old | None = field(default=None, repr=False)

    @property
    def run(self) -> Run:
        return self.tries[0]

    @property
    def date(self) -> date:
        return self.tries[0].date


def match(
    rows: Iterable[tuple[OldRun, date]], news: list[New], first: date, last: date
) -> list[Old]:
    """Gives each its partner, and returns the old runs that are of the period or have one."""
    new_of: dict[date, list[New]] = defaultdict(list)
    for new in sorted(news, key=_start):
        new_of[new.date].append(new)
    old_of: dict[date, list[Old]] = defaultdict(list)
    for row, day in rows:
        old_of[day].append(Old([row], day))
    # Of a job that runs many times a date, a row may be no further off than its next run.
    reach = {day: _spacing(its) for day, its in new_of.items()}
    for day, its in old_of.items():
        if len(new_of[day]) <= 1:
            its[:] = _with_tries(its)
        _pair(its, new_of[day], min(_SAME_TIME, reach.get(day, 0.0)))
    # A run at the same time for another date says more than one for the same date a day away.
    dated = [old for its in old_of.values() for old in its if old.tries[0].date]
    _pair(dated, news, min([_SAME_TIME, *reach.values()]))
    olds = []
    for day, its in old_of.items():
        _pair(its, new_of[day], reach.get(day, 0.0))
        olds += [old for old in _with_tries(its) if old.partner or first <= day <= last]
    # What is left has moved only if its whole date has.
    _pair(
        [old for old in olds if not new_of[old.date]],
        [new for new in news if not old_of.get(new.date)],
        FARTHEST_MOVE,
    )
    return olds


def _start(run: Old | New) -> float:
    return run.start


def _spacing(news: Sequence[New]) -> float:
    gaps = [later.start - earlier.start for earlier, later in pairwise(news)]
    # Runs that start together are a loop's, or those of several chains.
    return (median(gaps) if gaps else 0.0) * 0.9 or math.inf


def _with_tries(olds: list[Old]) -> list[Old]:
    found: list[Old] = []
    for old in olds:
        if found and found[-1].tries[-1].state == "failed" and not old.partner:
            found[-1].tries += old.tries
        else:
            found.append(old)
    return found


def _pair(olds: Iterable[Old], news: Iterable[New], reach: float) -> None:
    """Those that have no partner yet, and start within `reach` of each other."""
    free_olds = sorted((each for each in olds if not each.partner), key=_start)
    free_news = sorted((each for each in news if not each.partner), key=_start)
    if not free_olds or not free_news:
        return
    pairs = list(zip(free_olds, free_news, strict=False))
    if len(free_olds) != len(free_news) or any(abs(a.start - b.start) > reach for a, b in pairs):
        pairs = _nearest_first(sorted([*free_olds, *free_news], key=_start), reach)
    for old, new in pairs:
        old.partner, new.partner = new, old


def _nearest_first(line: list[Old | New], reach: float) -> list[tuple[Old, New]]:
    """Once a pair has left the line, those on either side of it are neighbours."""
    before, after = list(range(-1, len(line) - 1)), list(range(1, len(line) + 1))
    gaps = [(b.start - a.start, n, n + 1) for n, (a, b) in enumerate(pairwise(line))]
    heapq.heapify(gaps)
    pairs: list[tuple[Old, New]] = []
    gone: set[int] = set()
    while gaps and gaps[0][0] <= reach:
        _, left, right = heapq.heappop(gaps)
        old, new = sorted((line[left], line[right]), key=lambda each: isinstance(each, New))
        if left in gone or right in gone or not (isinstance(old, Old) and isinstance(new, New)):
            continue
        pairs.append((old, new))
        gone |= {left, right}
        left, right = before[left], after[right]
        if left >= 0:
            after[left] = right
        if right < len(line):
            before[right] = left
        if left >= 0 and right < len(line):
            heapq.heappush(gaps, (line[right].start - line[left].start, left, right))
    return pairs
