"""What a site remembers of each source: its environment, and whether it is deployed."""

from rota.errors import StateError
from rota.model.views import SourceView
from rota.operations.access import VIEWERS, allows
from rota.operations.session import Session
from rota.store import releases
from rota.store.releases import Deployment


@allows(VIEWERS)
def list_sources(session: Session) -> list[SourceView]:
    found = deployments(session).values()
    return [SourceView(each.source, each.environment, each.release) for each in found]


def deployments(session: Session) -> dict[str, Deployment]:
    if not session.database.exists():
        return {}
    with session.read() as tx:
        return releases.current(tx)


def require_same_environment(now: Deployment | None, wanted: str | None) -> None:
    """Files that have lost their environments would bring the base values, so that counts too."""
    if now and now.environment is not None and now.environment != (wanted or ""):
        raise StateError(
            f"this site has {now.source} {_in(now.environment)}, and this would put it "
            f"{_in(wanted)}. If you mean that, add --switch-env."
        )


def _in(environment: str | None) -> str:
    return f"in the environment {environment}" if environment else "in no environment"
