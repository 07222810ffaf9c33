"""Who is asking, and of which database."""

import copy
import os
import pwd
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from rota.engine.isolation.suspects import Suspects
from rota.errors import AccessError, RotaError, UnreadableError
from rota.store.database import Database
from rota.store.transactions import Transaction

if TYPE_CHECKING:
    from rota.engine.change import Change
    from rota.engine.definitions.catalog import Cache

_P = ParamSpec("_P")
_T = TypeVar("_T")


class _RolledBackError(Exception):
    pass


class Session:
    """Whoever can open the database is an admin, under the name of their system user."""

    def __init__(
        self,
        database: Database,
        actor: str | None = None,
        role: str = "admin",
        jobs: Sequence[str] | None = None,
        signals: Sequence[str] = (),
    ) -> None:
        self.database, self.actor, self.role = database, actor or _system_user(), role
        self.jobs, self.signals = jobs, signals  # globs, which bind only a submitter
        self.callback_of: int | None = None  # the one run that its token can finish
        self._precondition: Callable[[Transaction], None] | None = None
        self._suspects: Suspects | None = None

    def acting_as(
        self, actor: str, role: str, jobs: Sequence[str] | None = None, signals: Sequence[str] = ()
    ) -> "Session":
        other = Session(self.database, actor, role, jobs, signals)
        other.cache = self.cache
        return other

    def provided(self, precondition: Callable[[Transaction], None]) -> "Session":
        """A copy whose next change begins with this check, in the same transaction."""
        other = copy.copy(self)
        other.cache, other._precondition = self.cache, precondition
        return other

    @property
    def owner(self) -> str | None:
        """Whose runs and schedules are the only ones that it may see, if it is bound so."""
        return self.actor if self.role == "submitter" else None

    def require(self, roles: Collection[str], what: str = "this") -> None:
        if self.role not in roles:
            needed = next(each for each in ("viewer", "operator", "admin") if each in roles)
            raise AccessError(
                f"{what} needs the role {needed}, and that of {self.actor} is {self.role}"
            )

    def may_start(self, job: str) -> bool:
        return self.owner is None or self.jobs is None or _matches(job, self.jobs)

    def require_job(self, job: str) -> None:
        if not self.may_start(job):
            allowed = f"only {', '.join(self.jobs)}" if self.jobs else "no job"
            raise AccessError(f"{self.actor} may start {allowed}")

    def require_signal(self, name: str) -> None:
        if self.owner is not None and not _matches(name, self.signals):
            raise AccessError(f"{self.actor} may send {', '.join(self.signals) or 'no signal'}")

    def perform(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return operation(self, *args, **kwargs)

    def close(self) -> None:
        self.database.close()

    @cached_property
    def cache(self) -> "Cache":
        from rota.engine.definitions.catalog import Cache

        return Cache()

    @property
    def now(self) -> float:
        return self.database.now()

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read()

    @contextmanager
    def change(self, *, dry_run: bool = False) -> Iterator["Change"]:
        """A dry run is really done and then rolled back, so it agrees with the real thing."""
        from rota.engine.transaction import changing

        with (
            suppress(_RolledBackError),
            changing(self.database, self.cache, self.actor, suspects=self._suspects) as change,
        ):
            if self._precondition:
                self._precondition(change.tx)
            yield change
            if dry_run:
                raise _RolledBackError
        if not dry_run:
            self._precondition = None  # its own change has outdated it


def isolating(
    operation: Callable[Concatenate[Session, _P], _T],
) -> Callable[Concatenate[Session, _P], _T]:
    """For an operation of one change that reaches other runs, as a signal or a freed lock does.

    If it raises, it is done again with care, like a node's step. So one bad run is set aside, and
    the rest of the request is carried out.
    """

    @wraps(operation)
    def isolated(session: Session, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        current = session
        while True:
            try:
                result = operation(current, *args, **kwargs)
            except Exception as error:
                if isinstance(error, RotaError) and not isinstance(error, UnreadableError):
                    raise
                if current._suspects is None:
                    current = copy.copy(session)  # other threads may be using the session
                    current._suspects = Suspects()
                elif not current._suspects.convict(error):
                    raise
            else:
                session._precondition = current._precondition
                return result

    return isolated


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _system_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # usual in a container
        return str(os.getuid())
