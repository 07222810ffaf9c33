"""Finds the addresses that are to hear of an event."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from rota.definitions.checks.confinement import refusal_of_address
from rota.engine.change import Change
from rota.engine.definitions.callees import callees
from rota.model.alerts import Notify
from rota.model.confinement import Confinement
from rota.model.messages import Recipient
from rota.model.runs import RunRow
from rota.store import definitions
from rota.store.definitions import LIVE
from rota.store.events import EventRow

# These need a person, and the chain above may go on for hours before it says so.
_URGENT = {"question", "unknown", "deadline", "late", "overrun", "stuck"}


class _Wish(NamedTuple):
    notify: Notify
    folder: str  # of the job that has it
    confinement: Confinement | None


class Audience:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._latest: dict[str, int | None] = {}

    def of(self, row: EventRow, run: RunRow | None, words: set[str]) -> set[Recipient]:
        """`words` are the words of `on` that the event answers to."""
        if run is None:
            wishes = self._of_latest(row.job.partition("/")[0]) if row.job else []
        else:
            own = self._of_run(run, words)
            wishes = [each for each in own if each.notify.as_child or not run.parent]
            if run.root and words & _URGENT:
                for root in self._change.get([run.root]).values():
                    wishes += self._of_run(root, words)
            if "late" in words and (callee := json.loads(row.data or "{}").get("callee")):
                wishes += self._of_callee(run, callee)
        wanted = (each for each in wishes if words.intersection(each.notify.on))
        return {to for each in wanted for to in _addresses(each)}

    def _of_run(self, run: RunRow, words: set[str]) -> list[_Wish]:
        wishes = self._of_version(run.job, run.version)
        if not wishes and "stuck" in words and run.pin is None:
            # A stuck run may be older than its job's `notify`, and it holds up the newer ones.
            return self._of_latest(run.job)
        return wishes

    def _of_callee(self, chain: RunRow, name: str) -> list[_Wish]:
        """A call that is late because its chain has not made it has no run to speak for it."""
        catalog = self._change.catalog
        called = (
            job for job in callees(catalog, catalog.job_or_remains_of(chain)) if job.name == name
        )
        wishes = (wish for job in called for wish in self._of_version(name, job.version))
        return [each for each in wishes if each.notify.as_child]

    def _of_latest(self, name: str) -> list[_Wish]:
        """A job that has been retired is taken as it last was."""
        if name not in self._latest:
            tx = self._change.tx
            current = definitions.named(tx, "job", name)
            found = [current] if current else definitions.versions(tx, "job", name)
            self._latest[name] = found[-1].id if found else None
        version = self._latest[name]
        return self._of_version(name, version) if version else []

    def _of_version(self, name: str, version: int) -> list[_Wish]:
        # That the definition cannot be read may be the very news.
        job = self._change.catalog.job_or_remains(name, version)
        if job.scope != LIVE:
            return []
        return [_Wish(each, job.spec.folder, job.confinement) for each in job.spec.notify]


def _addresses(wish: _Wish) -> Iterator[Recipient]:
    limits = wish.confinement
    team = limits.team if limits else None
    for to in wish.notify.to:
        if limits and refusal_of_address(limits, to):  # Its runs fail for this, and say why.
            continue
        if isinstance(to, str):
            yield Recipient(to, team)
        else:
            # Only a relative path ties the message to a node that has the job's folder.
            in_folder = to.file and not os.path.isabs(to.file)
            yield Recipient((*to.place, wish.folder if in_folder else "/"), team)
