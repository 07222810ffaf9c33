"""What the live site's schedules, blackouts and orders would keep through an `apply`."""

from typing import NamedTuple

from rota.definitions.checks.all_checks import Specs
from rota.engine.definitions.reschedule import notes_of, reschedule
from rota.engine.site_view import SiteView
from rota.model.blackouts import Blackout
from rota.model.planning import Standing
from rota.operations.definitions.views import why_unreadable
from rota.operations.session import Session
from rota.store import definitions


class Carried(NamedTuple):
    schedules: dict[str, Standing]
    anchors: dict[str, float]  # of blackouts
    notes: list[str]  # about firings that are moved or would be repeated


def carried_over(session: Session, specs: Specs, *, added_too: bool = False) -> Carried:
    """Only those that the site has already, unless `added_too`."""
    found = Carried({}, {}, [])
    if not session.database.exists():
        return found
    with session.read() as tx:
        site = SiteView(tx, session.cache)
        stored = {(each.kind, each.name) for each in definitions.current(tx)}
        gone = stored - specs.keys() if added_too else set()
        rescheduled = reschedule(site, specs, gone)
        found.notes.extend(notes_of(site, rescheduled, specs, gone))
        for each in rescheduled:
            if (added_too or each.before) and ("schedule", each.standing.name) in specs:
                found.schedules[each.standing.name] = each.standing
        for version in definitions.current(tx, "blackout"):
            new = specs.get(("blackout", version.name))
            if (
                isinstance(new, Blackout)
                and not why_unreadable(version)
                and new.starts == site.catalog.version(Blackout, version.id).starts
            ):
                found.anchors[version.name] = site.catalog.anchor_of(version)
    return found


def as_applied(session: Session, specs: Specs) -> Carried:
    """With the new ones too, as if they were stored now."""
    found = carried_over(session, specs, added_too=True)
    for (_, name), spec in specs.items():
        if isinstance(spec, Blackout):
            found.anchors.setdefault(name, session.now)
    return found
