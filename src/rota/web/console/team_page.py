"""The teams, with what each one's code may use."""

from fastapi import APIRouter, Request, Response

from rota.operations.accounts import teams
from rota.web.console.paging import paged
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor

router = APIRouter()


@router.get("/teams")
def teams_page(request: Request, session: Visitor, q: str = "", page: int = 1) -> Response:
    found = paged(teams.list_teams(session), q, page, lambda each: each.name)
    return render(request, "teams", teams=found)
