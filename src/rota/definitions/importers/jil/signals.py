"""Conditions that reach outside a box, as the signals that stand for them."""

from collections.abc import Mapping

from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.conditions import (
    Condition,
    Test,
    conjuncts,
    joins_with_and,
    parse,
    tests_in,
)
from rota.definitions.importers.jil.times import Times
from rota.definitions.importers.naming import as_name
from rota.errors import InvalidError

ENDINGS = {"success": "succeeded", "failure": "failed", "terminated": "failed", "done": "done"}
_COMPARISONS = {"=": "is", "!=": "not", "<": "below", ">": "above", "<=": "max", ">=": "min"}
_HALF_A_DAY = 12 * 60


class Starting:
    """One job's condition."""

    def __init__(self, job: Job, jobs: Mapping[str, Job]) -> None:
        self.job, self._jobs = job, jobs
        self.parts: list[Condition] = []  # all must hold
        self.avoids: list[Test] = []  # each is a notrunning() that must hold
        self.senders: dict[Job, None] = {}
        self.unreadable = ""  # or why it is
        self.line, self._written = job.line, ""
        if (attribute := job.take("condition")) is None:
            return
        self.line, self._written = attribute.line, str(attribute)
        try:
            condition, mixed = parse(attribute.value)
        except InvalidError as error:
            self.unreadable = str(error)
            return
        if mixed:
            self.doubt("& and | are mixed without brackets, and were read from left to right")
        for part in conjuncts(condition):
            if isinstance(part, Test) and part.kind == "notrunning":
                self.avoids.append(part)
            else:
                self.parts.append(part)
        for test in (test for test in tests_in(condition) if not _looks_back_as_rota(test)):
            self.doubt(f"`{test.written}` now looks at the same business date, not back in time")

    @property
    def needs_several(self) -> bool:
        return len(self.parts) > 1 or any(map(joins_with_and, self.parts))

    def doubt(self, text: str) -> None:
        self.job.keys.doubt(self.line, text)

    def subject(self, test: Test) -> Job | None:
        return None if test.kind == "value" else self._jobs.get(test.subject)

    def by_hand(self, cause: str) -> str:
        """Where a condition cannot be said, the job waits rather than start too soon."""
        name = f"{self.job.name}.condition"
        self.doubt(f"it waits for `rota signal {name}`: {cause}")
        if self._written:
            self.doubt(f"it had `{self._written}`")
            self._written = ""
        return name

    def signal(self, test: Test) -> str:
        other, own = self.subject(test), self.job.lineage[0]
        if other is None or test.kind not in ENDINGS or other.lineage[0] is own:
            detail = ENDINGS.get(test.kind, test.kind)
            if test.operator:
                detail = f"{_COMPARISONS[test.operator]}-{test.operand}"
            name = as_name(f"{test.subject}.{detail}")
            missing = other is None and test.kind != "value"
            cause = f"{test.subject} is not in the file" if missing else "no job sends it"
            self.doubt(f"`{test.written}` is now the plain signal {name}: {cause}")
            return name
        sender = other.lineage[0]
        self.senders[sender] = None
        name = f"{sender.name}:{ENDINGS[test.kind]}"
        if sender is not other:
            self.doubt(f"`{test.written}` is now {name}: a call sends no signal, only its chain")
        elif test.kind == "terminated" or (test.kind == "failure" and _can_time_out(other)):
            self.doubt(f"`{test.written}` is now {name}, which a failure and a timeout both send")
        return name

    def check_dates(self, own: Times | None, theirs: list[tuple[Job, Times]]) -> None:
        """AutoSys remembers a job's last end for ever, and Rota for its business date."""
        reference = own or (theirs[0][1] if theirs else None)
        for sender, times in theirs:
            assert reference is not None
            gap = times.minutes[0] - reference.minutes[0]
            if own:
                fits = times.covers(own) and gap <= 0
                fits = fits and (self.job.box is not None or len(own.minutes) == 1)
            else:
                fits = (
                    times.covers(reference) and reference.covers(times) and abs(gap) < _HALF_A_DAY
                )
                fits = fits and len(times.minutes) == len(reference.minutes)
            if not fits or times.timezone != reference.timezone:
                self.doubt(
                    f"each start now needs an end of {sender.name} with the same business date, "
                    "and their days or times differ; see date_offset"
                )


def _looks_back_as_rota(test: Test) -> bool:
    """0 is "since this job last ran", and 9999 is the same as none."""
    return not test.look_back.strip("0.:") or test.look_back == "9999"


def _can_time_out(job: Job) -> bool:
    return any("timeout" in keys for keys in (job.keys, *job.keys.get("wait_for", ())))
