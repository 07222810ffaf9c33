"""What the design says of a job date: whether it is due, its result, and whether it may start.

The model uses none of Rota. It is told the definitions, the orders, the time and which runs exist,
and works out the rest afresh each time that it is asked.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from support.date_rules import DAY, Timetable, days, monday_of

ENDED = ("succeeded", "failed", "skipped")
MEETS = {"succeeded": {"succeeded"}, "failed": {"failed"}, "done": {"succeeded", "failed"}}


class Unsure(Exception):
    """The design allows more than one answer, so the product is held to none of them."""


@dataclass
class Orders:
    skip: bool = False
    bypass: bool = False
    hold: bool = False
    until: float = 0
    waived: set = field(default_factory=set)


class Model:
    def __init__(self, estate, now, dates):
        self.history, self.dates, self.stored = [estate], dates, now
        self.timetable = Timetable(estate, now, dates)
        self.orders = defaultdict(Orders)
        self.runs = defaultdict(dict)  # of each job date, by id
        self.status = {}
        self.started_by_hand = set()
        # The design does not say whether a date stays due when it has been acted on, or its time
        # has passed, and the rules then change. Nothing that hangs on such a date is judged.
        self.unclear = set()

    @property
    def estate(self):
        return self.history[-1]

    def job_dates(self):
        return [(job, day) for day in self.dates for job in self.estate.jobs]

    def see(self, run):
        known = self.runs[run.job, run.date]
        is_news = run.id not in known or known[run.id].status != run.status
        if is_news and run.status in MEETS["done"]:
            self.status[run.job, run.date] = run.status
        known[run.id] = run
        if is_news and run.reason == "unmet" and self._is_out_anyway(run.job, run.date):
            self.timetable.give_back(run.job, run.date)

    def _is_out_anyway(self, job, day):
        """Whether it would not be due even if nobody had skipped anything."""
        return not self.is_on_rule(job, day) or any(
            all(self._is_out_anyway(each, day) for each in need.jobs)
            for need in self.needs(job, day)
            if need.kind in ("same", "any")
        )

    def real_runs(self, job, day):
        return [run for run in self.runs[job, day].values() if run.status != "skipped"]

    def unfinished(self, job, day):
        return [run for run in self.runs[job, day].values() if run.status not in ENDED]

    def result(self, job, day):
        if self.unfinished(job, day) or self.timetable.owed(job, day):
            return None
        return self.status.get((job, day))

    def edit(self, estate, now):
        before, old = self.due_dates(), self.estate
        self.history.append(estate)
        for job, day, new_day in self.timetable.edit(estate, now):
            self.orders[job, new_day] = self.orders.pop((job, day), Orders())
        after = self.due_dates()
        for key in self.job_dates():
            instants = [*old.firings_above(*key), *estate.firings_above(*key)]
            has_passed = any(at is not None and at <= now for at in instants)
            is_touched = self.runs[key] or self.orders[key] != Orders()
            if before.get(key) != after.get(key) and (has_passed or is_touched):
                self.unclear.add(key)
            # It is due by today's rules, as a backfill takes it, but was not when its time came.
            at = estate.firing(*key)
            if at is not None and at <= now and not self.is_on_rule(*key):
                self.unclear.add(key)

    def due_dates(self):
        """Whether each job date is due. Those that are unclear are left out."""
        found = {}
        for key in self.job_dates():
            with suppress(Unsure):
                found[key] = self.is_due(*key)
        return found

    def is_on_rule(self, job, day):
        if self.estate.jobs[job].rule is None:
            return True
        used_by = self.timetable.used.get(self.timetable.key(job, day), day)
        return self.estate.firing(job, day) is not None and used_by == day

    def is_due(self, job, day):
        if (job, day) in self.unclear:
            raise Unsure
        is_due = self.is_on_rule(job, day) and not self.orders[job, day].skip
        if is_due and self.lacks(job, day):
            if self.real_runs(job, day):
                raise Unsure
            return False
        return is_due

    def needs(self, job, day):
        waived = self.orders[job, day].waived
        return [need for need in self.estate.jobs[job].needs if not waived & set(need.jobs)]

    def lacks(self, job, day):
        """Whether something that it must have on this date is never going to come."""
        is_follower = self.estate.jobs[job].rule is None
        for need in self.estate.jobs[job].needs:
            if need.kind not in ("same", "any"):
                continue
            is_lost = not any(self.is_due(each, day) for each in need.jobs)
            if is_follower and need.status == "failed":
                is_lost = is_lost or self.result(need.jobs[0], day) == "succeeded"
            if is_lost and need in self.needs(job, day):
                return True
            if is_lost and is_follower:
                raise Unsure  # A waiver may or may not keep a follower due.
        return False

    def dates_needed(self, need, job, day):
        match need.kind:
            case "previous":
                earlier = (day - DAY * n for n in range(1, 70))
                return [next(each for each in earlier if self.is_due(job, each))]
            case "week":
                return [each for each in days(monday_of(day), day) if self.is_due(job, each)]
            case "if_due":
                return [day] if self.is_due(job, day) else []
        if not self.is_due(job, day) and self.real_runs(job, day):
            raise Unsure
        return [day]

    def is_met(self, need, day):
        return any(
            all(
                self.result(job, each) in MEETS[need.status]
                or (each < day and self._is_before_history(job, each))
                for each in self.dates_needed(need, job, day)
            )
            for job in need.jobs
        )

    def _is_before_history(self, job, day):
        if self.real_runs(job, day) or self.timetable.owed(job, day):
            return False
        if any(f.job == job and f.date == day for f in self.timetable.missed):
            return False
        instants = [at for each in self.history for at in each.firings_above(job, day) if at]
        answers = {at <= self.stored for at in instants}
        if len(answers) != 1:
            raise Unsure
        return answers.pop()

    def unmet(self, job, day):
        return [need for need in self.needs(job, day) if not self.is_met(need, day)]

    def opening(self, job, day):
        """The soonest and the latest instant from which the design lets it start."""
        times = [0]
        if self.estate.jobs[job].not_before and "not_before" not in self.orders[job, day].waived:
            kept = [each.at for each in self.timetable.kept if each.date == day]
            times = [at for estate in self.history for at in estate.openings(job, day, kept)]
        until = self.orders[job, day].until
        return max(min(times), until), max(*times, until)
