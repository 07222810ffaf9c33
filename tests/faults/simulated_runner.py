"""A guardian and its workers in virtual time. They go on while their node stalls."""

import json
import math
from dataclasses import dataclass

from rota.model.attempts import Outcome, Request

from faults import simulated_calls


@dataclass(eq=False)
class Worker:
    batch: list
    body: object = None
    began: float = 0.0
    asked: int = 0


class SimulatedRunner:
    def __init__(self, world, slots, ring):
        self._world, self._slots, self._ring = world, slots, ring
        self._workers, self._reports, self._busy, self._freed = [], [], 0, 0
        self._until = -math.inf

    def free_slots(self):
        return self._slots - self._busy

    def is_running(self, run):
        attempts = (each for worker in self._workers for each in worker.batch)
        return any(each.run == run and not each.is_of_outbox for each in attempts)

    def collect(self):
        reports, self._reports = self._reports, []
        self._busy, self._freed = self._busy - self._freed, 0
        return reports

    def start(self, batches):
        for batch in batches:
            self._busy += 1
            self._workers.append(worker := Worker(list(batch)))
            if self._world.elapsed > self._until:
                self._take_back(worker, 0)
            elif len(batch) > 1:
                self._world.after(0.1, self._take_back, worker, 1)
            self._next(worker)

    def stop(self, run, attempt, *, force):
        for worker in list(self._workers):
            if any(each[:2] == (run, attempt) for each in worker.batch):
                self._take_back(worker, 1)
                if worker.batch[0][:2] == (run, attempt):
                    self._cut_short(worker, "killed" if force else "canceled")

    def reply(self, run, attempt, value):
        for worker in list(self._workers):
            if worker.batch[0][:2] == (run, attempt) and worker.asked:
                if isinstance(value, BaseException):
                    self._cut_short(worker, "canceled")
                else:
                    self._resume(worker, worker.body, value)

    def renew(self, until):
        self._until = until
        if until <= self._world.elapsed:
            self._lapse(until)
        else:
            self._world.after(until - self._world.elapsed, self._lapse, until)

    def die(self):
        for worker in list(self._workers):
            self._cut_short(worker, "lost")

    def _lapse(self, until):
        for worker in list(self._workers) if until == self._until else ():
            if worker.batch[0].body.resilient:
                self._cut_short(worker, "lost")

    def _next(self, worker):
        if worker.batch:
            attempt = worker.batch[0]
            is_call, worker.began = attempt.is_of_outbox, self._world.elapsed
            worker.body = (
                simulated_calls.make(self._world, attempt) if is_call else self._job(attempt)
            )
            self._resume(worker, worker.body)
        else:
            worker.body = None
            self._workers.remove(worker)
            self._freed += 1

    def _job(self, attempt):
        trace = self._world.trace
        trace.add("begin", *attempt[:2], attempt.key, 0, command=attempt.body.argv)
        try:
            code = yield from self._body(attempt)
        finally:
            trace.add("alive", *attempt[:2])
        trace.add("end", *attempt[:2], code)
        return "exited", code, {"attempt": attempt.number}

    def _body(self, attempt):
        """Yields seconds to sleep, or a request; returns its code. As bodies.py, but longer."""
        chance, name = self._world.chance, attempt.body.call or "bodies:flaky"
        if name == "bodies:quick":
            yield 0.001 if chance.random() < 0.9 else 0.3
            return 0
        yield chance.uniform(3, 9) if name == "bodies:slow" else chance.expovariate(1.5)
        if name == "bodies:tally":
            made = None
            while made is None:
                text, version = yield "read", ["tally"]
                written = {"tally": str(json.loads(text or "0") + 1)}
                child = ["quick", {"n": attempt.number}, False, None]
                made = yield "commit", [{"tally": version}, written, [child], []]
            yield "wait", [None, [], None]
        return int(name == "bodies:flaky" and chance.random() < 0.25)

    def _resume(self, worker, body, value=None):
        if worker.body is not body:
            return
        attempt = worker.batch[0]
        try:
            wish = body.send(value)
        except StopIteration as done:
            self._end(worker, *done.value)
            return
        if isinstance(wish, float):
            self._world.after(wish, self._resume, worker, body)
        else:
            worker.asked += 1
            self._report(Request(*attempt[:2], worker.asked, *wish))

    def _cut_short(self, worker, ending):
        self._take_back(worker, 1)
        worker.body.close()
        self._end(worker, ending)

    def _end(self, worker, ending, code=None, outputs=None):
        seconds, worker.asked = self._world.elapsed - worker.began, 0
        self._report(Outcome(*worker.batch.pop(0)[:2], ending, code, outputs, None, seconds))
        self._next(worker)

    def _take_back(self, worker, keep):
        for attempt in worker.batch[keep:]:
            self._report(Outcome(*attempt[:2], "unstarted"))
        del worker.batch[keep:]

    def _report(self, report):
        self._reports.append(report)
        self._ring()
