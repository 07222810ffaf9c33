"""The firings of a period, from files or from the live site."""

from collections.abc import Iterator
from datetime import date as Date
from datetime import datetime, time, timedelta

from rota.definitions import checks
from rota.engine.catalog import Catalog
from rota.errors import NotFoundError, did_you_mean
from rota.model import planning
from rota.model.blackouts import InForce
from rota.model.planning import Standing
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.model.views import Closures, Holiday, Plan, Window
from rota.operations.access import ADMINS, VIEWERS, allows
from rota.operations.applying import Paths, sound_definitions
from rota.operations.session import Session
from rota.store import schedules
from rota.timing.clock_changes import place
from rota.timing.ticks import TICK
from rota.timing.zones import zone

Site = tuple[list[Standing], list[InForce]]


@allows(VIEWERS)
def plan(
    session: Session, first: Date | str, last: Date | str, paths: Paths = (), job: str | None = None
) -> Plan:
    if paths:
        session.require(ADMINS, "reading definitions, which runs code,")
    days = planning.read_period(first, last)
    standing, blackouts = from_files(session, paths, days[0]) if paths else live(session)
    jobs = {each.timetable.schedule.job for each in standing}
    if job is not None and job not in jobs:
        raise NotFoundError(f'no schedule runs a job named "{job}".{did_you_mean(job, jobs)}')
    chosen = [each for each in standing if job in (None, each.timetable.schedule.job)]
    return planning.plan(chosen, blackouts, *days)


@allows(VIEWERS)
def closures(session: Session, first: Date | str, last: Date | str) -> Closures:
    days = planning.read_period(first, last)
    with session.read() as tx:
        catalog = Catalog(tx, session.cache)
        calendars = {name: catalog.days(name) for name in catalog.names("calendar")}
        blackouts = catalog.blackouts()
    holidays = [
        Holiday(name, day, calendar.why_closed(day))
        for name, calendar in calendars.items()
        for day in sorted(calendar.closed)
        if days[0] <= day <= days[1] and not calendar.is_open(day)
    ]
    return Closures(holidays, [found for each in blackouts for found in _windows(each, *days)])


def _windows(blackout: InForce, first: Date, last: Date) -> Iterator[Window]:
    starts, lasts = blackout.windows
    timezone = blackout.spec.timezone
    after, end = midnight(first, timezone) - lasts, midnight(last + timedelta(1), timezone)
    while (start := starts.next_after(after)) is not None and start < end:
        begins, ends = (datetime.fromtimestamp(t, zone(timezone)) for t in (start, start + lasts))
        yield Window(blackout.name, begins, ends)
        after = midnight(begins.date() + timedelta(1), timezone) - TICK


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
