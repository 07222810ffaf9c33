"""What the checker goes by: the history as a client reads it, and what the jobs wrote down."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Body:
    """One execution. Its times are line numbers of the trace, so no clock is trusted."""

    run: int
    attempt: int
    key: str
    pid: int
    first: int
    last: int
    code: int | None = None  # None if it was cut short


class Trace:
    def __init__(self):
        self.bodies, self._lines = defaultdict(list), 0

    def add(self, word, run, attempt, *more):
        self._lines += 1
        run, attempt = int(run), int(attempt)
        if word == "begin":
            body = Body(run, attempt, more[0], int(more[1]), self._lines, self._lines)
            self.bodies[run].append(body)
            return
        body = next(each for each in reversed(self.bodies[run]) if each.attempt == attempt)
        body.last = self._lines
        if word == "end":
            body.code = int(more[0])


class Evidence:
    def __init__(self, client, trace, operator):
        self.runs = {run.id: run for run in list(client.runs())[::-1]}
        self.events, self.locks = list(client.events()), client.locks()
        self.variables = client.variables()
        self.bodies = trace.bodies
        self.acknowledged, self.followed = operator.acknowledged, operator.followed
        self.children, self._events = defaultdict(list), defaultdict(list)
        for run in self.runs.values():
            self.children[run.parent].append(run)
        for event in self.events:
            self._events[event.run, event.type].append(event)

    def of(self, run, kind):
        return self._events.get((run, kind), [])

    def named(self, *jobs):
        return [run for run in self.runs.values() if run.job in jobs]
