"""Reads the applied jobs, and sets their log levels."""

from dataclasses import replace

from rota.errors import NotFoundError, did_you_mean
from rota.model.views import JobView
from rota.operations.access import EVERYONE, OPERATORS, VIEWERS, allows
from rota.operations.arguments import printable
from rota.operations.definitions import edits
from rota.operations.definitions.tags import jobs_tagged
from rota.operations.definitions.views import job_view
from rota.operations.session import Session
from rota.store import definitions, history
from rota.store.run_views import run_views


@allows(EVERYONE)
def list_jobs(session: Session, retired: bool = False, tag: str | None = None) -> list[JobView]:
    found = _every_job(session, retired)
    if tag is None:
        return found
    with session.read() as tx:
        tagged = jobs_tagged(session, tx, tag)
    return [each for each in found if each.name in tagged]


def _every_job(session: Session, retired: bool) -> list[JobView]:
    if retired:
        session.require(VIEWERS, "listing retired jobs")
    with session.read() as tx:
        if session.owner is not None:  # it is told only what it needs in order to submit
            found = (job_view(each, None) for each in definitions.current(tx, "job"))
            return [_outline(each) for each in found if session.may_start(each.name)]
        latest = {run.job: run for run in run_views(tx, list(history.latest_of_jobs(tx).values()))}
        listed = definitions.current(tx, "job") + (definitions.gone(tx, "job") if retired else [])
        return [job_view(each, latest.get(each.name)) for each in listed]


@allows(EVERYONE)
def get_job(session: Session, name: str) -> JobView:
    with session.read() as tx:
        found = definitions.named(tx, "job", printable(name))
        if found and session.may_start(name):
            return _outline(job_view(found, None)) if session.owner else job_view(found, None)
        hint = "" if session.owner else did_you_mean(name, definitions.names(tx, "job"))
    raise NotFoundError(f'no job named "{name:.200}".{hint}')


def _outline(job: JobView) -> JobView:
    kept = ("description", "params", "outputs", "timezone", "tags")
    return replace(
        job, source="", definition={k: v for k, v in job.definition.items() if k in kept}
    )


@allows(VIEWERS)
def job_versions(session: Session, name: str) -> list[JobView]:
    """Oldest first, retired ones too."""
    with session.read() as tx:
        found = definitions.versions(tx, "job", printable(name))
        if not found:
            hint = did_you_mean(name, definitions.names(tx, "job"))
            raise NotFoundError(f'no job named "{name}".{hint}')
    return [job_view(each, None) for each in found]


@allows(OPERATORS)
def set_log_level(session: Session, job: str, level: str) -> JobView:
    with session.change() as change:
        edits.amend(change, edits.current(change, "job", job), {"log_level": level})
        return job_view(edits.current(change, "job", job), None)
