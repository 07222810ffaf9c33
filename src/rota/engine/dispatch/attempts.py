"""Turns a claimed run into an attempt that a runner can start."""

import shlex

from msgspec import structs

from rota.engine.change import Change
from rota.engine.definitions.parsed import JobRef
from rota.engine.files.handed import files_of
from rota.model import parameters
from rota.model.attempts import Attempt, Body
from rota.model.encoding import to_json
from rota.model.expressions import is_template
from rota.model.routing import read_routing_key
from rota.model.run_state import Filled
from rota.model.runs import RunRow
from rota.store.outbox import OutboxEntry

_MAX_SHARED = 10_000


class Attempts:
    """Runs of one job share one body, unless something was filled in or overridden for them."""

    def __init__(self) -> None:
        self._generation = -1
        self._shared: dict[tuple[int, str, str | None], Body] = {}

    def of(self, change: Change, run: RunRow) -> Attempt:
        params = to_json(change.params.values(run)) if parameters.shares(run) else run.params
        body = self._body(change, run)
        return Attempt(run.id, run.attempt, run.key, run.date, params, body, files_of(change, run))

    def _body(self, change: Change, run: RunRow) -> Body:
        if run.filled is not None or run.origin.overrides is not None:
            return _of_run(change, run)
        if self._generation != change.tx.revision or len(self._shared) > _MAX_SHARED:
            self._generation, self._shared = change.tx.revision, {}
        key = (run.version, run.job, run.release)
        if key not in self._shared:
            self._shared[key] = _of_run(change, run)
        return self._shared[key]


def _of_run(change: Change, run: RunRow) -> Body:
    settings, job, filled = change.settings(run), change.catalog.job_of(run), run.filled or Filled()
    return _build(change, job, job.folder, filled)._replace(
        resilient=settings.on_crash == "retry",
        log_level=settings.log_level,
        job=run.job,
        artifacts=filled.artifacts or job.spec.artifacts,
        fail_on_output=job.spec.fail_on_output,
    )


def outbox_body(
    change: Change,
    job: JobRef,
    entry: OutboxEntry,
    filled: Filled | None,
    call: str,
    timeout: float,
) -> Body:
    """For one of Rota's own functions, called with the job's folder, user and environment.

    If that function goes on to import a job's code, the caller must name the job in the body.
    """
    filled = filled or Filled()
    if filled.env is None:
        env = {name: value for name, value in job.spec.env.items() if not is_template(value)}
        filled = structs.replace(filled, env=env)
    if filled.cwd is None and is_template(job.spec.cwd):
        filled = structs.replace(filled, cwd=".")
    return _build(change, job, read_routing_key(entry.routing_key).folder, filled)._replace(
        argv=None,
        call=call,
        stdin=None,
        timeout=timeout,
        resilient=True,
        param_types={},
        own_modules=(call.partition(":")[0],),
    )


def _build(change: Change, ref: JobRef, folder: str, filled: Filled) -> Body:
    job = ref.spec
    command = filled.run or job.run
    if isinstance(command, str):
        command = (*shlex.split(job.shell), "-c", command)
    return Body(
        argv=None if command is None else tuple(command),
        call=job.call,
        folder=folder,
        cwd=job.cwd if filled.cwd is None else filled.cwd,
        env=job.env if filled.env is None else filled.env,
        pass_env=job.pass_env,
        secrets={name: secret.place for name, secret in job.secrets.items()},
        stdin=job.stdin if filled.stdin is None else filled.stdin,
        user=ref.user,
        timeout=job.timeout,
        resilient=False,
        log_level=job.log_level,
        param_types={name: param.type for name, param in job.params.items()},
        generation=change.tx.revision,
        system_id=change.tx.identity,
        confinement=ref.confinement,
    )
