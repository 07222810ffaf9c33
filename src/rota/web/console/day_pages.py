"""A business date's jobs as a list and as a timeline, and one job date."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from rota.errors import NotFoundError, UnreadableError
from rota.model.statuses import STATUSES, UNSUCCESSFUL
from rota.model.views.boards import Board, BoardJob
from rota.model.views.dates import Impact
from rota.operations.access import admitted
from rota.operations.arguments import business_date
from rota.operations.dates import boards, queries, steering
from rota.operations.definitions import jobs, places
from rota.operations.evidence import notes
from rota.operations.foresight import explain
from rota.operations.runs import allowed
from rota.operations.runs import queries as run_queries
from rota.operations.runs.queries import Search
from rota.operations.session import Session
from rota.web.console import day_axis
from rota.web.console.actions.on_runs import buttons
from rota.web.console.paging import Page, page_of
from rota.web.console.recent import recently
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_WHOLE = 250  # jobs; a day with more has its groups folded
_GROUPS = 24  # on a page
_OF_A_FOLDED_GROUP = 5  # jobs that need a look
_RUNS = 20
_BLOCKED = 30

router = APIRouter()


class Group(NamedTuple):
    name: str  # empty for the jobs with no team or folder
    counts: list[tuple[str, int]]  # by status
    total: int
    rows: list[BoardJob]  # those that are shown


def board_for(request: Request, session: Session) -> Board:
    """Of the date in the query, or else of the night in hand."""
    visit = Visit(request)
    day = business_date(visit.given("date") or boards.night_in_hand(session, visit.today))
    return recently(request, session, ("board", day), partial(boards.board, session, day))


def dated(board: Board, visit: Visit) -> dict[str, Any]:
    """What the day's and the map's templates need to step through dates and to tell times."""
    day = date.fromisoformat(board.date)
    dates = [day - timedelta(1), day, day + timedelta(1)]
    return {"board": board, "dates": dates, "clock": partial(day_axis.clock, day, visit.zone)}


@router.get("/day")
def day_page(request: Request, session: Visitor, page: int = 1) -> Response:
    visit, board = Visit(request), board_for(request, session)
    choices = places.choices_among(places.every(session))
    by = visit.given("by") or ("team" if len(choices.teams) > 1 else "folder")
    found = _matching(visit, board)
    counts = _counted(found)
    if wanted := visit.statuses:
        found = [each for each in found if each.view.status in wanted]
    groups, pages = _grouped(found, "team" if by == "team" else "folder", page)
    shown = [row for group in groups for row in group.rows]
    is_timeline = visit.given("view") == "timeline"
    return render(
        request,
        "day",
        **dated(board, visit),
        by=by,
        choices=choices,
        counts=counts,
        total=len(found),
        groups=groups,
        pages=pages,
        critical=set(board.critical),
        threatened=[each for each in board.jobs.values() if each.is_threatened],
        axis=day_axis.for_rows(shown, board.at, visit.zone) if is_timeline else None,
        is_timeline=is_timeline,
    )


def _matching(visit: Visit, board: Board) -> list[BoardJob]:
    team, tag, folder = (visit.given(key) for key in ("team", "tag", "folder"))
    words, group = (visit.given("q") or "").casefold().split(), visit.query.get("group")
    found = [each for each in board.jobs.values() if each.is_own]
    if visit.given("critical"):
        found = [board.jobs[name] for name in board.critical if board.jobs[name].is_own]
    if team or tag or folder:
        found = [
            e for e in found if places.Place(e.team, e.folder, e.tags).matches(team, tag, folder)
        ]
    if group is not None:
        key = "team" if visit.given("by") == "team" else "folder"
        found = [each for each in found if (getattr(each, key) or "-") == group]
    return [each for each in found if all(word in each.name.casefold() for word in words)]


def _grouped(found: list[BoardJob], by: str, page: int) -> tuple[list[Group], Page]:
    """One group has its jobs in pages. Several large ones show only what needs a look."""
    members: dict[str, list[BoardJob]] = defaultdict(list)
    for each in sorted(found, key=_by_start):
        members[getattr(each, by) or ""].append(each)
    if len(members) == 1:
        ((name, rows),) = members.items()
        pages = page_of(rows, page, _WHOLE)
        return [_group(name, rows, list(pages.items))], pages
    names = sorted(members, key=lambda name: (not name, name))
    if len(found) <= _WHOLE:
        whole = [_group(name, members[name], members[name]) for name in names]
        return whole, page_of(names, 1, _WHOLE)
    urgent = {name: [e for e in rows if _needs_a_look(e)] for name, rows in members.items()}
    pages = page_of(sorted(names, key=lambda name: not urgent[name]), page, _GROUPS)
    return [_group(n, members[n], urgent[n][:_OF_A_FOLDED_GROUP]) for n in pages.items], pages


def _group(name: str, every: list[BoardJob], shown: list[BoardJob]) -> Group:
    return Group(name, _counted(every), len(every), shown)


def _counted(rows: list[BoardJob]) -> list[tuple[str, int]]:
    counts = Counter[str](each.view.status for each in rows)
    return [(word, counts[word]) for word in ("expected", *STATUSES) if counts[word]]


def _by_start(row: BoardJob) -> tuple[bool, float]:
    span = row.actual or row.forecast or row.if_repaired
    return span is None, span.start if span else row.view.due.timestamp() if row.view.due else 0.0


def _needs_a_look(row: BoardJob) -> bool:
    is_stopped = row.view.status in (*UNSUCCESSFUL, "held") or row.view.reason == "question"
    return is_stopped or row.is_threatened or row.view.status == "running"


@router.get("/day/{day}/{name}")
def job_date_page(request: Request, session: Visitor, day: str, name: str) -> Response:
    admitted(session, explain.why_date)
    day = business_date(day)
    work_out = partial(_of_job_date, session, name, day)
    values = recently(request, session, ("job date", name, day), work_out)
    template = "job_date" if "view" in values else "neighbour"
    return render(request, template, name=name, date=date.fromisoformat(day), **values)


def _of_job_date(session: Session, name: str, day: str) -> dict[str, Any]:
    why = explain.why_date(session, name, day)
    try:
        view = queries.job_date(session, name, day)
    except NotFoundError:  # `why` has let it through, so it is a neighbour.
        return {"why": why}
    search = Search(job=name, date=day)
    runs = run_queries.page(session, search, limit=_RUNS)
    if view.run and not runs:  # The job has been renamed since.
        runs = run_queries.page(session, Search(ids=[view.run]))
    impact = Impact([], [])
    with suppress(NotFoundError, UnreadableError):  # Nothing waits on a job that has gone.
        impact = queries.impact(session, name, day)
    deciding = allowed.of_runs(session, [view.run] if view.run else []).get(view.run or 0, [])
    return {
        "why": why,
        "view": view,
        "is_due": queries.is_of_the_day(session, name, day),
        "team": jobs.team_of(session, name),
        "orders": steering.orders_open_to(session, name, day),
        "repairs": [each for each in buttons(deciding) if each in ("rerun", "set-ok", "yes", "no")],
        "runs": runs,
        "all_runs": run_queries.count(session, search) if len(runs) == _RUNS else len(runs),
        "blocked": impact.jobs[:_BLOCKED],
        "all_blocked": len(impact.jobs),
        "deadlines": impact.deadlines[:_BLOCKED],
        "all_deadlines": len(impact.deadlines),
        "notes": notes.of_date(session, name, day),
    }
