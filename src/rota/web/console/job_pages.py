"""One job."""

import difflib
from typing import Any

from fastapi import APIRouter, Request, Response

from rota.errors import NotFoundError, RotaError
from rota.model.views import JobView, Run
from rota.operations.access import may
from rota.operations.definitions import jobs, surroundings
from rota.operations.evidence import report
from rota.operations.foresight import explain
from rota.operations.runs import queries
from rota.operations.schedules import listing
from rota.operations.session import Session
from rota.operations.site import events
from rota.web.console import charts, wording
from rota.web.console.actions import ACTIONS
from rota.web.console.months import month_of
from rota.web.console.paging import page_of
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_RECENT = 24
_GRID_STEPS = 60
_SCHEDULES = 50
_NOTES = 5
_TIES = 24

router = APIRouter()


@router.get("/jobs/{name}")
def job_page(
    request: Request,
    session: Visitor,
    name: str,
    version: int | None = None,
    why: str = "",
    page: int = 1,
) -> Response:
    team = jobs.team_of(session, name)
    insider = may(session, jobs.job_versions, team)
    versions = jobs.job_versions(session, name) if insider else [jobs.get_job(session, name)]
    job, recent = versions[-1], queries.of_job(session, name, _RECENT)[::-1]
    place = {each.version: n for n, each in enumerate(versions)}.get(version or job.version)
    if place is None:
        raise NotFoundError(f"{name} has no version {version}")
    visit, explained = Visit(request), dict[str, Any](answer=None, refusal=None)
    try:
        explained["answer"] = explain.why_date(session, name, why) if why else None
    except RotaError as error:
        explained["refusal"] = error
    usable = visit.may("submit", team) and job.retired is None and not job.unreadable
    grid, schedules = _grid(job, recent), listing.list_schedules(session, job=name)
    return render(
        request,
        "job",
        job=job,
        insider=insider,
        versions=page_of(versions[::-1], page),
        shown=versions[place],
        changes=_changes(*versions[place - 1 : place + 1]) if place else [],
        recent=recent,
        grid=dict(list(grid.items())[:_GRID_STEPS]),
        all_steps=len(grid),
        durations=charts.durations(recent, visit.now),
        schedules=schedules[:_SCHEDULES],
        all_schedules=len(schedules),
        fields=ACTIONS["submit"].form(session, name) if usable else None,
        **explained,
        **(_about(visit, session, name) if insider else {}),
    )


def _about(visit: Visit, session: Session, name: str) -> dict[str, Any]:
    """What a submitter is not shown."""
    first, last, weeks, months = month_of(visit.given("month"), visit.today)
    left = events.EventSearch(types="date.note", job=name)
    return {
        "around": surroundings.of_job(session, name),
        "first": first,
        "months": months,
        "weeks": weeks,
        "results": {each.date: each for each in report.page(session, first, last, job=name).dates},
        "notes": events.latest(session, left, limit=_NOTES + 1),
        "most_notes": _NOTES,
        "most_ties": _TIES,
    }


def _changes(old: JobView, new: JobView) -> list[str]:
    before, after = (wording.as_yaml(each.definition).splitlines() for each in (old, new))
    return list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]


def _grid(job: JobView, runs: list[Run]) -> dict[str, dict[int, tuple[str, int]]]:
    """For each step and run: the last pass's status, and how many passes there were."""
    grid: dict[str, dict[int, tuple[str, int]]] = {
        step["name"]: {} for step in job.definition.get("steps", ())
    }
    for run in runs:
        for step in run.steps or ():
            cells = grid.setdefault(step.name, {})
            cells[run.id] = step.status, cells.get(run.id, ("", 0))[1] + bool(step.started)
    return grid
