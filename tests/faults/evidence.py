"""What the checker goes by: the history as a client reads it, and what the jobs wrote down."""

import math
from collections import defaultdict
from dataclasses import dataclass, field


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
    command: tuple | None = None


@dataclass
class Work:
    """What an external job started on the other system."""

    run: int
    key: str
    lands: float  # the elapsed time from which `find` sees it
    first: int
    last: float = math.inf
    state: str = "running"  # then succeeded, failed or aborted
    answers: list = field(default_factory=list)  # to each poll and abort


@dataclass
class Hearing:
    """One call of a listener."""

    call: str
    event: object
    first: int
    last: float = math.inf
    ending: str = "cut short"  # or returned, raised or hung


class Trace:
    def __init__(self):
        self.bodies, self._lines = defaultdict(list), 0
        self.works, self.hearings = [], []

    def next_line(self):
        self._lines += 1
        return self._lines

    def begin_work(self, run, key, lands):
        self.works.append(Work(run, key, lands, self.next_line()))
        return self.works[-1]

    def begin_hearing(self, call, event):
        self.hearings.append(Hearing(call, event, self.next_line()))
        return self.hearings[-1]

    def add(self, word, run, attempt, *more, command=None):
        line = self.next_line()
        run, attempt = int(run), int(attempt)
        if word == "begin":
            body = Body(run, attempt, more[0], int(more[1]), line, line, command=command)
            self.bodies[run].append(body)
            return
        body = next(each for each in reversed(self.bodies[run]) if each.attempt == attempt)
        body.last = line
        if word == "end":
            body.code = int(more[0])


class Evidence:
    def __init__(self, client, trace, operator, edits=()):
        self.runs = {run.id: run for run in list(client.runs())[::-1]}
        self.events, self.locks = list(client.events()), client.locks()
        self.variables = client.variables()
        self.bodies, self.works, self.hearings = trace.bodies, trace.works, trace.hearings
        self.doubted, self.edits = operator.doubted, edits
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
