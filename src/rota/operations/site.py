"""Reads what a site is made of: its jobs, schedules and nodes."""

from dataclasses import replace
from datetime import date
from typing import get_args
from zoneinfo import ZoneInfo

from rota.errors import InvalidError, NotFoundError, did_you_mean
from rota.model.views import DeadlineView, JobView, Overview, ScheduleState, ScheduleView
from rota.operations.access import EVERYONE, VIEWERS, allows
from rota.operations.cluster import node_views
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.operations.viewing import explained, job_view, schedule_views
from rota.store import deadlines, definitions, history, runs, schedules
from rota.store.database import Transaction
from rota.store.run_views import moment, run_views, utc

_SHOWN = 20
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
        return Overview(
            node_views(tx),
            history.unfinished_counts(tx),
            run_views(tx, runs.questions(tx, 100)),
            _deadlines(session, tx),
            explained(tx, history.oldest_unfinished(tx, _SHOWN)),
            run_views(tx, history.recent_trouble(tx, tx.now - 86400, _SHOWN)),
            schedule_views(tx, schedules.soonest(tx, 5)),
        )


def _deadlines(session: Session, tx: Transaction) -> list[DeadlineView]:
    if not (found := deadlines.nearest(tx, 50)):
        return []
    from rota.engine.catalog import Catalog
    from rota.engine.deadlines import expected_end
    from rota.engine.forecast import NEVER, Forecast

    forecast, views = Forecast(tx, Catalog(tx, session.cache)), []
    its_run = {run.id: run for run in runs.by_id(tx, [due.run or 0 for due in found])}
    for due in found:
        if (end := expected_end(forecast, tx, due, its_run.get(due.run or 0))) is not None:
            late = due.instant - due.margin < end
            views.append(
                DeadlineView(
                    *(due.job, date.fromisoformat(due.date), due.run),
                    by=utc(due.instant).astimezone(ZoneInfo(due.zone)),
                    forecast=None if end == NEVER else moment(end, due.zone),
                    spare=None if end == NEVER else due.instant - end,
                    state="missed" if tx.now >= due.instant else "at_risk" if late else "on_time",
                )
            )
    return sorted(views, key=lambda each: -NEVER if each.spare is None else each.spare)
