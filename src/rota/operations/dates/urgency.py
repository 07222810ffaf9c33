"""Puts failures in order of the time that is left to act on each."""

import math
from collections import deque
from contextlib import suppress
from functools import partial

from rota.engine.deadlines.forecast import Forecast
from rota.engine.site_view import SiteView
from rota.errors import InvalidError, UnreadableError
from rota.model.memo import Memo
from rota.model.views import Run
from rota.model.views.boards import Urgency
from rota.operations.access import VIEWERS, allows
from rota.operations.dates.dependents import waits_below
from rota.operations.dates.neighbours import in_sight
from rota.operations.session import Session
from rota.store import deadlines, runs, undone
from rota.store.job_dates import Key
from rota.store.run_views import run_views

_MAX_WEIGHED = 2000  # failures, in the order of `rota status`
_Latest = tuple[float, str]  # when a job date must start, and whose deadline says so
_NO_HURRY: _Latest = math.inf, ""


@allows(VIEWERS)
def most_urgent(session: Session, most: int) -> list[tuple[Run, Urgency]]:
    """Of what is to repair. Those that no deadline hangs on come last, the blocking ones first."""
    with session.read() as tx:
        site = SiteView(tx, session.cache, session.scope(tx))
        ids = undone.to_repair(tx, site.sight)[:_MAX_WEIGHED]
        found = {run.id: run for run in runs.by_id(tx, ids)} if ids else {}
        keys = {id: (found[id].top_job, found[id].date) for id in ids}
        needs = _Needs(site, list(dict.fromkeys(keys.values())))
        ids.sort(key=lambda id: (needs.latest_start(keys[id])[0], not needs.below[keys[id]]))
        views = run_views(tx, [found[id] for id in ids[:most]])
        return [(run, needs.urgency(keys[run.id])) for run in views]


class _Needs:
    def __init__(self, site: SiteView, failed: list[Key]) -> None:
        self._site, self._estimates, self._known = site, Forecast(site).estimates(), Memo[_Latest]()
        self._deadlines = {
            (each.job, each.date): each.instant - each.margin
            for each in deadlines.nearest(site.tx, site.sight, 2**31)
            if each.instant > site.now
        }
        self.below: dict[Key, list[Key]] = {key: [] for key in failed}
        # A stored date that makes no sense has nothing below it.
        with suppress(InvalidError, UnreadableError, ValueError, OverflowError):
            self.below = waits_below(site, failed)

    def latest_start(self, key: Key) -> _Latest:
        if not self._deadlines:
            return _NO_HURRY
        return self._known.get(key, partial(self._latest_start, key), _NO_HURRY)

    def _latest_start(self, key: Key) -> _Latest:
        own = (self._deadlines[key], key[0]) if key in self._deadlines else _NO_HURRY
        end, whose = min([own, *map(self.latest_start, self.below[key])])
        spec = self._site.dates.job(key[0]) if whose else None
        return end - (self._estimates.of_job(key[0], spec) if spec else 0.0), whose

    def urgency(self, key: Key) -> Urgency:
        reached, todo = {key: None}, deque([key])
        while todo:
            fresh = [each for each in self.below[todo.popleft()] if each not in reached]
            reached |= dict.fromkeys(fresh)
            todo += fresh
        seen = in_sight(self._site, list(reached)[1:])
        names = [job if day == key[1] else f"{job}@{day}" for job, day in seen]
        start, whose = self.latest_start(key)
        return Urgency(start if whose else None, whose or None, names)
