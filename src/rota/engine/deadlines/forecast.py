"""When work will end. Signals, files and people's answers are taken to come at once."""

import math
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from rota.engine.deadlines.estimates import Estimates, longest_path
from rota.engine.gates.gate import NEVER
from rota.engine.gates.order import gates_for
from rota.engine.site_view import SiteView
from rota.errors import UnreadableError
from rota.model import planning
from rota.model.blackouts import InForce, covering
from rota.model.chain_state import AwaitCalls, ChainState, Delay, StartStep
from rota.model.runs import RunRow
from rota.model.schedules import Schedule
from rota.model.timetable import judge
from rota.model.triggers import SENT, TIME, Condition
from rota.store import chains, history, runs, schedules, signals
from rota.store.definitions import LIVE
from rota.store.schedules import ScheduleRow

_MAX_LOOKED_AT = 200  # of a step's running calls, and of a schedule's unfinished runs
_MAX_DEPTH = 50  # of runs and firings that wait for each other; the rest are taken to end now
_MAX_BLACKOUTS = 10  # that follow each other without a gap
_HORIZON = 100 * 366 * 86400.0


class Forecast:
    def __init__(self, site: SiteView) -> None:
        self.site, self._tx, self._catalog, self._now = site, site.tx, site.catalog, site.now
        self._by_scope: dict[int, Estimates] = {}
        self._ends: dict[object, float | None] = {}
        self._turns: dict[str, list[RunRow]] = {}  # each schedule's unfinished runs
        self._depth = 0

    def of_run(self, run: RunRow) -> float:
        if run.ended:
            return (run.finished or 0.0) if run.status == "succeeded" else NEVER
        if run.id not in self._ends and self._depth < _MAX_DEPTH:
            self._ends[run.id] = self._now  # in a circle of waits, it is met again
            self._ends[run.id] = self._below(lambda: self._end(run))
        return self._ends.get(run.id) or self._now

    def of_firing(self, schedule: str, day: str) -> float | None:
        """For a run that is not made yet. None if there is to be none."""
        if (schedule, day) not in self._ends and self._depth < _MAX_DEPTH:
            self._ends[schedule, day] = None
            self._ends[schedule, day] = self._below(lambda: self._end_of_firing(schedule, day))
        return self._ends.get((schedule, day), self._now)

    def _below(self, end_of: Callable[[], float | None]) -> float | None:
        """Work whose definition cannot be read will not end unless a person acts."""
        self._depth += 1
        try:
            end = end_of()
        except UnreadableError:
            return NEVER
        finally:
            self._depth -= 1
        return None if end is None else self._bounded(end)

    def _end_of_firing(self, schedule: str, day: str) -> float | None:
        for row in schedules.named(self._tx, [schedule]):
            if row.state == "active" and (start := self._firing(row, day)) is not None:
                job = self._catalog.job(row.job)
                waits = (
                    self.of_signal(each.signal, day) for each in job.spec.wait_for if each.signal
                )
                start = max([start, *filter(None, waits)])
                start = self.past_blackouts(self._catalog.blackouts(), job.name, start)
                return start + self._estimates().of_job(job.name, job.spec)
        return None

    def _estimates(self, run: RunRow | None = None) -> Estimates:
        """A run of `rota run` calls jobs of its own private definitions."""
        scope = self.site.scope_of(run) if run else LIVE
        if scope not in self._by_scope:
            find = self._catalog.called_job
            self._by_scope[scope] = Estimates(self._tx, lambda name: find(name, scope).spec)
        return self._by_scope[scope]

    def _bounded(self, end: float) -> float:
        return max(self._now, end) if end < self._now + _HORIZON else NEVER

    def duration_of(self, run: RunRow) -> float:
        return self._estimates(run).of_job(run.job, self._catalog.job_of(run).spec)

    def unfinished_runs_of(self, schedule: str) -> list[RunRow]:
        if schedule not in self._turns:
            self._turns[schedule] = runs.of_schedule(self._tx, schedule)[:_MAX_LOOKED_AT]
        return self._turns[schedule]

    def _end(self, run: RunRow) -> float:
        if run.chain is not None and (run.under_way or run.chain.resumes_at):
            return self._end_of_chain(run, run.chain)
        if run.under_way:
            return (run.this_attempt.due or run.started or self._now) + self.duration_of(run)
        return self._start(run) + self.duration_of(run)

    def _start(self, run: RunRow) -> float:
        instant = self._now
        # A wait at a later gate can carry it into a blackout, so it may need a second round.
        for _ in range(2):
            before = instant
            for gate in gates_for(run):
                instant = gate.opens_at(self, run, instant)
            if instant == before:
                break
        return instant

    def past_blackouts(self, blackouts: Sequence[InForce], job: str, instant: float) -> float:
        if self._bounded(instant) == NEVER:
            return instant
        for _ in range(_MAX_BLACKOUTS):
            if not (found := covering(blackouts, job, instant)):
                break
            instant = found.windows.end_of(instant) or instant
        return instant

    def _end_of_chain(self, run: RunRow, state: ChainState) -> float:
        chain = self._catalog.job_of(run).spec
        instant = self._now if run.under_way else self._start(run)
        following = 0 if state.step is None else state.step + 1
        for task in [state.resumes_at] if state.todo is None else state.todo:
            match task:
                case AwaitCalls(undo=False):
                    instant = self._end_of_calls(run, state)
                case Delay(seconds, until):
                    instant = instant + seconds if until is None else max(instant, until)
                case StartStep(index):
                    following = index
        rest = chain.steps[following:]
        return instant + sum(self._estimates(run).of_step(run.job, chain, step) for step in rest)

    def _end_of_calls(self, run: RunRow, state: ChainState) -> float:
        chain = self._catalog.job_of(run).spec
        step = chain.steps[state.step or 0]
        rows = chains.calls_of(self._tx, run.id, state.pass_number)
        opened = [row for row in rows if row.status == "open"]
        found = runs.by_id(self._tx, [0, *(row.child or 0 for row in opened[:_MAX_LOOKED_AT])])
        left = {child.id: self.of_run(child) - self._now for child in found}
        unstarted = [row for row in rows if row.status in ("pending", "ready")]
        if len(step.all_calls) > 1:
            seconds = {row.name: left.get(row.child or 0, 0.0) for row in opened}
            for row in unstarted:
                call = step.calls[row.position]
                seconds[row.name] = self._estimates(run).of_call(run.job, chain, step, call)
            return self._now + longest_path(step, seconds)
        # Rows go as many at a time as are going now.
        going = [left[child.id] for child in found if child.started] or [0.0]
        waves = math.ceil((len(unstarted) + len(opened) - len(going)) / len(going))
        each = self._estimates(run).of_call(run.job, chain, step, step.all_calls[0])
        return self._now + max(max(going) + max(0, waves) * each, *left.values(), 0.0)

    def _firing(self, row: ScheduleRow, day: str) -> float | None:
        schedule = self._catalog.version(Schedule, row.definition)
        timetable = self._catalog.timetable(row.definition, row.anchor)
        local = date.fromisoformat(day) - timedelta(schedule.date_offset)
        after, until = planning.period(timetable, local, local)
        coming = next(timetable.between(max(after, row.fired_until), until), None)
        judged = coming and judge(coming, row.job, False, self._catalog.blackouts())
        tick = judged.time if judged and not judged.skip else None
        if schedule.condition is None:
            return tick
        heard = {name for _, name, _ in signals.heard(self._tx, row.name, ["", day])}
        instant = self._true_at(schedule.condition, heard, tick, day)
        if instant is None or TIME in schedule.condition.names:
            return instant
        when = self._now if instant == NEVER else instant
        is_open = timetable.first <= when <= timetable.last
        skipped = timetable.firing(when, date.fromisoformat(day)).skip
        return instant if is_open and not skipped else None

    def _true_at(
        self, condition: Condition, heard: set[str], tick: float | None, day: str
    ) -> float | None:
        if condition.kind == "lacks":
            return None if condition.name in heard else self._now
        if condition.kind == "has":
            name = condition.name
            return (
                self._now if name in heard else tick if name == TIME else self.of_signal(name, day)
            )
        parts = [self._true_at(part, heard, tick, day) for part in condition.parts]
        known = [each for each in parts if each is not None]
        if condition.kind == "or":
            return min(known, default=None)
        return max(known) if len(known) == len(parts) else None

    def of_signal(self, signal: str, day: str) -> float | None:
        """When it should be sent. None if it is not to be."""
        job, colon, ending = signal.partition(":")
        if not colon:
            return self._now
        latest = history.page(self._tx, history.Filter(job=job, date=day, top=True), None, 1)
        if latest and latest[0].ended and ending in SENT[latest[0].status]:
            return self._now
        if ending not in SENT["succeeded"]:
            return None  # nobody plans to fail
        if latest and latest[0].status != "skipped":
            return self.of_run(latest[0])
        ends = (self.of_firing(row.name, day) for row in schedules.of_job(self._tx, job))
        otherwise = NEVER if latest and latest[0].lapsed else None
        return min((each for each in ends if each is not None), default=otherwise)
