"""The list of runs, and its export."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from rota.model.statuses import STATUSES
from rota.operations.runs import queries
from rota.operations.runs.queries import MAX_PAGE, Search
from rota.web.console import charts
from rota.web.console.exports import export
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

PAGE = 50
COUNTED = 1000  # counting stops here, so that history costs nothing
_COLUMNS = (
    "id job date status reason message return_code attempt warning forced cause owner schedule "
    "parent due started finished params outputs"
)

router = APIRouter()


def _search(request: Request, **changed: Any) -> Search:
    given = {key: value.strip() for key, value in request.query_params.items() if value.strip()}
    words, parent = given.get("q"), given.get("parent", "")
    partly = words if words is None or set(words) & set("*?/") else f"*{words}*"
    wanted: dict[str, Any] = {
        key: given.get(key) for key in ("status", "date", "owner", "schedule")
    }
    wanted["job"] = partly or given.get("job")
    wanted["parent"] = int(parent) if _is_id(parent) else None
    wanted |= {key: key in given for key in ("to_repair", "asking")}
    at_any_depth = ("job", "parent", "to_repair", "asking")
    wanted["top"] = not (any(wanted[key] for key in at_any_depth) or given.get("children"))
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
    counts = {s: queries.count(session, _search(request, status=s), COUNTED + 1) for s in STATUSES}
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
