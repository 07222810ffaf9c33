"""The files that are stored with a run. A job wrote them, so none is ever shown as a page."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse

from rota.client import Client
from rota.model.views import Artifact
from rota.operations.runs import artifacts, queries
from rota.operations.runs.queries import Search
from rota.operations.session import Session
from rota.web.console.paging import SIZE, paged
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor

# Should a browser show one all the same, it then has no scripts and none of our cookies.
_SANDBOX = "sandbox; default-src 'none'; frame-ancestors 'none'"

router = APIRouter()


@router.get("/runs/{ref}/artifacts")
def artifacts_page(
    request: Request, session: Visitor, ref: str, q: str = "", page: int = 1
) -> Response:
    run = queries.get(session, ref)
    found = paged(latest_first(session, run.id), q, page, lambda each: each.name)
    return render(
        request, "artifacts", run=run, artifacts=found, makers=makers_of(session, found.items)
    )


@router.get("/runs/{ref}/artifact")
def download(session: Visitor, ref: str, name: str = "", attempt: int | None = None) -> Response:
    run = queries.get(session, ref).id
    found = artifacts.chosen_artifact(artifacts.list_artifacts(session, run), run, name, attempt)
    headers = {
        "Content-Disposition": as_attachment(found.name),
        # By this a browser can tell a download that broke off, as when the run is removed.
        "Content-Length": str(found.size),
        "Content-Security-Policy": _SANDBOX,
    }
    pieces = Client(session).artifact(found.run, found.name, attempt=found.attempt)
    return StreamingResponse(pieces, headers=headers, media_type="application/octet-stream")


def latest_first(session: Session, run: int) -> list[Artifact]:
    """Run by run, and of each run its latest attempt first."""
    found = artifacts.list_artifacts(session, run)
    return sorted(found, key=lambda each: (each.run, -each.attempt, each.name))


def makers_of(session: Session, shown: Sequence[Artifact]) -> dict[int, str]:
    """The job of each one's run, for at most a page of them."""
    ids = sorted({each.run for each in shown})
    found = queries.page(session, Search(ids=ids), limit=SIZE) if ids else []
    return {each.id: each.job for each in found}


def as_attachment(path: str) -> str:
    """A Content-Disposition with the file's own name, and a plain one for older programs."""
    last = path.rpartition("/")[2]
    # What is not printable takes in line breaks, and the marks that reverse a name's direction.
    name = "".join(each if each.isprintable() and each != "\\" else "_" for each in last)
    name = name if name.strip(". ") else "artifact"
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
