"""Reads what a site is made of: its jobs, schedules and nodes."""

from dataclasses import replace
from typing import get_args

from rota.errors import InvalidError, NotFoundError, did_you_mean
from rota.model.views import DeadlineView, JobView, Overview, ScheduleState, ScheduleView, Totals
from rota.operations.access import EVERYONE, VIEWERS, allows
from rota.operations.cluster import node_views
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.operations.viewing import broken_definitions, explained, job_view, schedule_views
from rota.store import deadlines, definitions, history, runs, schedules, undone
from rota.store.deadlines import DeadlineRow
from rota.store.run_views import run_views
from rota.store.transactions import Transaction

# How many of each an overview lists. Its totals count them all.
_SHOWN = 20
_QUESTIONS = 100
_DEADLINES = 50
_UPCOMING = 5
_STATES = get_args(ScheduleState)


@allows(EVERYONE)
def jobs(session: Session, retired: bool = False) -> list[JobView]:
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
    kept = ("description", "params", "outputs", "timezone")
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


@allows(EVERYONE)
def list_schedules(
    session: Session,
    state: str | None = None,
    description: str | None = None,
    owner: str | None = None,
    job: str | None = None,
) -> list[ScheduleView]:
    if state is not None and state.lower() not in _STATES:
        raise InvalidError(f"a schedule's state is {', '.join(_STATES)}, not {state!r:.60}")
    with session.read() as tx:
        cursors = [
            each
            for each in schedules.every(tx)
            if (state or each.state).lower() == each.state
            and owner in (None, each.owner)
            and session.owner in (None, each.owner)
            and job in (None, each.job)
        ]
        views = schedule_views(tx, cursors)
    return [each for each in views if (description or "").casefold() in each.description.casefold()]


@allows(EVERYONE)
def get_schedule(session: Session, name: str) -> ScheduleView:
    with session.read() as tx:
        found = schedules.named(tx, [printable(name)])
        if found and session.owner in (None, found[0].owner):
            return schedule_views(tx, found)[0]
        hint = "" if session.owner else did_you_mean(name, definitions.names(tx, "schedule"))
    raise NotFoundError(f'no schedule named "{name}".{hint}')


@allows(VIEWERS)
def overview(session: Session) -> Overview:
    with session.read() as tx:
        trouble = undone.to_repair(tx)
        shown = {run.id: run for run in runs.by_id(tx, trouble[:_SHOWN])}
        nearest = deadlines.nearest(tx, _DEADLINES)
        forecasts = _forecasts(session, tx, nearest)
        # Of the deadlines that are not forecast here, the nodes' last word counts.
        further, further_late = deadlines.count_others(tx, [due.id for due in nearest])
        return Overview(
            nodes=node_views(tx),
            unfinished=history.unfinished_counts(tx),
            questions=run_views(tx, runs.questions(tx, _QUESTIONS)),
            deadlines=forecasts,
            active=explained(tx, history.first_unfinished(tx, _SHOWN)),
            trouble=run_views(tx, [shown[each] for each in trouble[:_SHOWN]]),
            upcoming=schedule_views(tx, schedules.soonest(tx, _UPCOMING)),
            totals=Totals(
                questions=history.count(tx, history.Filter(asking=True)),
                deadlines=len(forecasts) + further,
                late=sum(each.state != "on_time" for each in forecasts) + further_late,
                trouble=len(trouble),
                upcoming=schedules.count_coming(tx),
            ),
            broken=broken_definitions(tx),
        )


@allows(VIEWERS)
def list_deadlines(session: Session) -> list[DeadlineView]:
    """Every open deadline, the least time to spare first."""
    with session.read() as tx:
        return _forecasts(session, tx, deadlines.nearest(tx, 2**31))


def _forecasts(session: Session, tx: Transaction, found: list[DeadlineRow]) -> list[DeadlineView]:
    if not found:
        return []
    # A command that only reads should not wait for the engine to load unless it must.
    from rota.operations.forecasts import deadline_views

    return deadline_views(tx, session.cache, found)
