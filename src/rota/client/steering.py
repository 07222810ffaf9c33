"""Starting, steering and repairing runs."""

import datetime as dt
from collections.abc import Iterable, Mapping
from typing import Any

from rota import operations
from rota.client.base import Base, RunRef, ref
from rota.model.statuses import RunAction
from rota.model.views import Run
from rota.model.views.repair import RepairOutlook
from rota.operations.queries import Search


class Steering(Base):
    def submit(
        self,
        job: str,
        params: Mapping[str, Any] | None = None,
        date: dt.date | str | None = None,
        *,
        at: dt.datetime | str | None = None,
        key: str | None = None,
        force: str | None = None,
    ) -> Run:
        """With a `key`, submitting again gives the same run.

        `force` is the reason for which it goes through any blackout.
        """
        return self._do(operations.submitting.submit, job, params, date, at, key, force)

    def submit_many(
        self, job: str, params: Iterable[Mapping[str, Any]], date: dt.date | str | None = None
    ) -> list[Run]:
        """One run for each set of parameters: all of them, or on an error none."""
        return self._do(operations.submitting.submit_many, job, list(params), date)

    def actions(self, run: RunRef) -> list[RunAction]:
        """Those that the run allows now, and that you may take. Each is named as its method is."""
        return self._do(operations.allowed.of_run, ref(run))

    def cancel(self, run: RunRef, reason: str | None = None) -> Run:
        """End a run that has not started, or ask one that has to stop."""
        return self._do(operations.control.cancel, ref(run), reason)

    def kill(self, run: RunRef, reason: str | None = None) -> Run:
        """End the run's whole process group, by force after 5 seconds."""
        return self._do(operations.control.kill, ref(run), reason)

    def hold(self, run: RunRef, reason: str | None = None) -> Run:
        return self._do(operations.control.hold, ref(run), reason)

    def release(self, run: RunRef, reason: str | None = None) -> Run:
        return self._do(operations.control.release, ref(run), reason)

    def answer(self, run: RunRef, yes: bool, reason: str | None = None) -> Run:
        """Answer the question that the run, or one run below it, waits on."""
        return self._do(operations.repair.answer, ref(run), yes, reason)

    def rerun(
        self,
        run: RunRef,
        reason: str | None = None,
        *,
        failed: bool = False,
        from_step: str | None = None,
        latest: bool = False,
        cascade: bool = False,
        force: str | None = None,
    ) -> Run:
        """A new run with the same date and parameters: whole, what `failed`, or `from_step`."""
        return self._do(
            operations.repair.rerun, ref(run), reason, failed, from_step, latest, cascade, force
        )

    def set_ok(
        self,
        run: RunRef,
        reason: str,
        *,
        outputs: Mapping[str, Any] | None = None,
        skip_rest: bool = False,
    ) -> Run:
        """Count a run that did not succeed as succeeded. It stays visibly `forced`.

        A chain with steps that have not run needs `skip_rest`, since they then never will.
        """
        return self._do(operations.repair.set_ok, ref(run), reason, outputs, skip_rest)

    def repair_outlook(self, run: RunRef) -> RepairOutlook:
        """Whether its work was taken up again, and what a chain has left undone."""
        return self._do(operations.repair.outlook, ref(run))

    def finish(
        self,
        run: RunRef,
        reason: str | None = None,
        *,
        ok: bool = True,
        return_code: int | None = None,
        outputs: Mapping[str, Any] | None = None,
    ) -> Run:
        """End a run that waits for word from outside."""
        return self._do(operations.repair.finish, ref(run), reason, ok, return_code, outputs)

    def variables(self) -> dict[str, Any]:
        return self._do(operations.variables.every)

    def add_variable(self, name: str, value: Any) -> None:
        """Refused if the name is taken."""
        self._do(operations.variables.add, name, value)

    def set_variable(self, name: str, value: Any, *, rename: str | None = None) -> None:
        """With `rename`, the variable also moves to that name, which must be free."""
        self._do(operations.variables.put, name, value, rename)

    def remove_variable(self, name: str) -> None:
        self._do(operations.variables.remove, name)

    def remove(self, *runs: RunRef, reason: str | None = None) -> list[int]:
        """Erase ended runs with their logs, and give their ids. Of several, pass over the rest."""
        return self._do(operations.control.remove, [ref(run) for run in runs], reason)

    def remove_matching(self, *, reason: str | None = None, **search: Any) -> int:
        """Erase every ended top-level run that `runs` would give, and say how many."""
        return self._do(operations.control.remove_matching, Search(**search), reason)
