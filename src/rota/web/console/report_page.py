"""A period's report: its counts on a page, and the whole of it to download."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain

from fastapi import APIRouter, Request, Response

from rota.client import Client, report_files
from rota.client.report_files import Heading
from rota.model.planning import read_period
from rota.model.report_tallies import Tallies, worst_first
from rota.model.views.evidence import Report
from rota.operations.accounts import teams
from rota.operations.definitions import places
from rota.operations.session import Session
from rota.web.console.exports import download
from rota.web.console.list_filters import given_in
from rota.web.console.paging import page_of
from rota.web.console.recent import recently
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_AT_FIRST = 2000  # job dates
router = APIRouter()


def _heading(request: Request, session: Session) -> Heading:
    visit = Visit(request)
    given = given_in(visit.query)
    team, job = given.get("team"), given.get("job")
    first = given.get("from") or _usual_start(session, visit.today, team, job)
    period = read_period(first, given.get("to", visit.today))
    return Heading(*period, team, job, session.actor, visit.now.astimezone(visit.zone))


def _pages(session: Session, of: Heading) -> Iterator[Report]:
    """A refusal comes before the first byte."""
    pages = Client(session).report_pages(of.first, of.last, team=of.team, job=of.job)
    return chain([next(pages)], pages)


def _usual_start(session: Session, today: date, team: str | None, job: str | None) -> date:
    """The first of the month or, where that would be slow to count, a later date."""
    jobs = 1 if job else sum(team in (None, each.team) for each in places.every(session).values())
    return today - timedelta(min(today.day, max(1, _AT_FIRST // max(1, jobs))) - 1)


@router.get("/report")
def report(request: Request, session: Visitor, page: int = 1) -> Response:
    heading = _heading(request, session)
    tallies = recently(
        request,
        session,
        ("report", heading.first, heading.last, heading.team, heading.job),
        lambda: Tallies(each for one in _pages(session, heading) for each in one.dates),
    )
    return render(
        request,
        "report",
        heading=heading,
        tallies=tallies,
        jobs=page_of(worst_first(tallies.jobs), page),
        teams=[each.name for each in teams.list_teams(session)],
    )


@router.get("/report.csv")
def as_csv(request: Request, session: Visitor) -> Response:
    pages = _pages(session, heading := _heading(request, session))
    return download(f"{_name(heading)}.csv", "text/csv", report_files.as_csv(pages))


@router.get("/report.html")
def as_html(request: Request, session: Visitor) -> Response:
    pages = _pages(session, heading := _heading(request, session))
    return download(f"{_name(heading)}.html", "text/html", report_files.as_html(pages, heading))


def _name(heading: Heading) -> str:
    return f"report-{heading.first}-to-{heading.last}"
