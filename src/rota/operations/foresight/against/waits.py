"""What Rota makes each rehearsed run wait for, and when that had happened in the history.

The start and the end of each run are points in a graph. A run that has no row is seen through: a
job that waits for a folder's start waits for what that waits for, and one that waits for a chain
waits for what the chain calls.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

from rota.model.after import After
from rota.model.triggers import SENT
from rota.model.views import Run
from rota.operations.foresight.against.matching import Old
from rota.operations.foresight.against.outline import Outline
from rota.operations.foresight.against.past import OldRun

_LAG = 2.0  # A scheduler may write down a run's end just after it has started the next.


class Need(NamedTuple):
    """An old run that has to have ended."""

    job: str
    row: OldRun

    @property
    def met_at(self) -> float:
        return max(self.row.start, (self.row.end or 0.0) - _LAG)


class Wait(NamedTuple):
    need: Need | None = None  # the last to be met, of those that the history tells of
    latest: float = math.inf  # when the last thing with a say in it ended, if all are known
    is_held_up: bool = False  # by a run at or before this point that the history has out of order


@dataclass(slots=True, eq=False)
class _Point:
    """It is reached once all of its parts are, or any one of them."""

    parts: list["_Point"] = field(default_factory=list)
    is_any: bool = False
    is_guess: bool = False  # It also waits for something whose time the history lacks.
    old_start: float | None = None  # of a start that the history has
    need: Need | None = None  # of an end that the history has
    wait: Wait | None = None


class Waits:
    def __init__(
        self, outline: Outline, runs: Mapping[int, Run], old_of: Mapping[int, Old]
    ) -> None:
        self._outline, self._old_of = outline, old_of
        started = [
            run
            for run in runs.values()
            if run.started and run.job in outline.jobs and run.cause != "manual"
        ]
        self._starts = {run.id: _Point() for run in started}
        self._ends = {(run.id, is_ok): _Point() for run in started for is_ok in (True, False)}
        self._dates: dict[tuple[str, date], list[Run]] = defaultdict(list)
        self._children: dict[int | None, list[Run]] = defaultdict(list)
        for run in sorted(started, key=lambda run: _instant(run.finished)):
            self._dates[run.job, run.date].append(run)
            self._children[run.parent].append(run)
        self._fired_before = dict(_earlier_firings(runs.values()))
        for run in started:
            self._read_start(run)
            self._read_end(run, True)
            self._read_end(run, False)
            if run.steps:
                self._read_chain(run)

    def of(self, run: Run) -> Wait:
        """A loop, since the runs that are seen through may be thousands deep."""
        start = self._starts[run.id]
        todo = [(start, False)]
        while todo:
            point, has_parts = todo.pop()
            if has_parts:
                point.wait = _wait_at(point)
            elif point.wait is None:
                point.wait = Wait()  # An `any` can lead back here, and then finds it unknown.
                todo += [(point, True), *((each, False) for each in point.parts)]
        return start.wait or Wait()

    def _read_start(self, run: Run) -> None:
        start, job = self._starts[run.id], self._outline.jobs[run.job]
        schedule = self._outline.schedules.get(run.schedule or "")
        if (old := self._old_of.get(run.id)) and old.partner and old.partner.run is run:
            start.old_start = old.start
        start.is_guess = bool(job.wait_for or (schedule and schedule.each_file))
        if above := self._starts.get(run.parent or run.rerun_of or 0):
            start.parts.append(above)
        start.parts += self._of_after(job.after, run.date)
        for signal in filter(None, (wait.signal for wait in job.wait_for)):
            start.parts.append(_any_of(self._of_signals([signal], run.date, -math.inf)))
        if schedule and (trigger := schedule.condition) and not run.rerun_of:
            names, since = trigger.required, self._fired_before.get(run.id, -math.inf)
            vital = [[each] for each in sorted(names) if trigger.support(names - {each}) is None]
            for choice in vital or [sorted(names)]:
                start.parts.append(_any_of(self._of_signals(choice, run.date, since)))

    def _read_end(self, run: Run, has_succeeded: bool) -> None:
        """A success is the last try's. A failure, or any end, is the first's."""
        end, job = self._ends[run.id, has_succeeded], self._outline.jobs[run.job]
        end.parts.append(self._starts[run.id])
        if old := self._old_of.get(run.id):
            end.need = Need(run.job, old.tries[-1 if has_succeeded else 0])
            return
        for child in self._children[run.id]:
            end.parts.append(self._ends[child.id, has_succeeded and child.status == "succeeded"])
        if job.steps:
            end.is_guess = any(step.ask is not None for step in job.steps)
        else:
            end.is_guess = not self._outline.is_marker(run.job)

    def _read_chain(self, chain: Run) -> None:
        spec = self._outline.jobs[chain.job]
        earlier: list[_Point] = []
        seen: set[int] = set()
        for made in chain.steps or ():
            step = spec.steps[spec.step_numbers[made.name]]
            children = {call.name: call.run for call in made.calls if call.run}
            for name, child in children.items():
                if child in seen or child not in self._starts:
                    continue
                seen.add(child)
                call = step.calls[step.positions[name]] if name in step.positions else step
                needs = [self._end(children.get(n), how) for n, how in call.needs.items()]
                written = step.after if call is step else (*step.after, *call.after)
                self._starts[child].parts += [*earlier, *needs]
                self._starts[child].parts += self._of_after(written, chain.date)
            if made.started:
                done = [self._end(child, "done") for child in children.values()]
                earlier = [_Point(done, is_guess=not done)]

    def _end(self, run: int | None, status: str) -> _Point:
        return self._ends.get((run or 0, status == "succeeded")) or _Point(is_guess=True)

    def _of_signals(self, names: Iterable[str], day: date, since: float) -> Iterator[_Point]:
        """For each, the first run to send it after `since`. A firing uses up its signals."""
        for name in names:
            job, colon, status = name.partition(":")
            if not colon or job not in self._outline.jobs:
                yield _Point(is_guess=True)
                continue
            runs = self._dates[job, day]
            place = bisect_right(runs, since, key=lambda run: _instant(run.finished))
            for run in (runs[n] for n in range(place, len(runs))):
                if status in SENT.get(run.status, ()):
                    yield self._end(run.id, "succeeded" if run.rerun_of else status)
                    break

    def _of_after(self, entries: Sequence[After], day: date) -> Iterator[_Point]:
        for entry in entries:
            yield _any_of(filter(None, (self._of_entry(e, day) for e in entry.any or (entry,))))

    def _of_entry(self, entry: After, day: date) -> _Point | None:
        """The end of the date's last run of each job that it names, unless there is none."""
        if entry.date:
            return _Point(is_guess=True)
        jobs = self._outline.meant_by(entry.job)
        if jobs == [f"{entry.top_job}/run"]:
            jobs = [entry.top_job]
        ends = []
        for job in jobs:
            if run := self._last_run(job, day, entry.status):
                ends.append(self._end(run.id, entry.status))
        return _Point(ends) if ends else None

    def _last_run(self, job: str, day: date, status: str) -> Run | None:
        runs = self._dates[job, day]
        matched = (run for run in reversed(runs) if run.id in self._old_of)
        others = (run for run in reversed(runs) if status == "succeeded" or not run.rerun_of)
        return next(matched, None) or next(others, None)


