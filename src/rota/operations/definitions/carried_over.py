"""What the live site's schedules and blackouts would keep through an `apply`."""

from typing import NamedTuple

from rota.definitions.checks.all_checks import Specs, known_in
from rota.engine.definitions.apply import place_after_change
from rota.engine.definitions.catalog import Catalog
from rota.model.blackouts import Blackout
from rota.model.placing import first_place
from rota.model.planning import Standing
from rota.model.schedules import Schedule
from rota.operations.definitions.views import keys_of, why_unreadable
from rota.operations.session import Session
from rota.store import definitions, schedules


class Carried(NamedTuple):
    schedules: dict[str, Standing]
    anchors: dict[str, float]  # of blackouts


def carried_over(session: Session, specs: Specs) -> Carried:
    """Only those that the site has already."""
    found, days = Carried({}, {}), known_in(specs).days
    if not session.database.exists():
        return found
    with session.read() as tx:
        catalog, rows = Catalog(tx, session.cache), schedules.every(tx)
        catalog.preload(row.definition for row in rows)
        stored = {each.id: each for each in definitions.current(tx, "schedule")}
        for row in rows:
            if isinstance(spec := specs.get(("schedule", row.name)), Schedule):
                place = place_after_change(tx, catalog, row, spec, days(spec.calendar))
                same = bool(keys_of(stored[row.definition]).get("paused")) == spec.paused
                paused = row.state == "paused" if same else spec.paused
                found.schedules[row.name] = Standing(
                    row.name, place.timetable, paused, place.fired, place.fired_until
                )
        for each in definitions.current(tx, "blackout"):
            new = specs.get(("blackout", each.name))
            if (
                isinstance(new, Blackout)
                and not why_unreadable(each)
                and new.starts == catalog.version(Blackout, each.id).starts
            ):
                found.anchors[each.name] = catalog.anchor_of(each)
    return found


def as_applied(session: Session, specs: Specs) -> Carried:
    """With the new ones too, as if they were stored now."""
    found, days, now = carried_over(session, specs), known_in(specs).days, session.now
    for (_, name), spec in specs.items():
        if isinstance(spec, Blackout):
            found.anchors.setdefault(name, now)
        elif isinstance(spec, Schedule) and name not in found.schedules:
            timetable, fired_until, fired = first_place(spec, days(spec.calendar), now)
            found.schedules[name] = Standing(name, timetable, spec.paused, fired, fired_until)
    return found
