"""The model's definitions, and when they fire. Written from the design, it uses none of Rota."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)


def days(first, last):
    return [first + DAY * n for n in range((last - first).days + 1)]


def monday_of(day):
    return day - DAY * day.weekday()


@dataclass(frozen=True)
class Rule:
    kind: str  # daily, weekdays, business, weekly or monthly
    hour: int
    weekday: int = 0  # of a weekly rule, from Monday
    from_end: int = 1  # of a monthly rule, where 1 is the last business day
    offset: int = 0
    has_calendar: bool = False
    missed: str = "all"
    overlap: str = "queue"

    def period(self, day):
        """The first date of the stretch in which this rule may fire only once."""
        return {"weekly": monday_of(day), "monthly": day.replace(day=1)}.get(self.kind, day)


@dataclass(frozen=True)
class Need:
    kind: str  # same, if_due, any, previous or week
    jobs: tuple
    status: str = "succeeded"


@dataclass(frozen=True)
class Job:
    zone: str
    rule: Rule | None  # None for a follower
    needs: tuple = ()
    not_before: time | None = None


@dataclass(frozen=True)
class Estate:
    jobs: dict
    closed: frozenset

    def is_open(self, day):
        return day.weekday() < 5 and day not in self.closed

    def firing(self, name, day):
        """The instant at which the job's rule fires for this business date, or None."""
        job = self.jobs[name]
        if job.rule is None or not self._gives(job.rule, day):
            return None
        on_the_wall = day - DAY * job.rule.offset
        return datetime.combine(on_the_wall, time(job.rule.hour), ZoneInfo(job.zone)).timestamp()

    def _gives(self, rule, day):
        if rule.has_calendar and not self.is_open(day):
            return False
        weekday = (day - DAY * rule.offset).weekday()
        match rule.kind:
            case "weekdays":
                return weekday < 5
            case "weekly":
                return weekday == rule.weekday
            case "monthly":
                rest = [each for each in days(day, day + DAY * 30) if each.month == day.month]
                return sum(map(self.is_open, rest)) == rule.from_end
        return True

    def firings_above(self, name, day):
        """The job's own firing or, for a follower, those of the same date that lead to it."""
        job = self.jobs[name]
        if job.rule is not None:
            return [self.firing(name, day)]
        above = [each for need in job.needs if need.kind != "previous" for each in need.jobs]
        return [at for each in above for at in self.firings_above(each, day)]

    def openings(self, name, day, kept):
        """Each instant that `not_before` can mean: one for each firing above the job, or kept."""
        job = self.jobs[name]
        zone = ZoneInfo(job.zone)
        for fired in [*self.firings_above(name, day), *kept]:
            first = day if fired is None else datetime.fromtimestamp(fired, zone).date()
            times = (datetime.combine(each, job.not_before, zone) for each in (first, first + DAY))
            yield next(at.timestamp() for at in times if at.timestamp() >= (fired or 0))


@dataclass(frozen=True)
class Firing:
    job: str
    date: date
    at: float


class Timetable:
    """Which firings are still to come and which have passed, whatever is edited meanwhile."""

    def __init__(self, estate, now, dates):
        self.estate, self.dates = estate, dates
        self.to_come = self._later_than(now)
        self.used = {}  # the date that has used up each period of each job
        self.made, self.missed, self.repeats = [], [], []
        self.kept = set()  # the firings that an edit has left at their old instant

    def _all(self):
        found = [
            Firing(job, day, self.estate.firing(job, day))
            for job in self.estate.jobs
            for day in self.dates
        ]
        return [each for each in found if each.at is not None]

    def _later_than(self, now):
        return {self.key(each.job, each.date): each for each in self._all() if each.at > now}

    def key(self, job, day):
        return job, self.estate.jobs[job].rule.period(day)

    def owed(self, job, day):
        """The firing that is still to make this date's run, or None."""
        if self.estate.jobs[job].rule is None or self.key(job, day) in self.used:
            return None
        firing = self.to_come.get(self.key(job, day))
        return firing if firing and firing.date == day else None

    def next_instant(self):
        return min(each.at for each in self.to_come.values())

    def start(self, job, day):
        if self.estate.jobs[job].rule is not None:
            self.used[self.key(job, day)] = day

    def give_back(self, job, day):
        """A firing that found its date not due by the rules does not use up its period."""
        for firing in [each for each in self.made if (each.job, each.date) == (job, day)]:
            self.made.remove(firing)
            del self.used[self.key(job, day)]

    def edit(self, estate, now):
        """Gives the owed firings that have changed their date, as (job, old date, new date)."""
        owed = {key: each for key, each in self.to_come.items() if key not in self.used}
        self.estate = estate
        self.to_come = self._later_than(now)
        for new in self._all():
            key = self.key(new.job, new.date)
            if new.at <= now and key in owed:
                self.to_come[key] = Firing(new.job, new.date, owed[key].at)
                self.kept.add(self.to_come[key])
        pairs = [(old, self.to_come[key]) for key, old in owed.items() if key in self.to_come]
        return [(old.job, old.date, new.date) for old, new in pairs if old.date != new.date]

    def reach(self, now):
        """A node looks at the clock, perhaps for the first time in days."""
        passed = {key: each for key, each in self.to_come.items() if each.at <= now}
        fresh = [each for key, each in passed.items() if key not in self.used]
        for key, firing in passed.items():
            del self.to_come[key]
            if key in self.used:
                self.repeats.append(firing)
            elif self._is_missed(firing, fresh, now):
                self.missed.append(firing)
            else:
                self.made.append(firing)
                self.used[key] = firing.date

    def _is_missed(self, firing, fresh, now):
        policy = self.estate.jobs[firing.job].rule.missed
        if policy == "all" or now - firing.at <= 60:
            return False
        return policy == "skip" or any(f.job == firing.job and f.date > firing.date for f in fresh)
