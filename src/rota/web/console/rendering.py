"""Fills templates. Every value is escaped, and nothing is ever marked safe."""

import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from jinja2 import pass_context
from jinja2.runtime import Context
from starlette.responses import HTMLResponse, Response

from rota.client.templating import templates_of
from rota.model.audited import beside_changes, changes_in
from rota.model.report_tallies import share_text
from rota.model.sizes import size_text
from rota.model.statuses import FINAL
from rota.model.views.runs import status_notes
from rota.operations import cluster
from rota.operations.access import OPERATORS, may
from rota.operations.accounts import manage
from rota.operations.approvals.listing import list_approvals
from rota.operations.dates import boards
from rota.operations.definitions import jobs, releases
from rota.operations.evidence import report
from rota.operations.foresight import plans
from rota.operations.runs import queries
from rota.operations.schedules import blackouts, listing
from rota.operations.session import Session
from rota.operations.site import status, variables
from rota.store.run_views import nearest_moment
from rota.timing.durations import rough_duration
from rota.web.console import remedies, visits, wording
from rota.web.console.actions import ACTIONS

# Each page of the menu, with the operation that a role must be allowed for it to be listed.
_MENU: list[tuple[str, str, Any]] = [
    ("Tonight", "/", status.overview),
    ("Day", "/day", boards.board),
    ("Map", "/map", boards.board),
    ("Approvals", "/approvals", list_approvals),
    ("Runs", "/runs", queries.page),
    ("Jobs", "/jobs", jobs.list_jobs),
    ("Releases", "/releases", releases.list_releases),
    ("Plan", "/plan", plans.plan),
    ("Schedules", "/schedules", listing.list_schedules),
    ("Blackouts", "/blackouts", blackouts.list_blackouts),
    ("Locks and queues", "/locks", cluster.list_locks),
    ("Nodes", "/nodes", cluster.list_nodes),
    ("Variables", "/variables", variables.every),
    ("Report", "/report", report.page),
    ("Audit", "/audit", status.overview),
    ("Users and tokens", "/users", manage.list_users),
]
_DONE = {name: action.done for name, action in ACTIONS.items()} | {
    "password": "Password set",
    "requested": "Nothing is done yet: it waits for a second person",
}


def link(path: str, /, **query: Any) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "", False)}
    return f"{path}?{urlencode(given)}" if given else path


def job_link(name: str) -> str:
    """A call that is written in place is shown with its chain."""
    return f"/jobs/{quote(name.partition('/')[0])}"


@pass_context
def _offers(context: Context, remedy: str | None) -> list[remedies.Offer]:
    return remedies.open_to(context["visit"].session, remedies.offers(remedy))


_TEMPLATES = templates_of("rota.web.console")
_TEMPLATES.globals |= {"link": link, "job_link": job_link, "ACTIONS": ACTIONS, "FINAL": FINAL}
_TEMPLATES.globals |= {"date_link": remedies.date_link}
_TEMPLATES.filters |= {
    "offers": _offers,
    "span": rough_duration,
    "coarse": wording.coarse,
    "notes": status_notes,
    "zone_of": wording.zone_of,
    "pairs": wording.pairs,
    "changes": changes_in,
    "beside_changes": beside_changes,
    "value": wording.value_text,
    "yaml": wording.as_yaml,
    "share": share_text,
    "size": size_text,
}


class Visit:
    """What every template knows of the request, as `visit`."""

    def __init__(self, request: Request) -> None:
        self.session: Session | None = getattr(request.state, "session", None)
        self.now = datetime.fromtimestamp(request.app.state.site.now, UTC)
        self.zone = visits.zone_of(request)
        self.today = self.now.astimezone(self.zone).date()
        self.path, self.csrf = request.scope["path"], visits.form_token(request)
        self.query = {key: value for key, value in request.query_params.items() if key != "done"}
        self.as_of: float | None = getattr(request.state, "as_of", None)  # if the page is behind
        self.done = _DONE.get(request.query_params.get("done", ""))

    @property
    def menu(self) -> list[tuple[str, str]]:
        return [each[:2] for each in _MENU if self.session and may(self.session, each[2])]

    def may(self, action: str, team: str | None = "") -> bool:
        """`team` is that of the action's subject, if it has one."""
        session = self.session
        if session is None or not may(session, ACTIONS[action].operation, team):
            return False
        return action != "signal" or session.has_role(OPERATORS) or bool(session.rights.signals)

    def may_on_run(self, action: str, run: int) -> bool:
        """A role is not enough: a submitter, for one, may release only what it holds itself."""
        return self.session is not None and remedies.may_on_run(self.session, action, run)

    def given(self, key: str) -> str | None:
        """A value of the query, unless it is blank."""
        return self.query.get(key, "").strip() or None

    @property
    def statuses(self) -> list[str]:
        """Those that a list is narrowed to."""
        return [each.strip() for each in (self.given("status") or "").split(",") if each.strip()]

    def toggled(self, status: str) -> str:
        """This page, with the status added to those that are chosen or taken from them."""
        chosen = [each for each in self.statuses if each != status]
        chosen += [] if status in self.statuses else [status]
        return self.here(status=",".join(chosen), page=None, before=None)

    def at(self, instant: float, with_seconds: bool = False) -> str:
        moment = nearest_moment(instant)
        return self.when(moment if with_seconds else moment.replace(second=0, microsecond=0))

    def here(self, path: str = "", /, **changed: Any) -> str:
        return link(path or quote(self.path), **self.query | changed)

    def when(self, moment: datetime | None) -> str:
        return wording.when(moment, self.zone, self.now)

    def relative(self, moment: datetime | None) -> str:
        return wording.relative(moment, self.now)

    def day(self, value: Any) -> str:
        return wording.day(value, self.today)

    def took(self, of: Any) -> str:
        seconds = wording.seconds_taken(of.started, of.finished, self.now)
        return rough_duration(seconds if of.finished else int(seconds)) if of.started else ""


def plain_json(value: Any) -> Response:
    """For a value that is too long for its page."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return Response(text.encode(errors="replace"), media_type="text/plain")


def render(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    template = _TEMPLATES.get_template(f"{name}.html")
    text = template.render(visit=Visit(request), **values)
    # A stored JSON value can hold half a surrogate pair.
    return HTMLResponse(text.encode(errors="replace"), status)
