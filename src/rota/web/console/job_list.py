"""The lists of jobs and of schedules."""

from fastapi import APIRouter, Request, Response

from rota.operations.lists import filters, jobs, schedules
from rota.operations.lists.filters import Found
from rota.web.console.list_filters import filters_in, given_in, noting_bad_filters
from rota.web.console.paging import PAGE, page_of
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor

router = APIRouter()


@router.get("/jobs")
def job_list(request: Request, session: Visitor, page: int = 1) -> Response:
    found = Found([], [])
    with noting_bad_filters() as problem:
        found = jobs.find(session, filters_in(given_in(request.query_params)))
    pages = page_of(found.names, page, PAGE)
    return render(
        request,
        "jobs",
        problem=problem.text,
        choices=filters.choices(session),
        counts=found.counts,
        pages=pages,
        jobs=jobs.named(session, pages.items),
    )


@router.get("/schedules")
def schedule_list(request: Request, session: Visitor, page: int = 1) -> Response:
    found, given = Found([], []), given_in(request.query_params)
    with noting_bad_filters() as problem:
        found = schedules.find(session, filters_in(given), given.get("job"))
    pages = page_of(found.names, page, PAGE)
    return render(
        request,
        "schedules",
        problem=problem.text,
        choices=filters.choices(session),
        counts=found.counts,
        pages=pages,
        schedules=schedules.named(session, pages.items),
    )
