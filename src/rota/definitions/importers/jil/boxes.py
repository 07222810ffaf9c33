"""A box as a chain: one step, whose calls are ordered by what they need."""

from collections.abc import Iterator, Mapping
from typing import Any

from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.conditions import Condition, Test, parse, spell, tests_in
from rota.definitions.importers.jil.signals import ENDINGS, Starting
from rota.definitions.importers.jil.times import EVERY_DAY, Times
from rota.errors import InvalidError
from rota.model.expressions import MAX_LENGTH

_STEP = "jobs"
_STATUSES = {
    "success": "== 'succeeded'",
    "failure": "== 'failed'",
    "terminated": "in ('killed', 'canceled')",
    "done": "!= 'skipped'",
    "notrunning": "!= 'running'",
}


class Boxes:
    def __init__(self, starts: Mapping[Job, Starting], times: Mapping[Job, Times]) -> None:
        self._starts, self._times = starts, times
        self._needs: dict[Job, dict[Job, str]] = {job: {} for job in starts}
        self._tests: dict[Job, list[str]] = {job: [] for job in starts}
        self._signals: dict[Job, list[str]] = {job: [] for job in starts}

    def add_steps(self) -> None:
        for start in (start for start in self._starts.values() if start.job.box):
            self._follow_days(start.job)
            self._signals[start.job] += (
                [start.by_hand(start.unreadable)] if start.unreadable else []
            )
            for part in start.parts:
                self._follow(start, part)
        for box in (job for job in self._starts if job.members):
            self._break_cycles(box)
            box.keys["steps"] = [{"name": _STEP, "calls": [self._call(job) for job in box.members]}]
            self._add_verdicts(box)
        for job, signals in self._signals.items():
            if waits := [{"signal": name} for name in dict.fromkeys(signals)]:
                job.keys["wait_for"] = [*waits, *job.keys.get("wait_for", ())]

    def _follow_days(self, job: Job) -> None:
        if (times := self._times.get(job)) is None:
            return
        outer = self._times.get(job.lineage[0])
        if times.minutes and not (outer and _starts_alike(times, outer)):
            rules = "; ".join(times.rules)
            job.keys.doubt(times.line, f"a call has no time of its own, so `{rules}` is lost")
        if times.weekdays != EVERY_DAY:
            self._tests[job].append(f"weekday(date) in {[n + 1 for n in sorted(times.weekdays)]}")
        if times.calendar:
            self._tests[job].append(f"is_business_day(date, '{times.calendar}')")

    def _follow(self, start: Starting, part: Condition) -> None:
        job, tests = start.job, tests_in(part)
        siblings = _siblings(start, tests, job.box)
        if siblings is not None and job not in siblings:
            self._follow_siblings(start, part, siblings)
        elif not (isinstance(part, Test) and self._follow_cousin(start, part)):
            names = list(dict.fromkeys(map(start.signal, tests)))
            cause = "a call cannot wait for one of several signals"
            self._signals[job].append(names[0] if len(names) == 1 else start.by_hand(cause))

    def _follow_siblings(self, start: Starting, part: Condition, siblings: list[Job]) -> None:
        kind = part.kind if isinstance(part, Test) else "or"
        held = [self._need(start.job, other, ENDINGS.get(kind, "done")) for other in siblings]
        if len(siblings) > 1 or any(test.kind == "notrunning" for test in tests_in(part)):
            start.doubt("a condition with | is now judged when all of its jobs have ended")
        # `needs` counts a skipped call as done and a killed one as failed, and AutoSys does not.
        may_skip = self._starts[siblings[0]].parts or siblings[0] in self._times
        if not all(held) or not (kind == "success" or (kind == "done" and not may_skip)):
            self._tests[start.job].append(_expression(start, part))

    def _need(self, job: Job, other: Job, need: str) -> bool:
        """False if the job has a need of the other already, which this one contradicts."""
        if self._needs[job].get(other, "done") == "done":
            self._needs[job][other] = need
        return need in ("done", self._needs[job][other])

    def _follow_cousin(self, start: Starting, test: Test) -> bool:
        """Jobs in different boxes of one outer box: the box of the one needs that of the other."""
        other = start.subject(test)
        if other is None or test.kind not in ENDINGS:
            return False
        pairs = zip(start.job.lineage, other.lineage, strict=False)
        own, theirs = next(((a, b) for a, b in pairs if a is not b), (None, None))
        if own is None or theirs is None or own.box is None:
            return False
        self._need(own, theirs, ENDINGS[test.kind])
        start.doubt(f"`{test.written}` is in another box, so now {own.name} needs {theirs.name}")
        return True

    def _break_cycles(self, box: Job) -> None:
        open_, seen = set[Job](), set[Job]()
        stack: list[tuple[Job, Iterator[Job]]] = [(box, iter(box.members))]
        while stack:
            job, others = stack[-1]
            if (other := next(others, None)) is None:
                open_.discard(stack.pop()[0])
            elif other in open_:
                del self._needs[job][other]
                cause = f"it and {other.name} wait for each other"
                self._signals[job].append(self._starts[job].by_hand(cause))
            elif other not in seen:
                seen.add(other)
                open_.add(other)
                stack.append((other, iter(list(self._needs[other]))))

    def _call(self, job: Job) -> dict[str, Any]:
        call: dict[str, Any] = {"name": job.name, "job": job.name}
        if needs := {other.name: need for other, need in self._needs[job].items()}:
            call["needs"] = list(needs) if set(needs.values()) == {"succeeded"} else needs
        test = " and ".join(dict.fromkeys(self._tests[job]))
        if len(test) > MAX_LENGTH or (f"steps.{_STEP}" in test and not needs):
            self._signals[job].append(self._starts[job].by_hand("it does not fit in an `if`"))
        elif test:
            call["if"] = test
        return call

    def _add_verdicts(self, box: Job) -> None:
        steps = box.keys["steps"]
        for key, form in (("box_failure", "{}"), ("box_success", "not ({})")):
            if (attribute := box.take(key)) is None:
                continue
            if (test := self._verdict(box, attribute.value)) is None:
                box.keys.doubt(attribute.line, f"`{attribute}` is not translated")
                continue
            box.keys.doubt(attribute.line, f"`{attribute}` is now judged when all calls have ended")
            steps.append({"name": key, "if": form.format(test), "run": "exit 1"})
            if key == "box_success":
                # Work that is in doubt must not be passed over.
                steps[0]["on"] = {"unknown": "fail", "otherwise": "continue"}

    def _verdict(self, box: Job, text: str) -> str | None:
        try:
            condition = parse(text).condition
        except InvalidError:
            return None
        if _siblings(self._starts[box], tests_in(condition), box) is None:
            return None
        test = _expression(self._starts[box], condition)
        return test if len(test) < MAX_LENGTH - 10 else None


def _starts_alike(times: Times, outer: Times) -> bool:
    return times.timezone == outer.timezone and set(outer.minutes) <= set(times.minutes)


def _siblings(start: Starting, tests: list[Test], box: Job | None) -> list[Job] | None:
    """The jobs that the tests are about, if all are in the box."""
    found = list(dict.fromkeys(map(start.subject, tests)))
    inside = [job for job in found if job and job.box is box]
    return inside if len(inside) == len(found) else None


def _expression(start: Starting, condition: Condition) -> str:
    def of(test: Test) -> str:
        subject = start.subject(test)
        assert subject is not None
        call = f"steps.{_STEP}.calls['{subject.name}']"
        if test.kind != "exitcode":
            return f"{call}.status {_STATUSES[test.kind]}"
        operator = "==" if test.operator == "=" else test.operator
        code = f"{call}.return_code"
        return f"({code} != null and {code} {operator} {int(test.operand)})"

    return spell(condition, of, "and", "or")
