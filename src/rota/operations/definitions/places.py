"""Where each job stands in an estate: its team, its folder and its tags."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from rota.engine.site_view import SiteView
from rota.model.jobs import Job
from rota.operations.access import VIEWERS, allows
from rota.operations.session import Session
from rota.store import definitions


class Place(NamedTuple):
    team: str | None
    folder: str  # as people know it, such as finance/close
    tags: tuple[str, ...] = ()

    def matches(self, team: str | None, tag: str | None, folder: str | None) -> bool:
        """A folder takes in those below it."""
        is_within = folder is None or f"{self.folder}/".startswith(f"{folder.rstrip('/')}/")
        return is_within and team in (None, self.team) and (tag is None or tag.lower() in self.tags)


class Choices(NamedTuple):
    teams: list[str]
    tags: list[str]
    folders: list[str]


NOWHERE = Place(None, "")  # of a job that is retired, or cannot be read


def places_of(site: SiteView) -> dict[str, Place]:
    """Those of the current jobs in its sight."""
    memo = site.catalog.memo
    if "places" not in memo:
        memo["places"] = _places(site)
    every: dict[str, Place] = memo["places"]
    return every if site.sight.is_site else {j: every[j] for j in site.sight.jobs if j in every}


@allows(VIEWERS)
def every(session: Session) -> dict[str, Place]:
    with session.read() as tx:
        return places_of(SiteView(tx, session.cache, session.scope(tx)))


def choices_among(places: Mapping[str, Place]) -> Choices:
    """What a list of these jobs can be narrowed by."""
    found = set(places.values())
    return Choices(
        teams=sorted({each.team for each in found if each.team}),
        tags=sorted({tag for each in found for tag in each.tags}),
        folders=sorted({each.folder for each in found if each.folder}),
    )


def _places(site: SiteView) -> dict[str, Place]:
    site.catalog.preload_jobs()
    found: dict[str, Place] = {}
    by_estate: dict[str, dict[str, Job]] = {}
    for version in definitions.current(site.tx, "job"):
        found[version.name] = NOWHERE
        if spec := site.dates.job(version.name):
            # The source of a file that is in no estate is its path.
            estate = "" if posixpath.isabs(version.source) else version.source
            by_estate.setdefault(estate, {})[version.name] = spec
    for estate, jobs in by_estate.items():
        names = _short_names(estate, {spec.folder for spec in jobs.values()})
        for name, spec in jobs.items():
            found[name] = Place(spec.team, names[spec.folder], tuple(map(str.lower, spec.tags)))
    return found


def _short_names(estate: str, folders: set[str]) -> dict[str, str]:
    """A deployed folder counts from its release's top, and any other from what they all share."""
    applied = [each for each in folders if posixpath.isabs(each)]
    top = posixpath.commonpath(applied) if applied else "/"
    if not estate and top in applied:
        top = posixpath.dirname(top)
    below = {e: posixpath.relpath(e, top) if posixpath.isabs(e) else e for e in folders}
    return {each: posixpath.normpath(posixpath.join(estate, below[each])) for each in folders}
