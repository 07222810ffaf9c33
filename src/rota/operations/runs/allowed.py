"""Which actions a person may take on a run: those that the run allows, and their role does."""

from collections.abc import Sequence

from rota.engine.runs import actions
from rota.engine.site_view import SiteView
from rota.errors import AccessError, NotFoundError
from rota.model.runs import RunRow
from rota.model.statuses import RunAction
from rota.operations.access import EVERYONE, OPERATORS, OWNERS, VIEWERS, allows
from rota.operations.reach import beyond_role, require_start
from rota.operations.runs.find import RunRef, find_run
from rota.operations.session import Session
from rota.store import teams

_FOR_OPERATORS = ("answer", "set_ok")


@allows(EVERYONE)
def of_runs(session: Session, runs: Sequence[int]) -> dict[int, list[RunAction]]:
    """For each of these runs that the session can see."""
    with session.read() as tx:
        site = SiteView(tx, session.cache)
        return {
            run.id: _allowed(session, site, run)
            for run in site.get(runs).values()
            if session.scope(tx).has_run(run)
        }


@allows(EVERYONE)
def of_run(session: Session, run: RunRef) -> list[RunAction]:
    with session.read() as tx:
        site = SiteView(tx, session.cache)
        (found,) = site.take_in([find_run(session, tx, run)])
        return _allowed(session, site, found)


def is_viewer(session: Session, run: RunRef) -> bool:
    """A submitter sees its own runs, but not their definitions or explanations."""
    with session.read() as tx:
        found = find_run(session, tx, run)
        return session.has_role(VIEWERS) and session.within(VIEWERS).scope(tx).has_run(found)


@allows(EVERYONE)
def team_of(session: Session, run: RunRef) -> str | None:
    """That of its whole tree, for choosing what to offer."""
    with session.read() as tx:
        return teams.of_job(tx, find_run(session, tx, run).top_job)


def _allowed(session: Session, site: SiteView, run: RunRow) -> list[RunAction]:
    return [each for each in actions.allowed(site, run) if _may(session, site, run, each)]


def run_for(session: Session, site: SiteView, ref: RunRef, action: RunAction) -> RunRow:
    """The run, if the action may be taken on it. Every operation on a run begins here."""
    (run,) = site.take_in([find_run(session, site.tx, ref)])
    _require_right(session, site, run, action)
    actions.require(site, run, action)
    return run


def _may(session: Session, site: SiteView, run: RunRow, action: RunAction) -> bool:
    try:
        _require_right(session, site, run, action)
    except (AccessError, NotFoundError):
        return False
    return True


def _require_right(session: Session, site: SiteView, run: RunRow, action: RunAction) -> None:
    if session.rights.callback_of == run.id and action == "finish":
        return

    def require(roles: frozenset[str], what: str = "this") -> None:
        if not session.within(roles, what).scope(site.tx).has_run(run):
            raise beyond_role(session, f"run {run.id}")

    require(OPERATORS if action in _FOR_OPERATORS else OWNERS)
    if action == "release" and (run.status, run.admission.held_by) != ("held", session.actor):
        require(OPERATORS, "releasing what you do not hold yourself")
    if action == "rerun":
        require_start(session.within(OWNERS), site.tx, run.top_job)
        if run.in_doubt:
            require(OPERATORS, "repeating work that is in doubt")
