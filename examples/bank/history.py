"""Makes up three weeks of the bank's past, ending in a bad night: python history.py NEW_DATABASE

It plays the real engine on a clock of its own, so it uses more of Rota than is public.
"""

import random
import sys
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from rota.client import Client
from rota.engine.engine import Engine, Settings
from rota.model.attempts import LogChunk, Outcome
from rota.operations.foresight.rehearsal.stage import Stage
from rota.operations.session import Session
from rota.store.database import Database

HERE, LONDON, DAY = Path(__file__).parent, ZoneInfo("Europe/London"), 86400
MINUTES = {"post-entity": 9, "warehouse-load": 35, "backup": 50, "regulatory-report": 20}
FAULTS = {
    "post-entity": "the ledger hung up after 212 of 480 journals",
    "card-feed": "the file has no trailer record",
    "sepa-payments": "the clearing house did not answer within 60 s",
}


class Past:
    """Both the runner, whose jobs only take time, and the people who look after the batch."""

    def __init__(self, path):
        self.stage, self.dice = Stage(time.time() - 21 * DAY), random.Random(7)
        database = Database(path, lambda: self.stage.now)
        self.admin, self.operator, self.treasury = (
            Client(Session(database, name)) for name in ("deploy", "night-shift", "treasury")
        )
        self.admin.apply(HERE / "jobs.yaml")
        self.engine = Engine(database, Settings(8, prunes=False, monotonic=lambda: 0.0))
        self.engine.runner, self.reports, self.doomed, self.going = self, [], None, 0
        self.engine.register()

    def free_slots(self):
        return 8 - self.going

    def start(self, batches):
        for (attempt,) in batches:
            run = self.admin.get(attempt.run)
            seconds = 60 * MINUTES.get(run.job, 4) * self.dice.uniform(0.7, 1.4)
            if self.doomed is None:
                fails = run.job in FAULTS and self.dice.random() < 0.07
            else:
                fails = run.params.get("entity", run.job) in self.doomed and run.job in FAULTS
            self.going += 1
            self.stage.at(self.stage.now + seconds, self._ending(attempt, run, seconds, fails))

    def _ending(self, attempt, run, seconds, fails):
        def end():
            times = [self.stage.now - seconds * (1 - n / 8) for n in range(3 if fails else 8)]
            text = "".join(
                f"{datetime.fromtimestamp(at, LONDON):%T} batch {n} of 8: 500 records\n"
                for n, at in enumerate(times, 1)
            ).encode()
            self.reports.append(LogChunk(*attempt[:2], 0, "out", text))
            if fails:
                last = f"{FAULTS[run.job]}\n".encode()
                self.reports.append(LogChunk(*attempt[:2], len(text), "err", last))
            outputs = None if fails else {"count": "4000"}
            self.reports.append(Outcome(*attempt[:2], "exited", 3 * fails, outputs, None, seconds))
            self.going -= 1

        return end

    def collect(self):
        reports, self.reports = self.reports, []
        return reports

    def renew(self, until):
        """No lease runs out here."""

    def play(self, until):
        while self.engine.step() == 0 or self.stage.now < until:
            self.stage.advance(min(self.engine.next_due, self.stage.next, until))

    def look_after(self):
        for run in self.operator.runs(status="waiting"):
            if run.reason == "question":
                self.operator.answer(run, True, reason="checked with finance")
            elif run.reason == "signal":
                self.treasury.signal("treasury-sign-off", run.date)
        for run in self.operator.status().trouble:
            if run.status == "skipped" or self.dice.random() < 0.7:
                self.operator.rerun(run, reason="the other side is back")
            else:
                self.operator.set_ok(run, "loaded by hand", skip_rest=True)


def main(path):
    past, end = Past(path), time.time()
    past.admin.add_user("night-shift", "operator")
    past.admin.add_user("auditors", "viewer")
    past.admin.create_token("treasury", "submitter", jobs=["customer-*"], signals=["treasury-*"])
    past.admin.set_variable("cut-off", {"sepa": "13:30", "cards": "18:00"})
    while past.stage.now < end - 3 * 3600:
        past.play(past.stage.now + 1800)
        past.look_after()
    past.doomed = {"NO", "SG"}
    past.operator.pause("backup", reason="the tape library is being moved")
    past.operator.submit("daily-close")
    past.operator.submit("regulatory-report", date=datetime.fromtimestamp(end + DAY, LONDON).date())
    past.play(end - 1800)
    past.doomed.add("card-feed")
    past.operator.submit("card-feed")
    past.operator.submit("interest-accrual")
    past.play(end - 60)
    past.engine.leave()
    past.treasury.submit("customer-statements", {"since": "2026-01-01", "batches": 600})


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a database that does not exist yet.")
    main(sys.argv[1])
