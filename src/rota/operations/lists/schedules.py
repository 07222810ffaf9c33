"""Finds schedules, each with its state."""

from collections.abc import Sequence

from rota.engine.definitions.catalog import Catalog
from rota.errors import UnreadableError
from rota.model.schedules import Schedule
from rota.model.views import ScheduleView
from rota.operations.access import EVERYONE, allows
from rota.operations.lists.filters import Filters, Found, counted, narrowed_scope
from rota.operations.schedules.views import schedule_views
from rota.operations.session import Session
from rota.store import files, schedules

_STATES = ("active", "paused", "finished", "broken")


@allows(EVERYONE)
def find(session: Session, wanted: Filters, job: str | None = None) -> Found:
    """One that cannot fire is `broken`, whatever its state."""
    with session.read() as tx:
        catalog, problems = Catalog(tx, session.cache), files.problems(tx)
        rows = schedules.every(tx, narrowed_scope(session, tx, wanted))
        rows = [row for row in rows if job in (None, row.job)]
        catalog.preload(row.definition for row in rows)
        states, matches = {}, wanted.matcher()
        for row in rows:
            try:
                description = catalog.version(Schedule, row.definition).description
                state = "broken" if row.error or row.name in problems else row.state
            except UnreadableError:
                description, state = "", "broken"
            if not wanted.words or matches([row.name, row.job], description):
                states[row.name] = state
    return counted(states, wanted, _STATES)


@allows(EVERYONE)
def named(session: Session, names: Sequence[str]) -> list[ScheduleView]:
    """Those that are still there, in the same order."""
    with session.read() as tx:
        scope, rows = session.scope(tx), schedules.named(tx, ["", *names])
        rows.sort(key=lambda row: names.index(row.name))
        return schedule_views(tx, [row for row in rows if scope.has(row.job, row.owner)])
