"""Who did something, when and why, in words that follow a verb."""

from rota.engine.site_view import SiteView
from rota.model.runs import RunRow
from rota.store import events
from rota.store.events import EventRow
from rota.timing.display import local_time


def by_whom(site: SiteView, run: RunRow, *event_types: str) -> str:
    """For the last such event of the run. It is empty if there is none."""
    found = [each for each in events.of_run(site.tx, run.id) if each.type in event_types]
    return _words(found[-1], run.zone) if found else ""


def paused_by(site: SiteView, schedule: str, instant: float, timezone: str) -> str | None:
    """None unless someone had paused the schedule by then."""
    wanted = events.Filter(["schedule.paused", "schedule.resumed"], schedule=schedule, audit=True)
    last = next((e for e in events.before(site.tx, 2**62, wanted, 1000) if e.at <= instant), None)
    return _words(last, timezone) if last and last.type == "schedule.paused" else None


def _words(event: EventRow, timezone: str) -> str:
    note = f": {event.note}" if event.note else ""
    return f" by {event.actor} at {local_time(event.at, timezone)}{note}"
