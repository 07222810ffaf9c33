"""Looking ahead and explaining."""

import datetime as dt
from typing import Any

from rota import operations
from rota.client.base import Base, Path, RunRef, ref
from rota.model.views import (
    Comparison,
    DeadlineView,
    Plan,
    Reconciliation,
    Rehearsal,
    Why,
)
from rota.operations.definitions.reading import Files
from rota.operations.foresight.against.history import History
from rota.operations.foresight.rehearsal.what_if import WhatIf


class ForesightMethods(Base):
    def plan(
        self,
        first: dt.date | str,
        last: dt.date | str,
        *paths: Path,
        job: str | None = None,
        env: str | None = None,
    ) -> Plan:
        """Every firing from `first` to `last`, both included: of these files, or of the site."""
        if not (files := Files.at(paths, env)):
            return self._do(operations.foresight.plans.plan, first, last, (), job)
        return self._do(operations.foresight.plans.plan_of_files, first, last, files, job)

    def why(self, subject: RunRef, date: dt.date | str | None = None) -> Why:
        """Explain a run or, with a date, what a job did or will do for it."""
        job, at, day = str(ref(subject)).partition("@")
        if date is None and not at:
            return self._do(operations.foresight.explain.why_run, ref(subject))
        return self._do(operations.foresight.explain.why_date, job, date or day)

    def compare(
        self, first: dt.date | str, last: dt.date | str, *paths: Path, env: str | None = None
    ) -> Comparison:
        """What applying these files would do to the firings and deadlines of a period."""
        return self._do(operations.foresight.rehearsals.compare, first, last, Files.at(paths, env))

    def rehearse(
        self,
        first: dt.date | str,
        last: dt.date | str,
        *paths: Path,
        env: str | None = None,
        **what_if: Any,
    ) -> Rehearsal:
        """Play a period on a virtual clock: of these files, or of the site.

        Ask "what if" with `fail`, `slow`, `late`, `signals`, `refuse` and `slots`.
        """
        return self._do(
            operations.foresight.rehearsals.rehearse,
            first,
            last,
            Files.at(paths, env),
            WhatIf(**what_if),
        )

    def rehearse_against(
        self,
        history: Path,
        first: dt.date | str,
        last: dt.date | str,
        *paths: Path,
        env: str | None = None,
        timezone: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
        **what_if: Any,
    ) -> Reconciliation:
        """Rehearse with another scheduler's runs, and list those on which the two disagree."""
        return self._do(
            operations.foresight.rehearsals.rehearse_against,
            first,
            last,
            History.at(history, timezone, date_format, encoding),
            Files.at(paths, env),
            WhatIf(**what_if),
        )

    def deadlines(self) -> list[DeadlineView]:
        """Every open deadline, the least time to spare first."""
        return self._do(operations.foresight.forecasts.list_deadlines)
