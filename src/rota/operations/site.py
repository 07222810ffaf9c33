"""Reads what a site is made of: its jobs, schedules and nodes."""

from rota.errors import InvalidError, NotFoundError, did_you_mean
from rota.model.views import JobView, Overview, ScheduleView
from rota.operations.cluster import node_views
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.operations.viewing import explained, job_view, schedule_views
from rota.store import definitions, history, runs, schedules
from rota.store.run_views import run_views

_SHOWN = 20
_STATES = ("active", "paused", "finished")


def jobs(session: Session) -> list[JobView]:
    with session.read() as tx:
        latest = {run.job: run for run in run_views(tx, list(history.latest_of_jobs(tx).values()))}
        return [job_view(each, latest.get(each.name)) for each in definitions.current(tx, "job")]


def job_versions(session: Session, name: str) -> list[JobView]:
    """Oldest first, retired ones too."""
    with session.read() as tx:
        found = definitions.versions(tx, "job", printable(name))
        if not found:
            hint = did_you_mean(name, definitions.names(tx, "job"))
            raise NotFoundError(f'no job named "{name}".{hint}')
    return [job_view(each, None) for each in found]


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
            and job in (None, each.job)
        ]
        views = schedule_views(tx, cursors)
    return [each for each in views if (description or "").casefold() in each.description.casefold()]


def get_schedule(session: Session, name: str) -> ScheduleView:
    with session.read() as tx:
        if found := schedules.named(tx, [printable(name)]):
            return schedule_views(tx, found)[0]
        hint = did_you_mean(name, definitions.names(tx, "schedule"))
    raise NotFoundError(f'no schedule named "{name}".{hint}')


def overview(session: Session) -> Overview:
    with session.read() as tx:
        return Overview(
            node_views(tx),
            history.unfinished_counts(tx),
            run_views(tx, runs.questions(tx, 100)),
            explained(tx, history.oldest_unfinished(tx, _SHOWN)),
            run_views(tx, history.recent_trouble(tx, tx.now - 86400, _SHOWN)),
            schedule_views(tx, schedules.soonest(tx, 5)),
        )
