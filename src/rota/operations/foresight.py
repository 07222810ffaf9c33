"""Rehearses a period, and compares what a change does to it."""

from collections import defaultdict
from datetime import date as Date

from rota.definitions import checks
from rota.engine.catalog import parse
from rota.errors import InvalidError
from rota.model import planning
from rota.model.jobs import Job
from rota.model.planning import Standing
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.model.views import Alert, Comparison, Difference, Planned, Rehearsal
from rota.operations import planning as plans
from rota.operations.access import ADMINS, OPERATORS, allows
from rota.operations.applying import Paths, after_applying, sound_definitions
from rota.operations.rehearsal.playing import Progress, play
from rota.operations.rehearsal.what_if import WhatIf
from rota.operations.session import Session
from rota.store import definitions, schedules
from rota.timing.moments import parse_date


@allows(OPERATORS)
def rehearse(
    session: Session,
    first: Date | str,
    last: Date | str,
    paths: Paths = (),
    what_if: WhatIf | None = None,
    progress: Progress | None = None,
) -> Rehearsal:
    """The files' schedules or, with no files, the site's."""
    days, what_if = _period(first, last), what_if or WhatIf()
    if what_if.slots is not None and not 1 <= what_if.slots <= 100_000:
        raise InvalidError("slots must be from 1 to 100,000")
    if not paths:
        with session.read():
            specs = after_applying(session, ())
    else:
        session.require(ADMINS, "reading definitions, which runs code,")
        bundle, specs = sound_definitions(session, paths)
        specs = {k: spec for k, spec in specs.items() if k[0] != "schedule" or k in bundle.entries}
    return play(session, specs, days, what_if, progress)


@allows(ADMINS)
def compare(session: Session, first: Date | str, last: Date | str, paths: Paths) -> Comparison:
    """The live site against the same with these files applied."""
    days = _period(first, last)
    standing, blackouts = plans.live(session)
    old, new = after_applying(session, ()), after_applying(session, paths)
    before = planning.plan(standing, blackouts, *days)
    after = planning.plan(*_changed(session, standing, new), *days)
    alerts: list[Alert] = []
    differs = {k: s.stored() for k, s in new.items()} != {k: s.stored() for k, s in old.items()}
    if differs and any(isinstance(spec, Job) and spec.deadline for spec in new.values()):
        was, now = (play(session, each, days, WhatIf(), None).deadlines for each in (old, new))
        known = {(each.job, each.date): each.missed for each in was}
        alerts = [each for each in now if each.missed > known.get((each.job, each.date), -1)]
    return Comparison(_differences(before.firings, after.firings), alerts, after.warnings)


def _period(first: Date | str, last: Date | str) -> tuple[Date, Date]:
    days = parse_date(first), parse_date(last)
    planning.check_period(*days)
    return days


def _changed(session: Session, live: list[Standing], specs: checks.Standing) -> plans.Site:
    """What keeps its place through an `apply` keeps it here, so that it shows no difference."""
    known, old = checks.known_in(specs), {each.name: each for each in live}
    with session.read() as tx:
        anchors = {each.name: each.anchor for each in schedules.every(tx)}
        made = {v.name: (parse(v), v.created) for v in definitions.current(tx, "blackout")}
    standing, windows = [], []
    for (_, name), spec in specs.items():
        if isinstance(spec, Schedule):
            timetable = Timetable(spec, anchors.get(name, session.now), known.days(spec.calendar))
            was = old.get(name, Standing(name, timetable, spec.paused, 0, session.now))
            paused = was.paused if was.timetable.schedule.paused == spec.paused else spec.paused
            standing.append(was._replace(timetable=timetable, paused=paused))
    for each in checks.blackouts_in(specs, session.now):
        before, created = made.get(each.name, (None, 0.0))
        kept = (
            each.spec.windows(created, known.days(each.spec.calendar))
            if before and before.stored() == each.spec.stored()
            else None
        )
        windows.append(each._replace(windows=kept or each.windows))
    return standing, windows


def _differences(before: list[Planned], after: list[Planned]) -> list[Difference]:
    """A firing has moved if its schedule loses one and gains one within a few days."""
    going, coming = (
        {_key(each): each for each in side if each.outcome != "skip"} for side in (before, after)
    )
    skipped = [
        {(f.schedule, f.time): f for f in side if f.outcome == "skip"} for side in (before, after)
    ]
    pairs: dict[tuple[str, str], tuple[list[Planned], list[Planned]]] = defaultdict(
        lambda: ([], [])
    )
    for side, (own, other) in enumerate(((going, coming), (coming, going))):
        for each in (own[key] for key in own if key not in other):
            pairs[each.schedule, each.job][side].append(each)
    found: list[Difference] = []
    for lost, gained in pairs.values():
        while lost or gained:
            if lost and gained and abs((lost[-1].time - gained[-1].time).days) <= 4:
                found.append(Difference("moved", lost.pop(), gained.pop()))
            elif lost and (not gained or lost[-1].time > gained[-1].time):
                each = lost.pop()
                found.append(
                    Difference("removed", each, skipped[1].get((each.schedule, each.time)))
                )
            else:
                each = gained.pop()
                found.append(Difference("added", skipped[0].get((each.schedule, each.time)), each))
    return sorted(found, key=lambda each: min(f.time for f in (each.before, each.after) if f))


def _key(each: Planned) -> object:
    return each.schedule, each.job, each.time.timestamp(), each.date, each.outcome
