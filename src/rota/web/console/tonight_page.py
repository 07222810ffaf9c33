"""Tonight: what needs a person, what is under way, and what comes next."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from rota.errors import NotFoundError
from rota.model.views import Fact, Overview, Run
from rota.model.views.boards import Urgency
from rota.operations.access import may
from rota.operations.approvals import deciding, listing
from rota.operations.dates import urgency
from rota.operations.foresight import explain, forecasts
from rota.operations.runs import allowed, queries
from rota.operations.runs.queries import Search
from rota.operations.session import Session
from rota.operations.site import status
from rota.web.console.actions.on_runs import buttons
from rota.web.console.paging import page_of
from rota.web.console.recent import recently
from rota.web.console.rendering import Visit, link, render
from rota.web.console.visits import Visitor

_FINISHED = 50
_FAILURES = 20

router = APIRouter()


@router.get("/")
def tonight(request: Request, session: Visitor) -> Response:
    if not may(session, status.overview):
        return RedirectResponse(link("/runs", done=request.query_params.get("done")), 303)
    now, failures = recently(request, session, "tonight", partial(_look, session))
    since = Visit(request).now - timedelta(days=1)
    waits = [run for run in now.active if run.status in ("held", "waiting", "queued")]
    done = Search(status=("succeeded", "skipped", "canceled"), since=since, top=True)
    finished = queries.page(session, done, limit=_FINISHED + 1)
    last_tries = {run.id: _last_try(session, run) for run, _ in failures}
    allowed_now = allowed.of_runs(session, [r.id for r in (*last_tries.values(), *now.questions)])
    return render(
        request,
        "tonight",
        now=now,
        failures=failures,
        waits=waits,
        may_approve=deciding.open_to(session, now.approvals),
        reasons={run.id: _unmet(session, run) for run in waits},
        last_tries=last_tries,
        buttons={run: buttons(actions) for run, actions in allowed_now.items()},
        finished=finished[:_FINISHED],
        more_finished=len(finished) > _FINISHED,
    )


@router.get("/approvals")
def approvals(request: Request, session: Visitor, page: int = 1) -> Response:
    found = listing.list_approvals(session, all=True)
    waiting = page_of([each for each in found if each.state == "open"], page)
    ended = [each for each in reversed(found) if each.state != "open"]
    return render(
        request,
        "approvals",
        waiting=waiting,
        may_approve=deciding.open_to(session, waiting.items),
        ended=ended[:_FINISHED],
        all_ended=len(ended),
    )


@router.get("/deadlines")
def deadlines(request: Request, session: Visitor, page: int = 1) -> Response:
    every = recently(request, session, "deadlines", partial(forecasts.list_deadlines, session))
    found = page_of(every, page)
    return render(request, "deadlines", deadlines=found)


def _look(session: Session) -> tuple[Overview, list[tuple[Run, Urgency]]]:
    return status.overview(session), urgency.most_urgent(session, _FAILURES)


def _unmet(session: Session, run: Run) -> Fact:
    """What it waits on."""
    facts: list[Fact] = []
    with suppress(NotFoundError):  # It has just been removed.
        facts = explain.why_run(session, run.id).facts
    return next((each for each in facts if not each.met), Fact("", False, run.message or ""))


def _last_try(session: Session, run: Run) -> Run:
    """The run that a repair must act on: the failure itself, or its last canceled rerun."""
    while run.rerun and (found := queries.page(session, Search(ids=[run.rerun]))):
        (run,) = found
    return run
