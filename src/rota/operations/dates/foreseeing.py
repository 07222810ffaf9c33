"""What any change would lead to. It is really made, looked at, and rolled back."""

from collections.abc import Callable

from rota.engine.change import Change
from rota.errors import RotaError, StateError
from rota.model.views.dates import Foreseen
from rota.operations.approvals.deeds import job_dates_of
from rota.operations.approvals.needs import needs_of
from rota.operations.dates import dependents
from rota.operations.dates.neighbours import in_sight
from rota.operations.session import Session

MAX_FORESEEN = 1000  # job dates. The site waits while they are looked at.


class _SeenError(RotaError):
    def __init__(self, foreseen: Foreseen) -> None:
        self.foreseen = foreseen


def foresee(session: Session, act: Callable[[Session], object]) -> Foreseen:
    """`act` calls one operation, which checks the session's rights as it always does."""

    def look(change: Change) -> None:
        change.sight = session.sight(change.tx)
        touched = sorted(job_dates_of(change, []), key=lambda key: key[::-1])
        below = list(dependents.waits_below(change, touched, MAX_FORESEEN))
        jobs, deadlines = dependents.outcome(change, in_sight(change, below[:MAX_FORESEEN]))
        is_guarded = bool(change.catalog.guards and needs_of(change))
        raise _SeenError(Foreseen(jobs, deadlines, is_guarded, len(below) > MAX_FORESEEN))

    try:
        act(session.reviewed(look))
    except _SeenError as seen:
        return seen.foreseen
    raise StateError("this cannot be tried out first")
