"""Rota's reason for a run, or for the lack of one, asked of the rehearsal's own site."""

from collections.abc import Mapping
from datetime import date
from functools import cache

from rota.model.after import job_of, leaves
from rota.model.listing import some_of
from rota.model.views import Run, Why
from rota.operations.foresight import explain
from rota.operations.foresight.against.past import Past
from rota.operations.session import Session

_MAX_FACTS = 4


class Reasons:
    def __init__(self, session: Session, past: Past, runs: Mapping[int, Run]) -> None:
        self._session, self._past, self._outline, self._runs = session, past, past.outline, runs
        # The latest run of a chain that might have called each job, on each date.
        self._chains = {
            (name, run.date): run for run in runs.values() for name in self._outline.called(run.job)
        }
        self.without_run = cache(self._without_run)
        self._why_run = cache(lambda run: _told(explain.why_run(session, run)))
        self.unknown = cache(lambda job: past.names.why_unknown(past.unknown[job]))

    def for_run(self, run: Run) -> str:
        """Why Rota makes it."""
        if parent := self._runs.get(run.parent or 0):
            return f"the chain {parent.job} calls it"
        schedule = self._outline.schedules.get(run.schedule or "")
        if schedule is None or schedule.follows:
            needed = [each.job for each in leaves(self._outline.jobs[run.job].after)]
            return f"it follows {some_of(needed, _MAX_FACTS)}"
        rule = [*schedule.when[:_MAX_FACTS], schedule.trigger, schedule.each_file]
        return f"the schedule {run.schedule} ({'; '.join(filter(None, rule))}) fires for that date"

    def not_started(self, run: Run) -> str:
        if run.cause == "manual":  # It only stands for a submission.
            return "it has no schedule"
        return self._why_run(run.id)

    def _without_run(self, job: str, day: date) -> str:
        if caller := self._chains.get((job, day)):
            return self._not_called(caller)
        chain = self._outline.leader(job)
        why = explain.why_date(self._session, job_of(job), day)
        if chain and "/" in job:
            return self.without_run(chain, day)
        if chain and why.facts and all(each.about == "chain" for each in why.facts):
            return f"its chain {chain} has no run: {self.without_run(chain, day)}"
        return _told(why)

    def _not_called(self, chain: Run) -> str:
        if chain.status == "succeeded":
            return f"its chain {chain.job} passes over it"
        return f"its chain {chain.job} does not reach it: {self.not_started(chain)}"


def _told(why: Why) -> str:
    """What stands in the way. The remedies and the forecast are of no use for a rehearsal."""
    facts = [each for each in why.facts if each.about != "forecast"]
    texts = [each.text for each in facts if not each.met] or [each.text for each in facts]
    return some_of(texts, _MAX_FACTS, "; ") if texts else why.summary
