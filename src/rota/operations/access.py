"""Who may ask for what. Every operation names its roles here, whichever surface calls it."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from rota.operations.session import Session

_P = ParamSpec("_P")
_T = TypeVar("_T")

ADMINS = frozenset({"admin"})
OPERATORS = ADMINS | {"operator"}
VIEWERS = OPERATORS | {"viewer"}
# With these two, a submitter reaches only its own runs and schedules.
OWNERS = OPERATORS | {"submitter"}
EVERYONE = VIEWERS | {"submitter"}


def allows(
    roles: frozenset[str],
) -> Callable[[Callable[Concatenate[Session, _P], _T]], Callable[Concatenate[Session, _P], _T]]:
    def guard(
        operation: Callable[Concatenate[Session, _P], _T],
    ) -> Callable[Concatenate[Session, _P], _T]:
        @wraps(operation)
        def guarded(session: Session, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
            session.require(roles)
            return operation(session, *args, **kwargs)

        guarded.roles = roles  # type: ignore[attr-defined]
        return guarded

    return guard


def may(session: Session, operation: Callable[..., object]) -> bool:
    return session.role in operation.roles  # type: ignore[attr-defined]
