"""Finds any job, schedule or run."""

from contextlib import suppress
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from rota.errors import AccessError, InvalidError, NotFoundError
from rota.model.views import Run
from rota.operations.access import may
from rota.operations.dates import boards
from rota.operations.lists import jobs, runs, schedules
from rota.operations.lists.filters import Filters
from rota.operations.lists.runs import RunFilters
from rota.operations.runs import queries
from rota.operations.session import Session
from rota.timing.moments import parse_date
from rota.web.console.list_filters import noting_bad_filters
from rota.web.console.rendering import render
from rota.web.console.run_list import run_numbered
from rota.web.console.visits import Visitor

_EACH = 10  # of jobs, of schedules and of runs

router = APIRouter()


@router.get("/search")
def search(request: Request, session: Visitor, q: str = "") -> Response:
    words, _, day = (each.strip() for each in q.partition("@"))
    wanted = Filters(words, first=day or None, last=day or None)
    job_names, schedule_names, found, dates = list[str](), list[str](), list[Run](), None
    with noting_bad_filters() as problem:
        if day:
            parse_date(day)  # The filters would blame a field that this page lacks.
        dates = wanted.dates()
        if words:
            by_name = replace(wanted, first=None, last=None)
            job_names = _nearest_first(jobs.find(session, by_name).names, words)
            if not day:
                schedule_names = _nearest_first(schedules.find(session, by_name).names, words)
        if words or day:
            found = runs.page(session, RunFilters(wanted), None, _EACH + 1).runs
    run = _of_date(session, f"{words}@{day}") if dates else run_numbered(session, q)
    # A number can also be a part of a name, and then both are offered.
    if run and (dates or not (job_names or schedule_names)):
        return RedirectResponse(f"/runs/{run}", 303)
    return render(
        request,
        "search",
        problem=problem.text,
        words=words,
        day=dates[0] if dates else None,
        has_days=may(session, boards.board),
        numbered=queries.get(session, run) if run else None,
        jobs=jobs.named(session, job_names[:_EACH]),
        all_jobs=len(job_names),
        schedules=schedules.named(session, schedule_names[:_EACH]),
        all_schedules=len(schedule_names),
        runs=found[:_EACH],
        more_runs=len(found) > _EACH,
    )


def _nearest_first(names: list[str], words: str) -> list[str]:
    """The very name comes first, and then those that begin with it."""
    typed = words.casefold()
    return sorted(names, key=lambda n: (n.casefold() != typed, not n.casefold().startswith(typed)))


def _of_date(session: Session, job_date: str) -> int | None:
    with suppress(AccessError, InvalidError, NotFoundError):
        return queries.get(session, job_date).id
    return None
