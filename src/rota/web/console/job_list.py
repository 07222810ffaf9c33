"""The list of jobs."""

from fastapi import APIRouter, Request, Response

from rota.operations.definitions import jobs
from rota.web.console.paging import paged
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor

router = APIRouter()


@router.get("/jobs")
def job_list(request: Request, session: Visitor, q: str = "", page: int = 1) -> Response:
    found = paged(
        jobs.list_jobs(session),
        q,
        page,
        lambda job: f"{job.name} {job.team or ''} {job.description}",
    )
    return render(request, "jobs", jobs=found)
