"""Finds jobs, each with the status of its last run."""

from collections.abc import Sequence

from rota.engine.site_view import SiteView
from rota.errors import UnreadableError
from rota.model.jobs import Job
from rota.model.statuses import STATUSES
from rota.model.views import JobView
from rota.operations.access import EVERYONE, allows
from rota.operations.definitions.jobs import outline
from rota.operations.definitions.views import job_view
from rota.operations.lists.filters import Filters, Found, counted, narrowed_scope, places_in_reach
from rota.operations.reach import may_start
from rota.operations.session import Session
from rota.store import definitions, history, runs
from rota.store.run_views import run_views

NEVER_RUN = "never-run"


@allows(EVERYONE)
def find(session: Session, wanted: Filters) -> Found:
    with session.read() as tx:
        scope, site = narrowed_scope(session, tx, wanted), SiteView(tx, session.cache)
        places = places_in_reach(session, tx)
        names = [job for job in places if scope.has_job(job) or scope.may_own(job)]
        if wanted.words:
            matches = wanted.matcher()
            names = [job for job in names if matches([job], _description(site, job))]
        latest = history.latest_ids(tx, session.scope(tx), names)
        by_id = history.statuses_of(tx, list(latest.values()))
    statuses = {job: by_id.get(latest.get(job, 0), NEVER_RUN) for job in names}
    return counted(statuses, wanted, (*STATUSES, NEVER_RUN))


def _description(site: SiteView, job: str) -> str:
    try:
        found = site.catalog.find("job", job)
    except UnreadableError:
        return ""
    return found.spec.description if found and isinstance(found.spec, Job) else ""


@allows(EVERYONE)
def named(session: Session, names: Sequence[str]) -> list[JobView]:
    """Those that are still there, in the same order."""
    with session.read() as tx:
        scope, allowed = session.scope(tx), [job for job in names if may_start(session, tx, job)]
        ids = list(history.latest_ids(tx, scope, allowed).values())
        latest = {run.job: run for run in run_views(tx, runs.by_id(tx, ids))}
        versions = filter(None, (definitions.named(tx, "job", job) for job in allowed))
        views = [job_view(each, latest.get(each.name)) for each in versions]
    return [view if scope.has_job(view.name) else outline(view) for view in views]
