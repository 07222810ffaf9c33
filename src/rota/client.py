"""The Python face of a site."""

import datetime as dt
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar
from weakref import WeakSet

from rota import operations
from rota.errors import DatabaseError
from rota.listening import POLL, Listening
from rota.model.views import (
    Applied,
    BlackoutView,
    Event,
    JobView,
    LockView,
    LogPiece,
    NodeView,
    Overview,
    Plan,
    QueueView,
    Run,
    ScheduleView,
    Signaled,
)
from rota.operations.events import EventSearch
from rota.operations.queries import MAX_PAGE, Search
from rota.operations.session import Session
from rota.store.database import Database, default_url

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Path = str | os.PathLike[str]
_Ranges = Sequence[Mapping[str, Any]]
_RunRef = int | str | Run


def connect(url: _Path | None = None) -> "Client":
    """A client for a SQLite file or a postgresql:// URL; by default $ROTA_DB, or else rota.db."""
    return Client(Session(Database(default_url(url))))


class Client:
    """Safe to share between threads. A run is named by its id, by `JOB@DATE`, or by itself."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._listening: WeakSet[Listening] = WeakSet()

    def _do(
        self, operation: Callable[Concatenate[Session, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        return operation(self._session, *args, **kwargs)

    def close(self) -> None:
        for each in list(self._listening):
            each.remove()
        self._session.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Definitions

    def apply(self, *paths: _Path, take_over: bool = False) -> Applied:
        """Make the site match these files and folders: all of it, or on an error nothing."""
        return self._do(operations.applying.apply, paths, take_over)

    def check(self, *paths: _Path) -> Applied:
        """What `apply` would do. Raises `DefinitionError` with every problem."""
        return self._do(operations.applying.check, paths)

    def jobs(self) -> list[JobView]:
        return self._do(operations.site.jobs)

    def job_versions(self, name: str) -> list[JobView]:
        """Every version, oldest first, even of a job that is retired."""
        return self._do(operations.site.job_versions, name)

    def set_log_level(self, job: str, level: str) -> JobView:
        """For the job's runs from now on, until its entry in its file changes."""
        return self._do(operations.scheduling.set_log_level, job, level)

    # Schedules, blackouts and signals

    def schedules(
        self,
        *,
        state: str | None = None,
        description: str | None = None,
        owner: str | None = None,
        job: str | None = None,
    ) -> list[ScheduleView]:
        """`description` is a text to look for, in any letter case."""
        return self._do(operations.site.list_schedules, state, description, owner, job)

    def get_schedule(self, name: str) -> ScheduleView:
        return self._do(operations.site.get_schedule, name)

    def add_schedule(self, job: str, *, name: str | None = None, **keys: Any) -> ScheduleView:
        """The keys are those of a schedule in YAML; write `except` as `except_`."""
        return self._do(operations.scheduling.add, job, name, keys)

    def change_schedule(self, name: str, **keys: Any) -> ScheduleView:
        """Set these keys, and take away those that are None."""
        return self._do(operations.scheduling.amend, name, keys)

    def change_filters(self, name: str, *, add: _Ranges = (), remove: _Ranges = ()) -> ScheduleView:
        """Each filter is a mapping with `from` and `to`."""
        return self._do(operations.scheduling.amend_filters, name, add, remove)

    def remove_schedule(self, name: str) -> None:
        self._do(operations.scheduling.remove, name)

    def pause(self, schedule: str, reason: str | None = None) -> ScheduleView:
        return self._do(operations.scheduling.pause, schedule, reason)

    def resume(
        self, schedule: str, reason: str | None = None, *, replay: bool = False
    ) -> ScheduleView:
        """With `replay` it runs once now, if the pause skipped any firing."""
        return self._do(operations.scheduling.resume, schedule, replay, reason)

    def cancel_runs_of(self, schedule: str, reason: str | None = None) -> list[int]:
        return self._do(operations.scheduling.cancel_runs, schedule, reason)

    def blackouts(self) -> list[BlackoutView]:
        return self._do(operations.blackouts.list_blackouts)

    def add_blackout(self, name: str, **keys: Any) -> BlackoutView:
        """The keys are those of a blackout in YAML; write `from` as `from_`."""
        return self._do(operations.blackouts.add, name, keys)

    def change_blackout(self, name: str, **keys: Any) -> BlackoutView:
        return self._do(operations.blackouts.amend, name, keys)

    def remove_blackout(self, name: str) -> None:
        self._do(operations.blackouts.remove, name)

    def signal(
        self,
        name: str,
        date: dt.date | str | None = None,
        *,
        to: Sequence[str] = (),
        reason: str | None = None,
    ) -> Signaled:
        """Send a signal to everyone, or only `to` the triggers of these schedules."""
        return self._do(operations.scheduling.signal, name, date, to, reason)

    def plan(
        self, first: dt.date | str, last: dt.date | str, *paths: _Path, job: str | None = None
    ) -> Plan:
        """Every firing from `first` to `last`, both included: of these files, or of the site."""
        return self._do(operations.planning.plan, first, last, paths, job)

    # Starting and steering runs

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

    def cancel(self, run: _RunRef, reason: str | None = None) -> Run:
        """End a run that has not started, or ask one that has to stop."""
        return self._do(operations.control.cancel, _ref(run), reason)

    def kill(self, run: _RunRef, reason: str | None = None) -> Run:
        """End the run's whole process group, by force after 5 seconds."""
        return self._do(operations.control.kill, _ref(run), reason)

    def hold(self, run: _RunRef, reason: str | None = None) -> Run:
        return self._do(operations.control.hold, _ref(run), reason)

    def release(self, run: _RunRef, reason: str | None = None) -> Run:
        return self._do(operations.control.release, _ref(run), reason)

    def answer(self, run: _RunRef, yes: bool, reason: str | None = None) -> Run:
        """Answer the question that the run, or one run below it, waits on."""
        return self._do(operations.repair.answer, _ref(run), yes, reason)

    def rerun(
        self,
        run: _RunRef,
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
            operations.repair.rerun, _ref(run), reason, failed, from_step, latest, cascade, force
        )

    def set_ok(self, run: _RunRef, reason: str, *, outputs: Mapping[str, Any] | None = None) -> Run:
        """Count a run that did not succeed as succeeded. It stays visibly `forced`."""
        return self._do(operations.repair.set_ok, _ref(run), reason, outputs)

    def finish(
        self,
        run: _RunRef,
        reason: str | None = None,
        *,
        ok: bool = True,
        code: int | None = None,
        outputs: Mapping[str, Any] | None = None,
    ) -> Run:
        """End a run that waits for word from outside."""
        return self._do(operations.repair.finish, _ref(run), reason, ok, code, outputs)

    def variables(self) -> dict[str, Any]:
        return self._do(operations.variables.every)

    def set_variable(self, name: str, value: Any) -> None:
        self._do(operations.variables.put, name, value)

    def remove_variable(self, name: str) -> None:
        self._do(operations.variables.remove, name)

    def remove(self, *runs: _RunRef, reason: str | None = None) -> list[int]:
        """Erase ended runs with their logs, and give their ids. Of several, pass over the rest."""
        return self._do(operations.control.remove, [_ref(run) for run in runs], reason)

    def remove_matching(self, *, reason: str | None = None, **search: Any) -> int:
        """Erase every ended top-level run that `runs` would give, and say how many."""
        return self._do(operations.control.remove_matching, Search(**search), reason)

    # Reading

    def get(self, run: _RunRef) -> Run:
        return self._do(operations.queries.get, _ref(run))

    def tree(self, run: _RunRef) -> list[Run]:
        """The run and every run below it, oldest first."""
        return self._do(operations.queries.tree, _ref(run))

    def wait(self, run: _RunRef, timeout: float | None = None) -> Run:
        """The run, once it has ended. Raises `TimeoutError` after `timeout` seconds."""
        run, began = self._id(run), time.monotonic()
        while not self._do(operations.queries.has_ended, run):
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"run {run} has not ended after {timeout:g} s")
            time.sleep(min(max(0.002, waited / 25), 0.2))
        return self.get(run)

    def runs(self, *, limit: int | None = None, **search: Any) -> Iterator[Run]:
        """Newest first, a page at a time.

        Search by `job`, `status` (one or several), `schedule`, `owner`, `parent`, `date`,
        `return_code`, `ids`, `top` (no child runs), and `since` and `until` (when it was due).
        """
        wanted, before = Search(**search), None
        while limit is None or limit > 0:
            size = MAX_PAGE if limit is None else min(limit, MAX_PAGE)
            found = self._do(operations.queries.page, wanted, before, size)
            yield from found
            if len(found) < size:
                return
            before, limit = found[-1].id, None if limit is None else limit - size

    def count(self, **search: Any) -> int:
        """How many `runs` would give."""
        return self._do(operations.queries.count, Search(**search))

    def logs(
        self,
        run: _RunRef,
        *,
        stream: Literal["out", "err"] | None = None,
        tail: int | None = None,
        follow: bool = False,
        after: LogPiece | None = None,
    ) -> Iterator[LogPiece]:
        """The log in pieces: all of it, its last `tail` lines, or what came `after` a piece.

        With `follow` it goes on until the run has ended.
        """
        run = self._id(run)
        for piece in self._do(operations.logs.tail, run, tail, stream) if tail is not None else ():
            yield (after := piece)
        while True:
            last_look = not follow or self._do(operations.queries.has_ended, run)
            while pieces := self._do(operations.logs.read, run, *_place_after(after)):
                yield from (piece for piece in pieces if stream in (None, piece.stream))
                after = pieces[-1]
            if last_look:
                return
            time.sleep(0.1)

    def history(self, run: _RunRef, *, at_log_level: bool = False) -> list[Event]:
        """Everything that has happened to the run, or as much as its `log_level` asks for."""
        return self._do(operations.queries.events_of, _ref(run), at_log_level)

    def events(self, after: int = 0, *, follow: bool = False, **search: Any) -> Iterator[Event]:
        """Every event past the cursor, oldest first. With `follow` it waits for more, for ever.

        Search by `types` (names or globs), `job`, `schedule`, `run` and `actor`, or with
        `audit=True` for what people did.
        """
        wanted, began = EventSearch(**search), False
        while True:
            try:
                page = self._do(operations.events.page, wanted, after)
            except DatabaseError:
                if not (follow and began):
                    raise
                time.sleep(1)
                continue
            yield from page.events
            after, began = page.cursor, True
            if not page.more and not follow:
                return
            time.sleep(0 if page.more else POLL)

    def listen(
        self,
        function: Callable[[Event], object],
        types: str | Sequence[str] | None = None,
        *,
        after: int | None = None,
        **search: Any,
    ) -> Listening:
        """Call `function` with each event from now on, or `after` a cursor, from every node."""
        wanted = EventSearch(types, **search)
        now = self._do(operations.events.page, wanted).cursor
        read = partial(self._do, operations.events.page, wanted)
        self._listening.add(made := Listening(function, read, now if after is None else after))
        return made

    # Nodes, queues and locks

    def nodes(self, *, gone: bool = False) -> list[NodeView]:
        """With `gone`, also the latest that have stopped or were lost."""
        return self._do(operations.cluster.list_nodes, gone)

    def drain(self, node: int, reason: str | None = None) -> NodeView:
        """Have a node take no more work, and end once its runs have."""
        return self._do(operations.cluster.drain, node, reason)

    def queues(self) -> list[QueueView]:
        return self._do(operations.cluster.list_queues)

    def hold_queue(self, queue: str, reason: str | None = None) -> QueueView:
        """Start nothing more from it, or with `*` from any."""
        return self._do(operations.cluster.hold_queue, queue, reason)

    def release_queue(self, queue: str, reason: str | None = None) -> QueueView:
        return self._do(operations.cluster.release_queue, queue, reason)

    def locks(self) -> list[LockView]:
        return self._do(operations.cluster.list_locks)

    def status(self) -> Overview:
        return self._do(operations.site.overview)

    def _id(self, run: _RunRef) -> int:
        ref = _ref(run)
        return ref if isinstance(ref, int) else self.get(ref).id


def _ref(run: _RunRef) -> int | str:
    return run.id if isinstance(run, Run) else run


def _place_after(piece: LogPiece | None) -> tuple[int, int]:
    return (piece.attempt, piece.offset + len(piece.data)) if piece else (1, 0)
