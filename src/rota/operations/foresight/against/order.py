"""Finds runs that the two schedulers put in different orders.

Either Rota makes a run wait for one that the old scheduler did not wait for, or Rota starts a run
ahead of one that it has always followed, and that had only just ended.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from functools import cache

from rota.model.views import Run
from rota.operations.foresight.against.matching import New, Old
from rota.operations.foresight.against.outline import Outline
from rota.operations.foresight.against.past import OldRun
from rota.operations.foresight.against.waits import Need, Waits
from rota.timing.display import local_time

_MARGIN = 300.0  # Less than this between the two schedulers is the old one's latency.


class Order:
    def __init__(self, outline: Outline, runs: Mapping[int, Run], news: Iterable[New]) -> None:
        self._outline, self._runs = outline, runs
        self.other_turns: set[str] = set()  # jobs that get a lock sooner, once `faults` has run
        self._pairs = [(new, new.partner) for new in news if new.partner]
        self._pairs.sort(key=lambda pair: (pair[0].start, pair[0].run.id))
        self._old_of = {run.id: old for new, old in self._pairs for run in new.tries}
        self._dates: dict[str, dict[date, list[Old]]] = defaultdict(lambda: defaultdict(list))
        for new, old in self._pairs:
            self._dates[new.run.job][new.date].append(old)
        self._waits = Waits(outline, runs, self._old_of)
        self._ended = sorted(
            (_end(old.tries[0]), new.run.id)
            for new, old in self._pairs
            if len(old.tries) == 1 and self._is_alone(new)
        )
        self._released: dict[str, list[float]] = defaultdict(list)  # each lock, in the history
        for new, old in sorted(self._pairs, key=lambda pair: _end(pair[1].tries[-1])):
            for lock in self._locks(new.run):
                self._released[lock].append(_end(old.tries[-1]))
        self._always = cache(self._always_followed)

    def faults(self, zones: Mapping[str, str]) -> Iterator[tuple[New, str]]:
        for new, old in self._pairs:
            need, timezone = self._waits.of(new.run).need, zones[new.run.job]
            if need and old.start < need.met_at:
                then = _told(need.row, timezone)
                yield new, f"it waits for {need.job}, which in the history {then}"
                continue
            ahead = self._overtaken(new, old)
            # Others overtake a run that is held up, and all that waits for it. It is one fault.
            if not ahead or self._waits.of(ahead.run).is_held_up:
                continue
            if self._follows_a_release(new, old):
                self.other_turns.add(new.run.job)
                continue
            # After a longer gap, the old run was waiting for something else, such as its time.
            row = self._old_of[ahead.run.id].tries[0]
            if old.start - _end(row) <= _MARGIN:
                job, then = ahead.run.job, _told(row, timezone)
                yield new, f"nothing makes it wait for {job}, which always came first and {then}"

    def _follows_a_release(self, new: New, old: Old) -> bool:
        """Then it waited its turn, and either scheduler may give a lock to any run that waits."""
        return any(
            bisect_right(ends, old.start - _MARGIN) < bisect_left(ends, old.start + 1)
            for ends in (self._released[lock] for lock in self._locks(new.run))
        )

    def _locks(self, run: Run) -> set[str]:
        """Its own and its chains'."""
        above = self._locks(self._runs[run.parent]) if run.parent else set()
        job = self._outline.jobs.get(run.job)
        return above.union(job.locks) if job else above

    def _is_alone(self, new: New) -> bool:
        return len(self._dates[new.run.job][new.date]) == 1

    def _overtaken(self, new: New, old: Old) -> New | None:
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
        if new.start >= ends or gained <= _MARGIN or not self._sets_own_time(new, old):
            return None
        return ahead if self._always(new.run.job, ahead.run.job, ahead.date - new.date) else None

    def _sets_own_time(self, new: New, old: Old) -> bool:
        """Not if it only inherits its time, or waits for something whose time is a guess."""
        latest, run = self._waits.of(new.run).latest, new.run
        while run.parent:
            run = self._runs[run.parent]
            if chain := self._old_of.get(run.id):
                latest = max(latest, chain.start)
        return latest <= old.start - _MARGIN

    def _always_followed(self, job: str, other: str, offset: timedelta) -> bool:
        theirs = self._dates[other]
        return all(
            Need(other, theirs[day + offset][0].tries[0]).met_at <= olds[0].start
            for day, olds in self._dates[job].items()
            if day + offset in theirs
        )


def _end(row: OldRun) -> float:
    return row.end or row.start


def _told(row: OldRun, timezone: str) -> str:
    verb = "ended" if row.end else "started"
    return f"{verb} at {local_time(_end(row), timezone)} (line {row.line})"
