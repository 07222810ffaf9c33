"""Reads what a site is made of: its jobs, schedules and nodes."""

import json

from rota.errors import NotFoundError, did_you_mean
from rota.model.views import JobView, NodeView, Overview, Run, ScheduleView
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.operations.viewing import moment, run_views, schedule_views, utc
from rota.store import definitions, history, nodes, schedules
from rota.store.database import Transaction
from rota.store.definitions import Version

_SHOWN = 20


def jobs(session: Session) -> list[JobView]:
    with session.read() as tx:
        latest = {run.job: run for run in run_views(tx, list(history.latest_of_jobs(tx).values()))}
        return [_job(each, latest.get(each.name)) for each in definitions.current(tx, "job")]


def job_versions(session: Session, name: str) -> list[JobView]:
    """Oldest first, retired ones too."""
    with session.read() as tx:
        found = definitions.versions(tx, "job", printable(name))
        if not found:
            hint = did_you_mean(name, definitions.names(tx, "job"))
            raise NotFoundError(f'no job named "{name}".{hint}')
    return [_job(each, None) for each in found]


def _job(version: Version, last_run: Run | None) -> JobView:
    spec = json.loads(version.spec)
    return JobView(
        *(version.name, version.number, spec.get("description", ""), version.source),
        *(utc(version.created), moment(version.retired), spec, last_run),
    )


def list_schedules(session: Session) -> list[ScheduleView]:
    with session.read() as tx:
        return schedule_views(tx, schedules.every(tx))


def overview(session: Session) -> Overview:
    with session.read() as tx:
        return Overview(
            _nodes(tx),
            history.unfinished_counts(tx),
            run_views(tx, history.oldest_unfinished(tx, _SHOWN)),
            run_views(tx, history.recent_trouble(tx, tx.now - 86400, _SHOWN)),
            schedule_views(tx, schedules.soonest(tx, 5)),
        )


def _nodes(tx: Transaction) -> list[NodeView]:
    running = nodes.loads(tx)
    return [
        NodeView(
            *(each.id, each.host, each.pid, each.state, each.slots, running.get(each.id, 0)),
            each.queues.split(",") if each.queues else [],
            *(utc(each.started), utc(each.seen), tx.now - each.seen > each.lease),
        )
        for each in nodes.live(tx)
    ]
