"""How long work is expected to take: by its history, else by its `expect`, else a minute."""

import math
from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from statistics import median

from rota.model.jobs import Call, Job, Step
from rota.store import chains, deadlines
from rota.store.transactions import Transaction

USUAL = 60.0
_MAX_DEPTH = 20


class Estimates:
    def __init__(self, tx: Transaction | None, find: Callable[[str], Job]) -> None:
        self._tx, self._find = tx, find
        self._recent: dict[str, list[tuple[int, float]]] = {}
        self._steps: dict[str, dict[str, list[float]]] = {}
        self._known: dict[tuple[str, float], float] = {}
        self._depth = 0

    def recent(self, name: str) -> list[tuple[int, float]]:
        if name not in self._recent:
            self._recent[name] = deadlines.recent_successes(self._tx, name) if self._tx else []
        return self._recent[name]

    def of_job(self, name: str, job: Job, otherwise: float = USUAL) -> float:
        if recent := self.recent(name):
            return median(seconds for _, seconds in recent)
        if job.expect is not None or not job.steps or self._depth > _MAX_DEPTH:
            return otherwise if job.expect is None else job.expect
        if (name, otherwise) not in self._known:
            self._known[name, otherwise] = otherwise  # for a chain that calls itself
            self._depth += 1
            self._known[name, otherwise] = sum(self.of_step(name, job, s) for s in job.steps)
            self._depth -= 1
        return self._known[name, otherwise]

    def of_step(self, name: str, chain: Job, step: Step) -> float:
        if past := self._past_steps(name).get(step.name):
            return median(past)
        seconds = {call.name: self.of_call(name, chain, step, call) for call in step.all_calls}
        if (loop := step.for_each) and isinstance(loop.rows, list) and loop.parallel:
            return seconds[step.name] * math.ceil(len(loop.rows) / loop.parallel)
        return longest_path(step, seconds)

    def of_call(self, name: str, chain: Job, step: Step, call: Call) -> float:
        if call.job:
            return self.of_job(call.job, self._find(call.job), share(chain))
        path = step.path(call)
        return self.of_job(f"{name}/{path}", chain.in_place[path], share(chain))

    def _past_steps(self, name: str) -> dict[str, list[float]]:
        """Whole passes, so that loops, graphs and the wait for an answer all count."""
        if name not in self._steps:
            found = self._steps[name] = {}
            ids = [run for run, _ in self.recent(name)]
            if self._tx and ids:
                for each in chains.passes_of(self._tx, ids):
                    seconds = (each.finished or 0) - (each.started or each.finished or 0)
                    found.setdefault(each.step, []).append(seconds)
        return self._steps[name]


def share(chain: Job) -> float:
    """For a call of which nothing is known: its part of what is left of the chain's `expect`."""
    if chain.expect is None:
        return USUAL
    working = [step for step in chain.steps if step.all_calls]
    own = [step.expect for step in working if step.expect is not None]
    return max(0.0, chain.expect - sum(own)) / max(1, len(working) - len(own))


def longest_path(step: Step, seconds: Mapping[str, float]) -> float:
    """Through the step's calls, each after those that it needs."""
    needs = {call.name: call.needs for call in step.calls}
    ends: dict[str, float] = {}
    for name in TopologicalSorter(needs).static_order() if step.dependents else seconds:
        before = max((ends[each] for each in needs.get(name, ()) if each in ends), default=0.0)
        ends[name] = before + seconds.get(name, 0.0)
    return max(ends.values(), default=0.0)
