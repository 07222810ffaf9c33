"""Adds the console to an application."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles

from rota.errors import AccessError, SignInError
from rota.web.console import (
    acting,
    artifact_pages,
    bulk_page,
    day_pages,
    entrance,
    job_list,
    job_pages,
    map_page,
    plan_page,
    release_pages,
    report_page,
    run_list,
    run_pages,
    search_page,
    single_sign_on,
    site_pages,
    team_page,
    tonight_page,
)
from rota.web.console.rendering import link, render
from rota.web.console.visits import EarlierSignInError
from rota.web.failures import describe

_DOORS = (entrance, single_sign_on)
_PAGES = (
    tonight_page,
    day_pages,
    map_page,
    search_page,
    run_list,
    bulk_page,
    run_pages,
    artifact_pages,
    job_list,
    job_pages,
    release_pages,
    plan_page,
    report_page,
    site_pages,
    team_page,
)
ROUTERS = [each.router for each in (*_DOORS, acting, *_PAGES)]


def add_to(app: FastAPI) -> None:
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))


def as_page(request: Request, error: Exception) -> Response:
    if isinstance(error, SignInError):
        return entrance.to_sign_in(request)
    if isinstance(error, EarlierSignInError) and (again := entrance.form_again(request)):
        return again
    if isinstance(error, AccessError) and (done := request.query_params.get("done")):
        # The user has just given up the role that this page needs, and that was no failure.
        return RedirectResponse(link("/", done=done), 303)
    status, failure = describe(error)
    return render(request, "error", status, code=status, message=failure.message)
