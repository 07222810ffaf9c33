"""A seeded operator who does the same things to a site and to the model of job dates."""

import random
from contextlib import suppress
from datetime import UTC, datetime

from support.date_checks import Referee, require
from support.date_model import Model, Orders, Unsure
from support.date_rules import DAY, days
from support.random_estate import random_edit, random_estate, text_of
from support.virtual import instant

HOUR = 3600
# The days that follow these hold clock changes and the ends of months. No rule fires at ten past.
BEGINNINGS = ("2027-03-10 08:10", "2027-03-24 15:10", "2027-03-29 02:10", "2027-10-27 20:10")
MOVES = {
    "wait": 10,
    "downtime": 2,
    "edit": 5,
    "order": 7,
    "release": 3,
    "repair": 3,
    "cascade": 1,
    "backfill": 1,
}


class Operator:
    def __init__(self, site, seed):
        self.site, self.client, self.rng = site, site.client, random.Random(seed)
        site.now = instant(self.rng.choice(BEGINNINGS))
        self.first = self.today
        estate = random_estate(self.rng, self.today)
        self.model = Model(estate, site.now, days(self.today - DAY * 10, self.today + DAY * 45))
        self.referee = Referee(site, self.model)
        self.seen, self.story = self.referee.seen, [f"seed {seed}", text_of(estate)]
        site.define(text_of(estate))
        site.add_node(100)
        self._settle()

    @property
    def today(self):
        return datetime.fromtimestamp(self.site.now, UTC).date()

    def play(self, moves):
        try:
            for move in self.rng.choices(list(MOVES), list(MOVES.values()), k=moves):
                getattr(self, f"_{move}")()
                self.referee.check_day(self.today + DAY * self.rng.randint(-2, 2))
            self._pass(24 * HOUR, is_calm=True)
            for day in days(self.first, self.today):
                self.referee.check_day(day)
        except Exception as error:
            error.add_note("\n".join(self.story))
            raise
        return self.seen

    def _tell(self, what, detail=""):
        self.seen[what] += 1
        now = datetime.fromtimestamp(self.site.now, UTC)
        self.story.append(f"{now:%a %m-%d %H:%M} {what} {detail}")

    def _settle(self, seconds=0):
        self.site.jump(seconds)
        self.model.timetable.reach(self.site.now)
        self.referee.look()

    def _end_runs(self, is_calm):
        while attempts := self.site.runner.attempts:
            if not is_calm and self.rng.random() < 0.15:
                return
            run = self.referee.runs[self.rng.choice(attempts).run]
            fails = not is_calm and self.rng.random() < 0.15
            self._tell("failure" if fails else "success", f"{run.job}@{run.date}")
            self.site.end(run.id, int(fails))
            self.referee.look()

    def _pass(self, seconds, is_calm=False):
        """Stop at each firing, and in a calm at each other instant that lets something start."""
        end = self.site.now + seconds
        self._end_runs(is_calm)
        while self.site.now < end:
            stops = [end, self.model.timetable.next_instant()]
            if is_calm:
                stops += self._openings()
            self._settle(min(stops) - self.site.now)
            self._end_runs(is_calm)

    def _openings(self):
        waiting = [run for run in self.referee.runs.values() if not run.ended]
        times = [at for run in waiting for at in self.model.opening(run.job, run.date)]
        return [at for at in times if at > self.site.now]

    def _wait(self):
        self._pass(self.rng.randint(1, 20) * HOUR)

    def _may_be_missed(self, job, day):
        return (
            self.model.timetable.owed(job, day) and self.model.estate.jobs[job].rule.missed != "all"
        )

    def _downtime(self):
        hours = self.rng.randint(5, 70)
        self._tell("downtime", f"{hours}h")
        self.site.now += hours * HOUR
        self.site.elapsed += hours * HOUR
        # People can act while no node runs, and then meet firings that are overdue.
        self.rng.choice([self._settle, self._edit, self._order])()
        self._settle()

    def _edit(self):
        what, estate = random_edit(self.rng, self.model.history, self.today)
        old = self.model.estate
        news = {name: job for name, job in estate.jobs.items() if job != old.jobs[name]}
        self._tell(f"edit {what}", f"{news} {sorted(map(str, estate.closed ^ old.closed))}")
        self.site.define(text_of(estate))
        self.model.timetable.reach(self.site.now)
        self.model.edit(estate, self.site.now)
        self._settle()

    def _pick(self, suits):
        """A job date near today of which the model is sure, or None."""
        found = []
        for day in days(max(self.first, self.today - DAY * 3), self.today + DAY):
            for job in self.model.estate.jobs:
                with suppress(Unsure):
                    if suits(job, day):
                        found.append((job, day))
        return self.rng.choice(found) if found else None

    def _takes(self, order, job, day):
        """Whether the design clearly allows this order, so that a refusal is a fault."""
        model = self.model
        if not model.is_due(job, day):
            return False
        if order == "skip" and model.result(job, day) == "failed":
            return True
        if order in ("hold", "bypass") and getattr(model.orders[job, day], order):
            return False
        is_down = model.timetable.next_instant() <= self.site.now
        if order == "bypass" and is_down and self._may_be_missed(job, day):
            return False
        runs = model.real_runs(job, day)
        if any(run.id in self.referee.begun or run.cause == "backfill" for run in runs):
            return False
        is_coming = model.estate.jobs[job].rule is None or model.timetable.owed(job, day)
        if order == "start":
            return is_coming and not runs
        if order == "waive" and not self._waivable(job, day):
            return False
        return is_coming or runs

    def _waivable(self, job, day):
        names = [need.jobs[0] for need in self.model.unmet(job, day) if need.kind != "any"]
        is_timed = self.model.opening(job, day)[0] > max(
            self.site.now, self.model.orders[job, day].until
        )
        return [*names, "not_before"] if is_timed else names

    def _order(self):
        order = self.rng.choice(["skip", "skip", "bypass", "hold", "delay", "start", "waive"])
        if not (key := self._pick(lambda job, day: self._takes(order, job, day))):
            return
        orders, more = self.model.orders[key], {}
        match order:
            case "skip":
                orders.skip = True
            case "hold":
                orders.hold = True
            case "bypass":
                orders.bypass, orders.hold, orders.until = True, False, 0
            case "delay":
                orders.until = self.site.now + self.rng.randint(1, 30) * HOUR
                more = {"until": datetime.fromtimestamp(orders.until, UTC)}
            case "start":
                self.model.timetable.start(*key)
                self.model.started_by_hand.add(key)
            case "waive":
                more = {"condition": self.rng.choice(self._waivable(*key))}
                orders.waived.add(more["condition"])
        self._give(order, key, more)

    def _release(self):
        def is_ordered(job, day):
            orders = self.model.orders[job, day]
            self.model.is_due(job, day)
            if not self.model.is_on_rule(job, day):
                return False
            return orders.skip or orders.hold or orders.bypass or orders.until > self.site.now

        if key := self._pick(is_ordered):
            old = self.model.orders[key]
            if old.skip:
                self.referee.released.add(key[1])
            # A bypass goes only when there is nothing else to take back.
            keeps_bypass = old.bypass and bool(old.skip or old.hold or old.until)
            self.model.orders[key] = Orders(bypass=keeps_bypass, waived=old.waived)
            self._give("release", key, {})

    def _give(self, order, key, more):
        job, day = key
        self._tell(order, f"{job}@{day} {more}")
        send = getattr(self.client, order)
        before = self.client.day(day)
        foretold = send(f"{job}@{day}", reason="test", dry_run=True, **more)
        require(self.client.day(day) == before, "a dry run changes nothing", *key)
        begun = set(self.referee.begun)
        # Rota's dry run takes no account of `missed`, so it can be wrong about overdue firings.
        is_overdue = self.model.timetable.next_instant() <= self.site.now
        send(f"{job}@{day}", reason="test", **more)
        self._settle()
        self.referee.check_day(day)
        if self.rng.random() < 0.2 and not is_overdue:
            self._tell("calm")
            self._pass(40 * HOUR, is_calm=True)
            self.referee.check_foretold(foretold.jobs, begun)

    def _last_run(self, result):
        def suits(job, day):
            return self.model.is_due(job, day) and self.model.result(job, day) == result

        key = self._pick(suits)
        return key and max(self.model.real_runs(*key), key=lambda run: run.id)

    def _repair(self):
        if not (run := self._last_run("failed")):
            return
        self.referee.check_impact(run.job, run.date)
        how = self.rng.choice(["rerun", "set_ok"])
        self._tell(how, f"{run.job}@{run.date}")
        getattr(self.client, how)(run.id, "test")
        self._settle()

    def _cascade(self):
        if not (run := self._last_run("succeeded")):
            return
        # A cascade is refused while something that followed is under way.
        cascade = self.rng.random() < 0.7 and not self.site.runner.attempts
        self._tell("cascade" if cascade else "rerun of a success", f"{run.job}@{run.date}")
        followed = [job for job in self.model.estate.jobs if self._has_followed(job, run)]
        if cascade:
            self.referee.cascaded.add(run.date)
        known = set(self.referee.runs)
        self.client.rerun(run.id, "test", cascade=cascade)
        self._settle()
        again = [r.job for r in self.referee.runs.values() if r.id not in known and r.rerun_of]
        require(len(again) == len(set(again)), "a cascade reruns each once", run.job, run.date)
        for job in followed:
            require((job in again) == cascade, "a cascade reruns what followed", job, run.date)

    def _has_followed(self, job, run):
        needs = self.model.needs(job, run.date)
        if not any(need.kind == "same" and need.jobs == (run.job,) for need in needs):
            return False
        runs = self.model.real_runs(job, run.date)
        is_later = any(each.id > run.id and not each.forced for each in runs)
        is_plain = all(need.status != "failed" for need in needs)
        return is_later and is_plain and self.model.result(job, run.date) == "succeeded"

    def _backfill(self):
        model, job = self.model, self.rng.choice(list(self.model.estate.jobs))
        # Three days back is in the past in every zone, whatever the offset.
        dates = days(max(self.first, self.today - DAY * 6), self.today - DAY * 3)
        try:
            due = [day for day in dates if model.is_due(job, day)]
        except Unsure:
            return
        wanted = [
            day
            for day in due
            if model.status.get((job, day)) != "succeeded" and not model.unfinished(job, day)
        ]
        if not wanted:
            return
        cascade = self.rng.random() < 0.7
        self._tell("backfill", f"{job} {dates[0]} to {dates[-1]}, cascade={cascade}")
        runs = self.client.backfill(job, dates[0], dates[-1], "test", cascade=cascade).runs
        made = [run.date for run in runs]
        require(made == wanted, "a backfill runs what is owed", job, wanted, made)
        self.referee.backfills.append([run.id for run in runs])
        (self.referee.cascaded if cascade else self.referee.without_cascade).update(wanted)
        self._settle()
