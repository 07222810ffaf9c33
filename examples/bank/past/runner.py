"""A runner whose jobs do nothing but take their time, write a log, and fail when told to."""

import base64
import random
from datetime import datetime
from functools import partial

from rota.model.attempts import LogChunk, Outcome, Request
from rota.timing.durations import parse_duration

SLOTS = 16
USUAL_SECONDS = 300  # for a call that is written in a chain, and so has no `expect`
GRAIN = 150  # seconds. Runs that end together share one step of the engine, which saves time.
BATCHES = 6
REPORT = b"entity,debit,credit\nDE,48200,48200\nGB,91750,91750\n"


class PretendRunner:
    def __init__(self, stage, client, zone):
        self._stage, self._client, self._zone = stage, client, zone
        self._dice = random.Random(7)
        self._expected, self._reports, self._running = {}, [], 0
        # The error with which work fails for now, by a job's name or by "JOB ENTITY".
        self.faults = {}

    def read_durations(self):
        """Each job takes about as long as its definition expects."""
        for job in self._client.jobs():
            self._expected[job.name] = parse_duration(job.definition["expect"])

    def free_slots(self):
        return SLOTS - self._running

    def start(self, batches):
        for (attempt,) in batches:
            run = self._client.get(attempt.run)
            name = f"{run.job} {run.params['entity']}" if "entity" in run.params else run.job
            seconds = self._expected.get(run.job, USUAL_SECONDS) * self._dice.uniform(0.85, 1.15)
            seconds = GRAIN * round(seconds / GRAIN)
            self._running += 1
            ending = partial(self._end, attempt, seconds, self.faults.get(name))
            self._stage.at(self._stage.now + seconds, ending)

    def collect(self):
        reports, self._reports = self._reports, []
        return reports

    def reply(self, run, attempt, value):
        """No worker is there to hear that its artifacts were stored."""

    def renew(self, until):
        """No lease runs out here."""

    def _end(self, attempt, seconds, fault):
        self._running -= 1
        log = self._log(seconds, batches=BATCHES - 1 if fault else BATCHES)
        self._reports.append(LogChunk(*attempt.id, 0, "out", log))
        if fault:
            self._reports.append(LogChunk(*attempt.id, len(log), "err", f"{fault}\n".encode()))
            self._reports.append(Outcome(*attempt.id, "exited", code=3, seconds=seconds))
            return
        for serial, name in enumerate(attempt.body.artifacts, 1):
            chunk = [name, 0, len(REPORT), self._stage.now, base64.b64encode(REPORT).decode()]
            self._reports.append(Request(*attempt.id, serial, "artifacts", [[chunk]]))
        outputs = {"count": str(500 * BATCHES)}
        self._reports.append(Outcome(*attempt.id, "exited", 0, outputs, seconds=seconds))

    def _log(self, seconds, batches):
        began, lines = self._stage.now - seconds, []
        for batch in range(1, batches + 1):
            at = datetime.fromtimestamp(began + seconds * batch / BATCHES, self._zone)
            lines.append(f"{at:%T} batch {batch} of {BATCHES}: 500 records\n")
        return "".join(lines).encode()
