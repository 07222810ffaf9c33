"""A stored definition as an object."""

from typing import NamedTuple

from pydantic import ValidationError

from rota.errors import UnreadableError
from rota.model.bundle import KINDS
from rota.model.confinement import Confinement
from rota.model.jobs import Job
from rota.model.releases import folder_in
from rota.model.routing import Kind, RoutingKey
from rota.model.spec import Spec
from rota.store.definitions import Version


class JobRef(NamedTuple):
    """One version of a job, or of a call that is written in place in one."""

    name: str
    version: int
    scope: int
    spec: Job
    revision: int | None = None  # as of which it has other definitions; None for the present
    release: str | None = None
    confinement: Confinement | None = None  # always the present one, of the team that `spec` names

    def within(self, path: str) -> "JobRef":
        return self._replace(name=f"{self.name}/{path}", spec=self.spec.in_place[path])

    @property
    def queue(self) -> str:
        own = self.spec.queue
        return own if self.confinement is None else self.confinement.queue_for(own)

    @property
    def user(self) -> str | None:
        return self.confined_user or self.spec.user

    @property
    def confined_user(self) -> str:
        return "" if self.confinement is None else self.confinement.user

    @property
    def folder(self) -> str:
        own = self.spec.folder
        return own if self.release is None else folder_in(self.release, own)

    def routing_key(self, kind: Kind, pin: int | None) -> str:
        key = RoutingKey(
            kind, self.queue, pin, self.folder, self.confined_user, self.spec.dedicated
        )
        return str(key)


class Parsed(NamedTuple):
    id: int
    scope: int
    spec: Spec
    source: str  # Only that of a deployed job is sure not to have changed since.


class Unreadable(NamedTuple):
    version: Version
    why: str


def parse(version: Version) -> Spec:
    try:
        return KINDS[version.kind].model_validate_json(version.spec)
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise UnreadableError(
            f"the stored {version.kind} {version.name} cannot be read ({_cause(error)}). "
            "Apply it again or, if a newer Rota stored it, upgrade Rota."
        ) from None


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return repr(error)
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        return f"the key {place} is unknown"
    return f"{place}: {first['msg']}" if place else first["msg"]
