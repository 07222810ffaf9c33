"""The list of runs, and its export."""

from collections.abc import Mapping
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from rota.errors import InvalidError
from rota.model.views import Run
from rota.operations.lists import filters
from rota.operations.lists import runs as listing
from rota.operations.lists.runs import Listed, RunFilters, number_in
from rota.operations.runs import queries
from rota.operations.runs.chosen import MAX_CHOSEN
from rota.operations.runs.queries import MAX_PAGE, Search
from rota.operations.session import Session
from rota.web.console import charts
from rota.web.console.exports import export
from rota.web.console.list_filters import back_to_list, filters_in, given_in, noting_bad_filters
from rota.web.console.paging import PAGE
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

COUNTED = MAX_CHOSEN  # Counting stops here, so that history costs nothing.
# The actions that can be taken on many runs at once, by their names in the console.
FOR_MANY = ("rerun", "set-ok", "hold", "release", "cancel", "kill", "remove")
_COLUMNS = (
    "id job date status reason message return_code attempt warning forced cause owner schedule "
    "parent due started finished params outputs"
)

router = APIRouter()


def run_filters(session: Session, query: Mapping[str, str]) -> RunFilters:
    """The list, its export and "all that match" ask this, so they agree."""
    given = given_in(query)
    common, parent = filters_in(given), given.get("parent")
    if run := run_numbered(session, common.words):
        return RunFilters(replace(common, words=""), Search(ids=[run]), children=True)
    if parent and number_in(parent) is None:
        raise InvalidError(f"a parent is a run's number, not {parent!r:.60}")
    more = Search(
        job=given.get("job"),
        owner=given.get("owner"),
        schedule=given.get("schedule"),
        parent=number_in(parent or ""),
        to_repair="to_repair" in given,
        asking="asking" in given,
    )
    return RunFilters(common, more, children="children" in given)


def run_numbered(session: Session, words: str) -> int | None:
    """The run that these words are the number of, if the session can see it."""
    number = number_in(words.strip())
    return number if number and queries.count(session, Search(ids=[number])) else None


@router.get("/runs")
def runs(request: Request, session: Visitor, q: str = "", before: int | None = None) -> Response:
    if run := run_numbered(session, q):
        return RedirectResponse(f"/runs/{run}", 303)
    visit, found = Visit(request), Listed([], [])
    with noting_bad_filters() as problem:
        wanted = run_filters(session, request.query_params)
        found = listing.page(session, wanted, before, PAGE + 1, COUNTED + 1)
    shown, statuses = found.runs[:PAGE], [each.lower() for each in visit.statuses]
    return render(
        request,
        "runs",
        problem=problem.text,
        choices=filters.choices(session),
        runs=shown,
        more=len(found.runs) > PAGE,
        counts=found.counts,
        matching=sum(n for status, n in found.counts if not statuses or status in statuses),
        counted=COUNTED,
        actions=[name for name in FOR_MANY if visit.may(name)],
        timeline=charts.timeline(shown, visit.now, visit.zone),
    )


@router.get("/runs.csv")
def export_runs(request: Request, session: Visitor) -> Response:
    with noting_bad_filters():
        wanted = run_filters(session, request.query_params)

        def after(before: int | None) -> tuple[list[Run], int | None]:
            found = listing.page(session, wanted, before, MAX_PAGE).runs
            return found, found[-1].id if len(found) == MAX_PAGE else None

        return export("runs", _COLUMNS.split(), after)
    return back_to_list(request, "/runs")
