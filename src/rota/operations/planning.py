"""The firings of a period, from files or from the live site."""

from datetime import date as Date
from datetime import datetime, time

from rota.definitions import checks
from rota.engine.catalog import Catalog
from rota.errors import NotFoundError, did_you_mean
from rota.model import planning
from rota.model.blackouts import InForce
from rota.model.planning import Standing
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.model.views import Plan
from rota.operations.access import ADMINS, VIEWERS, allows
from rota.operations.applying import Paths, sound_definitions
from rota.operations.session import Session
from rota.store import schedules
from rota.timing.clock_changes import place
from rota.timing.moments import parse_date
from rota.timing.zones import zone

Site = tuple[list[Standing], list[InForce]]


@allows(VIEWERS)
def plan(
    session: Session, first: Date | str, last: Date | str, paths: Paths = (), job: str | None = None
) -> Plan:
    if paths:
        session.require(ADMINS, "reading definitions, which runs code,")
    days = parse_date(first), parse_date(last)
    planning.check_period(*days)
    standing, blackouts = from_files(session, paths, days[0]) if paths else live(session)
    jobs = {each.timetable.schedule.job for each in standing}
    if job is not None and job not in jobs:
        raise NotFoundError(f'no schedule runs a job named "{job}".{did_you_mean(job, jobs)}')
    chosen = [each for each in standing if job in (None, each.timetable.schedule.job)]
    return planning.plan(chosen, blackouts, *days)


def live(session: Session) -> Site:
    with session.read() as tx:
        catalog, cursors, standing = Catalog(tx, session.cache), schedules.every(tx), []
        catalog.preload(cursor.definition for cursor in cursors)
        for cursor in cursors:
            schedule = catalog.version(Schedule, cursor.definition)
            timetable = Timetable(schedule, cursor.anchor, catalog.days(schedule.calendar))
            paused = cursor.state == "paused"
            standing.append(
                Standing(cursor.name, timetable, paused, cursor.fired, cursor.fired_until)
            )
        return standing, catalog.blackouts()


def from_files(session: Session, paths: Paths, first: Date) -> Site:
    """As if the files had been applied just as the period began."""
    bundle, specs = sound_definitions(session, paths)
    known, standing = checks.known_in(specs), []
    for (_, name), entry in bundle.entries.items():
        if isinstance(schedule := entry.spec, Schedule):
            timetable = Timetable(
                schedule, midnight(first, schedule.timezone), known.days(schedule.calendar)
            )
            standing.append(Standing(name, timetable, schedule.paused))
    return standing, checks.blackouts_in(specs, midnight(first, "UTC"))


def midnight(day: Date, timezone: str) -> float:
    return place(datetime.combine(day, time()), zone(timezone)).timestamp()
