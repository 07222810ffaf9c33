"""Tonight, the list of runs, and one run."""

from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse, StreamingResponse

from rota.client import Client
from rota.model.runs import STATUSES
from rota.model.views import Run
from rota.operations import events, explaining, logs, queries, site
from rota.operations.access import may
from rota.operations.queries import MAX_PAGE, Search
from rota.operations.session import Session
from rota.web import streams
from rota.web.console import charts, graph
from rota.web.console.actions.on_runs import fitting
from rota.web.console.exports import export
from rota.web.console.rendering import Visit, link, render
from rota.web.console.visits import Visitor, visitor

PAGE = 50
COUNTED = 1000  # counting stops here, so that history costs nothing
LOG_LINES = 2000
_COLUMNS = (
    "id job date status reason message return_code attempt warning forced cause owner schedule "
    "parent due started finished params outputs"
)

router = APIRouter()


@router.get("/")
def tonight(request: Request, session: Visitor) -> Response:
    if not may(session, site.overview):
        return RedirectResponse(link("/runs", done=request.query_params.get("done")), 303)
    now, since = site.overview(session), Visit(request).now - timedelta(days=1)
    waits = [run for run in now.active if run.status != "running" and run.reason != "question"]
    reasons = {run.id: _unmet(session, run) for run in waits}
    done = Search(status=("succeeded", "skipped", "canceled"), since=since, top=True)
    return render(
        request,
        "tonight",
        now=now,
        waits=waits,
        reasons=reasons,
        fitting=fitting,
        finished=queries.page(session, done, limit=PAGE),
        page=PAGE,
    )


def _unmet(session: Session, run: Run) -> str:
    facts = explaining.why_run(session, run.id).facts
    return next((fact.text for fact in facts if not fact.met), run.message or "")


def _search(request: Request, **changed: Any) -> Search:
    given = {key: value.strip() for key, value in request.query_params.items() if value.strip()}
    words, parent = given.get("q"), given.get("parent", "")
    partly = words if words is None or set(words) & set("*?/") else f"*{words}*"
    wanted: dict[str, Any] = {
        key: given.get(key) for key in ("status", "date", "owner", "schedule")
    }
    wanted["job"] = partly or given.get("job")
    wanted["parent"] = int(parent) if _is_id(parent) else None
    wanted["top"] = not (wanted["job"] or wanted["parent"] or given.get("children"))
    return Search(**wanted | changed)


def _is_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 18


@router.get("/runs")
def runs(request: Request, session: Visitor, q: str = "", before: int | None = None) -> Response:
    if _is_id(number := q.strip().removeprefix("#")) and queries.count(
        session, Search(ids=[int(number)])
    ):
        return RedirectResponse(f"/runs/{number}", 303)
    found, visit = queries.page(session, _search(request), before, PAGE + 1), Visit(request)
    counts = {s: queries.count(session, _search(request, status=s), COUNTED) for s in STATUSES}
    return render(
        request,
        "runs",
        runs=found[:PAGE],
        more=len(found) > PAGE,
        counts=counts,
        counted=COUNTED,
        timeline=charts.timeline(found[:PAGE], visit.now, visit.zone),
    )


@router.get("/runs.csv")
def export_runs(request: Request, session: Visitor) -> Response:
    search = _search(request)
    return export(
        "runs", _COLUMNS.split(), lambda last: queries.page(session, search, last, MAX_PAGE)
    )


@router.get("/runs/{ref}")
def run_page(request: Request, session: Visitor, ref: str) -> Response:
    run, insider = queries.get(session, ref), may(session, explaining.why_run)
    drawn, below = None, Search(parent=run.id)
    if run.steps is not None:
        drawn = graph.lay_out(run, queries.definition_of(session, run.id) if insider else {})
        below = Search(ids=drawn.runs[:MAX_PAGE])
    children = queries.page(session, below, limit=MAX_PAGE if drawn else PAGE)
    return render(
        request,
        "run",
        run=run,
        actions=fitting(run),
        why=explaining.why_run(session, run.id) if insider else None,
        graph=drawn,
        box=graph.BOX,
        children={each.id: each for each in reversed(children)},
        events=events.latest(session, events.EventSearch(run=run.id), limit=PAGE),
        page=PAGE,
    )


@router.get("/runs/{ref}/log")
def whole_log(session: Visitor, ref: str) -> Response:
    pieces = Client(session).logs(queries.get(session, ref))
    return StreamingResponse((piece.data for piece in pieces), media_type="text/plain")


@router.get("/runs/{ref}/log/stream")
def follow_log(
    request: Request,
    session: Visitor,
    ref: str,
    last: streams.LastId = None,
    after: str | None = None,
) -> Response:
    run, place = queries.get(session, ref).id, last or after
    if place is None and (tail := logs.tail(session, run, LOG_LINES)):
        place = f"{tail[0].attempt}:{tail[0].offset}"
    return streams.stream(request, lambda: visitor(request), streams.log_look(str(run), place))


@router.get("/pulse")
def pulse(session: Visitor) -> Response:
    """A page asks for itself again only when this has changed."""
    return Response(str(events.page(session, events.EventSearch()).cursor), media_type="text/plain")
