"""Finds events in the audit trail."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from rota.model.statuses import STATUSES
from rota.model.views import Event
from rota.model.views.runs import event_of
from rota.operations.access import VIEWERS, allows
from rota.operations.arguments import printable, whole
from rota.operations.lists.filters import Filters, narrowed_scope
from rota.operations.session import Session
from rota.operations.site.events import EventSearch, event_filter
from rota.store import event_sieves, events, history
from rota.store.event_sieves import Period
from rota.store.scope import ALWAYS, both
from rota.store.transactions import Transaction

# Rota's own events are too many to sift at once, so a page looks through this many, twice at most.
STRETCH = 25_000


@dataclass(frozen=True)
class AuditFilters:
    common: Filters  # Its statuses are those that the events' runs have now.
    more: EventSearch
    zone: tzinfo  # in which an event with no business date has its day
    job: str | None = None  # with its steps and schedules


class Listed(NamedTuple):
    events: list[Event]
    before: int | None  # for the next page, if there may be more


@allows(VIEWERS)
def page(session: Session, wanted: AuditFilters, before: int | None, limit: int) -> Listed:
    """Newest first. A page can be short, or empty, and still have another after it."""
    with session.read() as tx:
        period = _period(wanted)
        search = _search(session, tx, wanted, period)
        cursor = min(whole(before or 2**62), events.head(tx) + 1)
        is_long = _is_long(tx, search)
        found: list[events.EventRow] = []
        for is_second in (False, True):
            if period and is_second:
                dates = history.dates_between(tx, period.first, period.last)
                cursor = event_sieves.newest_within(tx, period, dates, cursor) + 1
            floor = max(cursor - STRETCH, 0) if is_long else 0
            found += events.before(tx, cursor, search, limit + 1 - len(found), floor)
            cursor = found[limit - 1].id if len(found) > limit else floor
            if len(found) > limit or not cursor:
                break
    return Listed([event_of(row) for row in found[:limit]], cursor or None)


def _is_long(tx: Transaction, search: events.Filter) -> bool:
    """Whether it has very many events to sift."""
    if search.audit or search.sieve is ALWAYS:
        return False
    return events.count(tx, search._replace(sieve=ALWAYS), STRETCH) >= STRETCH


def _period(wanted: AuditFilters) -> Period | None:
    if (dates := wanted.common.dates()) is None:
        return None
    first, last = (datetime.combine(date.fromisoformat(e), time(), wanted.zone) for e in dates)
    return Period(*dates, first.timestamp(), (last + timedelta(1)).timestamp())


def _search(
    session: Session, tx: Transaction, wanted: AuditFilters, period: Period | None
) -> events.Filter:
    common, job = wanted.common, wanted.job and printable(wanted.job)
    words = common.each_word if common.exact is None else [common.exact] if job else []
    sieves = [event_sieves.with_word(word) for word in words]
    if statuses := common.statuses_among(STATUSES):
        sieves.append(event_sieves.of_runs_now(statuses))
    if period:
        sieves.append(event_sieves.within(period))
    return event_filter(session, tx, wanted.more)._replace(
        scope=narrowed_scope(session, tx, common),
        about=job or common.exact,
        sieve=both(*sieves) if sieves else ALWAYS,
    )
