"""One run, with its values and its log."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse

from rota.client import Client
from rota.errors import UnreadableError
from rota.model.views import Approval, LogPiece, Run
from rota.operations.access import may
from rota.operations.approvals import deciding
from rota.operations.approvals.listing import list_approvals
from rota.operations.definitions.releases import list_releases
from rota.operations.evidence import notes
from rota.operations.foresight import explain
from rota.operations.runs import allowed, logs, queries, repair, waits
from rota.operations.runs.queries import MAX_PAGE, Search
from rota.operations.session import Session
from rota.operations.site import events
from rota.web import streams
from rota.web.console import artifact_pages, graph
from rota.web.console.actions.on_runs import buttons
from rota.web.console.rendering import plain_json, render
from rota.web.console.visits import Visitor, visitor

PAGE = 50
LOG_LINES = 2000
_QUESTIONS = 5
_ARTIFACTS = 10

router = APIRouter()


@router.get("/runs/{ref}")
def run_page(
    request: Request, session: Visitor, ref: str, before: int | None = None, step: int | None = None
) -> Response:
    """`before` turns the pages of its events, and `step` those of a long chain's steps."""
    run, insider = queries.get(session, ref), allowed.is_viewer(session, ref)
    drawn, below = None, Search(parent=run.id)
    if run.steps is not None:
        definition = {}
        try:
            definition = queries.definition_of(session, run.id) if insider else {}
        except UnreadableError as error:
            run = replace(run, unreadable=str(error))
        drawn = graph.lay_out(run, definition, step)
        below = Search(ids=drawn.runs[:MAX_PAGE])
    children = queries.page(session, below, limit=MAX_PAGE if drawn else PAGE)
    outlook = repair.outlook(session, run.id)
    has_date = insider and not (run.parent or run.unreadable)
    its_events = events.latest(session, events.EventSearch(run=run.id), before, PAGE + 1)
    waiting, requests = waits.below(session, run.id), _requests_about(session, run)
    questions = waiting.questions[:_QUESTIONS]
    artifacts = artifact_pages.latest_first(session, run.id)
    return render(
        request,
        "run",
        run=run,
        actions=buttons(allowed.of_run(session, run.id)),
        team=allowed.team_of(session, run.id),
        may_open_release=_may_open_release(session, run),
        idle=waiting.idle,
        questions=questions,
        all_questions=len(waiting.questions),
        requests=requests,
        may_approve=deciding.open_to(session, requests) if requests else (),
        artifacts=artifacts[:_ARTIFACTS],
        all_artifacts=len(artifacts),
        makers=artifact_pages.makers_of(session, artifacts[:_ARTIFACTS]),
        outlook=outlook,
        notes=notes.of_date(session, run.job, run.date) if has_date else None,
        why=explain.why_run(session, run.id) if insider else None,
        graph=drawn,
        box=graph.BOX,
        children={each.id: each for each in reversed(children)},
        all_children=0 if drawn else queries.count(session, below),
        events=its_events[:PAGE],
        more_events=len(its_events) > PAGE,
    )


def _may_open_release(session: Session, run: Run) -> bool:
    if run.release is None or not may(session, list_releases):
        return False
    return any(each.id == run.release for each in list_releases(session))


def _requests_about(session: Session, run: Run) -> list[Approval]:
    """Those that wait for a second person, and name the run or its job date."""
    names = (str(run.id), f"{run.job}@{run.date}")
    return [each for each in list_approvals(session) if _subject_of(each) in names]


def _subject_of(request: Approval) -> str:
    given = request.arguments
    return str(given["run"]) if "run" in given else f"{given.get('job')}@{given.get('date')}"


@router.get("/runs/{ref}/values")
def whole_values(session: Visitor, ref: str) -> Response:
    run = queries.get(session, ref)
    return plain_json({"params": run.params, "outputs": run.outputs})


@router.get("/runs/{ref}/log")
def whole_log(session: Visitor, ref: str) -> Response:
    pieces = Client(session).logs(queries.get(session, ref))
    return StreamingResponse(_with_dividers(pieces), media_type="text/plain")


def _with_dividers(pieces: Iterable[LogPiece]) -> Iterator[bytes]:
    last = LogPiece(attempt=1, offset=0, stream="out", data=b"")
    for piece in pieces:
        if note := piece.break_after(last):
            is_mid_line = last.data and not last.data.endswith(b"\n")
            yield (f"\n--- {note} ---\n" if is_mid_line else f"--- {note} ---\n").encode()
        yield piece.data
        last = piece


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
