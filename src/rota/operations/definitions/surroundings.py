"""What stands around one job."""

from typing import NamedTuple

from rota.engine.dates.graph import Link, graph_of
from rota.engine.site_view import SiteView
from rota.errors import RotaError
from rota.model.after import job_of
from rota.operations.access import VIEWERS, allows
from rota.operations.definitions.places import NOWHERE, Place, places_of
from rota.operations.reach import require_job
from rota.operations.session import Session


class Tie(NamedTuple):
    job: str
    how: str  # empty for a plain `after`
    is_own: bool


class Surroundings(NamedTuple):
    place: Place
    release: str | None
    needs: list[Tie]
    needed_by: list[Tie]


@allows(VIEWERS)
def of_job(session: Session, job: str) -> Surroundings:
    with session.read() as tx:
        require_job(session, tx, job)
        site = SiteView(tx, session.cache, session.scope(tx))
        graph = graph_of(site)
        try:
            release = site.catalog.job(job).release
        except RotaError:  # It is retired, or cannot be read.
            release = None
        above = [_tie(site, job_of(e.needs), e) for e in graph.links_from(site, job)]
        below = [_tie(site, each.job, each) for each in graph.links_to(site, job)]
        place = places_of(site).get(job, NOWHERE)
    return Surroundings(place, release, sorted(set(above)), sorted(set(below)))


def _tie(site: SiteView, other: str, link: Link) -> Tie:
    if not site.sight.has_job(other):
        return Tie(other, "another team's", False)
    entry, part = link.entry, link.needs.partition("/")[2]
    words = [
        {"trigger": "by a trigger", "wait_for": "by its signal", "step": "at a step"}.get(link.by),
        part and f"its step {part}",
        link.status != "succeeded" and f"once {link.status}",
        entry and entry.date and "of an earlier date",
        entry and entry.dates and f"the whole {entry.dates}",
        entry and entry.if_due and "if due",
    ]
    return Tie(other, ", ".join(each for each in words if isinstance(each, str) and each), True)
