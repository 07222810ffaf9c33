"""Puts the server together."""

from collections.abc import Callable, Collection
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from rota.errors import RotaError
from rota.operations.session import Session
from rota.rest.routes import PREFIX
from rota.web import api, failures, monitoring, streams
from rota.web.console import pages
from rota.web.console.recent import Recent
from rota.web.guards import Guards
from rota.web.oidc.settings import Settings

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def create_app(
    site: Session,
    hosts: Collection[str] = (),
    healthy: Callable[[], bool] = lambda: True,
    stopping: Callable[[], bool] = lambda: False,
    public_url: str | None = None,
    oidc: Settings | None = None,
) -> FastAPI:
    app = FastAPI(
        title="Rota",
        version=version("rota"),
        docs_url=None,  # the library's own pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"auto_configure": False},  # a traced path may hold a sign-in code
    )
    app.state.site, app.state.metrics = site, {}
    app.state.recent = Recent()
    app.state.healthy, app.state.stopping = healthy, stopping
    app.state.public_url, app.state.provider = public_url, None
    if public_url:
        hosts = [*hosts, urlsplit(public_url).hostname or ""]
    if oidc:
        from rota.web.oidc.provider import Provider

        app.state.provider = Provider(oidc, lambda: site.now)
    for router in (streams.router, api.router(), monitoring.router):
        app.include_router(router)
    pages.add_to(app)
    for kind in (RotaError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guards, hosts=[*LOOPBACK, *hosts])
    return app


def _refuse(request: Request, error: Exception) -> Response:
    for_programs = request.url.path.startswith((PREFIX, "/metrics", "/healthz", "/openapi.json"))
    return (failures.as_json if for_programs else pages.as_page)(request, error)