def _any_of(points: Iterable[_Point]) -> _Point:
    parts = list(points)
    return _Point(parts, is_any=True, is_guess=not parts)


def _earlier_firings(runs: Iterable[Run]) -> Iterator[tuple[int, float]]:
    """For each run of a schedule but the first of its date, when the one before it was due."""
    firings: dict[tuple[str, date], list[Run]] = defaultdict(list)
    for run in runs:
        if run.schedule and not run.parent and not run.rerun_of:
            firings[run.schedule, run.date].append(run)
    for its in firings.values():
        yield from ((later.id, earlier.due.timestamp()) for earlier, later in pairwise(its))


def _wait_at(point: _Point) -> Wait:
    waits = [each.wait or Wait() for each in point.parts]
    is_held_up = any(each.is_held_up for each in waits)
    if point.need:
        return Wait(point.need, point.need.row.end or math.inf, is_held_up)
    pick = min if point.is_any else max
    need = pick((each.need for each in waits), key=_met_at, default=None)
    latest = math.inf if point.is_guess else max((e.latest for e in waits), default=-math.inf)
    is_early = point.old_start is not None and point.old_start < _met_at(need)
    return Wait(need, latest, is_held_up or is_early)


def _met_at(need: Need | None) -> float:
    return need.met_at if need else -math.inf


def _instant(moment: datetime | None) -> float:
    return moment.timestamp() if moment else math.inf
