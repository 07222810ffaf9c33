"""Finds runs that the two schedulers put in different orders.

Either Rota makes a run wait for one that the old scheduler did not wait for, or Rota starts a run
ahead of one that it has always followed.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from rota.model.after import After
from rota.model.views import Run
from rota.operations.foresight.against.matching import New, Old
from rota.operations.foresight.against.outline import Outline
from rota.operations.foresight.against.past import OldRun
from rota.timing.display import local_time

_LAG = 2.0  # A scheduler may write down a run's end just after it has started the next.
_MARGIN = 300.0  # Less than this between the two schedulers is the old one's latency.


class _Need(NamedTuple):
    """A run of the rehearsal that another has waited for."""

    job: str
    old: Old
    status: str

    @property
    def row(self) -> OldRun:
        """The try that has met it."""
        return self.old.tries[-1 if self.status == "succeeded" else 0]

    def was_met_by(self, instant: float) -> bool:
        return instant >= max(self.row.start, (self.row.end or 0.0) - _LAG)


# Any one of these will do. None stands for a run of which the history says nothing.
_Choice = list[_Need | None]


class Order:
    def __init__(self, outline: Outline, runs: Mapping[int, Run], news: Iterable[New]) -> None:
        self._outline, self._runs = outline, runs
        self._pairs = [(new, new.partner) for new in news if new.partner]
        self._pairs.sort(key=lambda pair: (pair[0].start, pair[0].run.id))
        self._old_of = {run.id: old for new, old in self._pairs for run in new.tries}
        self._dates: dict[str, dict[date, list[Old]]] = defaultdict(lambda: defaultdict(list))
        for new, old in self._pairs:
            self._dates[new.run.job][new.date].append(old)
        self._in_chain: dict[int, list[_Choice]] = {}
        for run in runs.values():
            if run.steps and run.job in outline.jobs:
                self._read_chain(run)
        self._ended = sorted(
            (_end(old.tries[0]), new.run.id)
            for new, old in self._pairs
            if len(old.tries) == 1 and self._is_alone(new)
        )
        self._always = cache(self._always_followed)

    def faults(self, zones: Mapping[str, str]) -> Iterator[tuple[New, str]]:
        # Others overtake a run that is held up, and all that waits for it. That is the same fault.
        held_up: set[Old] = set()
        others = []
        for new, old in self._pairs:
            choices = self._needs(new.run)
            above = [need.old for choice in choices for need in choice if need]
            if need := next(filter(None, (_unmet(each, old.start) for each in choices)), None):
                then = _told(need.row, zones[new.run.job])
                yield new, f"it waits for {need.job}, which in the history {then}"
            else:
                others.append((new, old, choices))
            if need or held_up.intersection([*above, self._old_of.get(new.run.parent or 0)]):
                held_up.add(old)
        for new, old, choices in others:
            if (ahead := self._overtaken(new, old, choices)) and ahead.partner not in held_up:
                row = self._old_of[ahead.run.id].tries[0]
                job, then = ahead.run.job, _told(row, zones[new.run.job])
                yield new, f"nothing makes it wait for {job}, which always came first and {then}"

    def _needs(self, run: Run) -> list[_Choice]:
        job = self._outline.jobs[run.job]
        found = self._in_chain.get(run.id, []) + self._of_after(job.after, run.date)
        signals = [[wait.signal] for wait in job.wait_for if wait.signal]
        schedule = self._outline.schedules.get(run.schedule or "")
        if schedule and (trigger := schedule.condition):
            names = trigger.required
            vital = [each for each in sorted(names) if trigger.support(names - {each}) is None]
            signals += [[each] for each in vital] or [sorted(names)]
        return found + [[self._of_signal(name, run.date) for name in each] for each in signals]

    def _of_signal(self, name: str, day: date) -> _Need | None:
        job, colon, status = name.partition(":")
        olds = self._dates[job].get(day) if colon else None
        return _Need(job, olds[0], status) if olds else None

    def _of_after(self, entries: Sequence[After], day: date) -> list[_Choice]:
        found: list[_Choice] = []
        for entry in entries:
            if entry.any:
                ways = [self._latest(each, day) for each in entry.any]
                found.append([each for each in ways if each] or [None])
            else:
                found.append([self._latest(entry, day)])
        return found

    def _latest(self, entry: After, day: date) -> _Need | None:
        """The last to end of the runs that the entry names."""
        if entry.date:
            return None
        jobs = self._outline.meant_by(entry.job)
        if jobs == [f"{entry.top_job}/run"]:
            jobs = [entry.top_job]
        olds = ((job, self._dates[job].get(day)) for job in jobs)
        needs = [_Need(job, its[-1], entry.status) for job, its in olds if its]
        return max(needs, key=lambda need: _end(need.row), default=None)

    def _read_chain(self, chain: Run) -> None:
        spec = self._outline.jobs[chain.job]
        earlier: list[_Choice] = []
        for made in chain.steps or ():
            step = spec.steps[spec.step_numbers[made.name]]
            children = {call.name: call.run for call in made.calls if call.run}
            for name, child in children.items():
                call = step.calls[step.positions[name]] if name in step.positions else step
                needs = [[self._of_run(children.get(n), how)] for n, how in call.needs.items()]
                written = step.after if call is step else (*step.after, *call.after)
                self._in_chain.setdefault(
                    child, [*earlier, *needs, *self._of_after(written, chain.date)]
                )
            done = filter(None, (self._of_run(child, "done") for child in children.values()))
            if made.started:
                earlier = [[max(done, key=lambda need: _end(need.row), default=None)]]

    def _of_run(self, run: int | None, status: str) -> _Need | None:
        old = self._old_of.get(run or 0)
        return _Need(self._runs[run].job, old, status) if run and old else None

    def _is_alone(self, new: New) -> bool:
        return len(self._dates[new.run.job][new.date]) == 1

    def _overtaken(self, new: New, old: Old, choices: list[_Choice]) -> New | None:
        """The run that ended last before this one started, if Rota does not keep them so."""
        place = bisect_right(self._ended, (old.start, 2**63))
        before = (run for _, run in self._ended[max(0, place - 2) : place][::-1])
        other = self._old_of.get(next((each for each in before if each != new.run.id), 0))
        if not (other and other.partner and self._is_alone(new)):
            return None
        ahead, row = other.partner, other.tries[0]
        if ahead.run.job == new.run.job or row.start == old.start:
            return None
        ends = ahead.run.finished.timestamp() if row.end and ahead.run.finished else ahead.start
        gained = (old.start - _end(row)) - (new.start - ends)
        if new.start >= ends or gained <= _MARGIN or not self._sets_own_time(new, old, choices):
            return None
        return ahead if self._always(new.run.job, ahead.run.job, ahead.date - new.date) else None

    def _sets_own_time(self, new: New, old: Old, choices: list[_Choice]) -> bool:
        """Not if it only inherits its time, or waits for something whose time is a guess."""
        for need in (each for choice in choices for each in choice):
            if need is None or need.row.end is None or need.row.end > old.start - _MARGIN:
                return False
        run: Run | None = new.run
        while run:
            job, chain = self._outline.jobs.get(run.job), self._old_of.get(run.parent or 0)
            schedule = self._outline.schedules.get(run.schedule or "")
            if job is None or job.wait_for or (schedule and schedule.each_file):
                return False
            if chain and chain.start > old.start - _MARGIN:
                return False
            run = self._runs.get(run.parent or 0)
            if run and not self._old_of.get(run.id) and self._needs(run):
                return False
        return True

    def _always_followed(self, job: str, other: str, offset: timedelta) -> bool:
        theirs = self._dates[other]
        return all(
            _Need(other, theirs[day + offset][0], "done").was_met_by(olds[0].start)
            for day, olds in self._dates[job].items()
            if day + offset in theirs
        )


def _unmet(choice: _Choice, instant: float) -> _Need | None:
    is_met = any(need is None or need.was_met_by(instant) for need in choice)
    return None if is_met or not choice else choice[0]


def _end(row: OldRun) -> float:
    return row.end or row.start


def _told(row: OldRun, timezone: str) -> str:
    verb = "ended" if row.end else "started"
    return f"{verb} at {local_time(_end(row), timezone)} (line {row.line})"
