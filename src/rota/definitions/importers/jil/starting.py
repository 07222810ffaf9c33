"""What one job waits for."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from rota.definitions.importers.document import Reason
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.conditions import Condition, Test, conjuncts, parse, tests_in
from rota.definitions.importers.naming import as_name
from rota.errors import InvalidError

ENDINGS = {"success": "succeeded", "failure": "failed", "terminated": "failed", "done": "done"}
_EXITS_WITH_0 = ("exitcode", "=", "0")
_COMPARISONS = {"=": "is", "!=": "not", "<": "below", ">": "above", "<=": "max", ">=": "min"}


class Starting:
    def __init__(self, job: Job, jobs: Mapping[str, Job]) -> None:
        self.job, self._jobs = job, jobs
        self.parts: list[Condition] = []  # all must hold
        self.avoids: list[Test] = []  # each is a notrunning() that must hold
        self.signals: list[str] = []  # for `wait_for`
        self.after: list[Any] = []
        self.needs: dict[Job, str] = {}  # the other calls of its chain
        self.checks: list[str] = []  # for its call's `if`
        self.line, self._written = job.line, ""
        if (attribute := job.take("condition")) is None:
            return
        self.line, self._written = attribute.line, str(attribute)
        try:
            condition = parse(attribute.value)
        except InvalidError as error:
            self.by_hand(str(error), Reason.UNREADABLE)
            return
        for part in conjuncts(condition):
            if isinstance(part, Test) and part.kind == "notrunning":
                self.avoids.append(part)
            else:
                self.parts.append(self._simplified(part))

    def _simplified(self, part: Condition) -> Condition:
        """For most jobs, an exit code of 0 is the same as a success."""
        if isinstance(part, Test) and (part.kind, part.operator, part.operand) == _EXITS_WITH_0:
            other = self.subject(part)
            if other and other.kind == "cmd" and "exit_codes" not in other.keys:
                return part._replace(kind="success", operator="", operand="")
        return part

    @cached_property
    def tests(self) -> list[Test]:
        return [test for part in self.parts for test in tests_in(part)]

    @property
    def waits(self) -> bool:
        return bool(self.parts or self.signals or self.needs)

    def doubt(self, text: str, reason: Reason = Reason.CONDITION) -> None:
        self.job.keys.doubt(reason, self.line, text)

    def subject(self, test: Test) -> Job | None:
        return None if test.kind == "value" else self._jobs.get(test.subject)

    def by_hand(self, cause: str, reason: Reason = Reason.CONDITION) -> None:
        """Where a condition cannot be said, the job waits rather than start too soon."""
        self.signals.append(name := f"{self.job.name}.condition")
        self.doubt(f"it waits for `rota signal {name}`: {cause}", reason)
        if self._written:
            self.doubt(f"it had `{self._written}`", reason)
            self._written = ""

    def plain_signal(self, test: Test) -> str:
        """For a test that no result of a job can stand for."""
        detail = ENDINGS.get(test.kind, test.kind)
        if test.operator:
            detail = f"{_COMPARISONS[test.operator]}-{test.operand}"
        name = as_name(f"{test.subject}.{detail}")
        text = f"`{test.written}` is now the plain signal {name}"
        if self.subject(test) is None and test.kind != "value":
            self.doubt(f"{text}: {test.subject} is not in the files", Reason.ABSENT)
        else:
            self.doubt(f"{text}: no job sends it")
        return name

    def ending(self, test: Test, other: Job) -> str:
        """The status that stands for a test outside a box."""
        is_narrower = test.kind == "terminated" or (test.kind == "failure" and other.can_time_out)
        kinds = (each.kind for each in self.tests if each.subject == test.subject)
        if is_narrower and not {"failure", "terminated"}.issubset(kinds):
            self.doubt(f"`{test.written}` is now met by a failure and by a timeout alike")
        return ENDINGS[test.kind]
