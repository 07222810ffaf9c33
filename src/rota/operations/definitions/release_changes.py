"""Compares a release with another of its source."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise

from rota.errors import NotFoundError
from rota.model.bundle import KINDS
from rota.model.views import ReleaseView
from rota.model.views.releases import Alteration, ReleaseComparison, Term
from rota.operations.access import VIEWERS, allows
from rota.operations.definitions.releases import file_alterations, views_of
from rota.operations.session import Session
from rota.store import releases, teams
from rota.store.releases import Deployment
from rota.store.run_views import utc
from rota.store.scope import Scope
from rota.store.transactions import Transaction


@allows(VIEWERS)
def compare(session: Session, release: str, against: str | None = None) -> ReleaseComparison:
    """By default against the last other release that was current before it, and is still kept."""
    with session.read() as tx:
        scope = session.scope(tx)
        seen = {each.id: each for each in views_of(tx, scope)}
        view = _among(seen, release)
        siblings = {id: each for id, each in seen.items() if each.source == view.source}
        history = [each for each in releases.history(tx) if each.source == view.source]
        base = _last_before(history, release) if against is None else against
        earlier = None if base is None else _among(siblings, base)
        return ReleaseComparison(
            release=view,
            labels=releases.labels_of(tx, release),
            terms=_terms(history, release),
            others=[each for each in siblings.values() if each.id != release],
            against=earlier,
            alterations=_alterations(tx, scope, base, release),
        )


def _among(seen: Mapping[str, ReleaseView], release: str) -> ReleaseView:
    if release not in seen:
        raise NotFoundError(f'no release "{release:.60}" is kept')
    return seen[release]


def _last_before(history: Sequence[Deployment], release: str) -> str | None:
    ids = [each.release for each in history]
    return next((each for each in ids[ids.index(release) :] if each and each != release), None)


def _terms(history: Sequence[Deployment], release: str) -> list[Term]:
    # A release that is no longer kept has left a gap in the history.
    replaced = {new.since: old.release for new, old in pairwise(history) if old.until == new.since}
    return [
        Term(began=utc(each.at), by=each.actor, replaced=replaced.get(each.since))
        for each in history
        if each.release == release
    ]


def _alterations(
    tx: Transaction, scope: Scope, base: str | None, release: str
) -> list[Alteration] | None:
    old, new = releases.specs_of(tx, base) if base else {}, releases.specs_of(tx, release)
    if not scope.is_site and not all(
        _is_own(scope, *key, spec) for key, spec in old.items() | new.items()
    ):
        return None
    differing = [key for key in old.keys() | new.keys() if old.get(key) != new.get(key)]
    order = {kind: number for number, kind in enumerate(KINDS)}
    differing.sort(key=lambda key: (order.get(key[0], len(order)), key[1]))
    definitions = [
        Alteration(kind, name, before=old.get((kind, name)), after=new.get((kind, name)))
        for kind, name in differing
    ]
    members = releases.members_of(tx, base) if base else []
    return [*definitions, *file_alterations(members, releases.members_of(tx, release))]


def _is_own(scope: Scope, kind: str, name: str, spec: str) -> bool:
    """A source that is now wholly a team's may once have had another's jobs, and their files."""
    if kind == "job":
        return scope.has_job(name)
    if kind == "schedule":
        return scope.has_job(json.loads(spec)["job"])
    return kind != "blackout" or scope.has_team(teams.team_in(spec))
