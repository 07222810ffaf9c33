"""Adds, changes and lists blackouts at run time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rota.engine.change import Change
from rota.engine.definitions import apply
from rota.engine.definitions.catalog import Catalog
from rota.model.views import BlackoutView
from rota.operations.access import OPERATORS, VIEWERS, allows
from rota.operations.arguments import printable
from rota.operations.definitions import edits
from rota.operations.reach import beyond_role, no_such, team_for
from rota.operations.schedules.views import blackout_view, blackouts_in_sight
from rota.operations.session import Session, isolating
from rota.store import teams
from rota.store.definitions import Version

# Giving these keys takes away those that cannot stand beside them. `from` is never taken away: it
# also says when `starts` begins to count, so losing it could put a blackout in force at once.
_REPLACES = {
    frozenset({"to"}): "lasts",
    frozenset({"lasts"}): "to",
    frozenset({"from", "to"}): "starts",
}


@allows(OPERATORS)
def add(session: Session, name: str, keys: Mapping[str, Any]) -> BlackoutView:
    with session.change() as change:
        team = team_for(session, change.tx, keys.get("team"), "blackout")
        warnings = edits.add(session, change, "blackout", name, {**keys, "team": team})
        return _view(session, change, name, warnings)


@allows(OPERATORS)
@isolating
def amend(session: Session, name: str, keys: Mapping[str, Any]) -> BlackoutView:
    given = {key.removesuffix("_"): value for key, value in keys.items()}
    replacing = {key for key, value in given.items() if value is not None}
    gone = {old: None for keys, old in _REPLACES.items() if keys <= replacing}
    with session.change() as change:
        old = _reach(session, change, name)
        if "team" in given:
            given["team"] = team_for(session, change.tx, given["team"], "blackout")
        warnings = edits.amend(session, change, old, gone | given)
        return _view(session, change, name, warnings)


@allows(OPERATORS)
@isolating
def remove(session: Session, name: str) -> None:
    with session.change() as change:
        apply.remove(change, _reach(session, change, name))


@allows(VIEWERS)
def list_blackouts(session: Session) -> list[BlackoutView]:
    with session.read() as tx:
        catalog, scope = Catalog(tx, session.cache), session.scope(tx)
        return [blackout_view(catalog, scope, e, tx.now) for e in blackouts_in_sight(tx, scope)]


def _reach(session: Session, change: Change, name: str) -> Version:
    tx, scope = change.tx, session.scope(change.tx)
    if scope.is_site:
        return edits.current(change, "blackout", name)
    for found in blackouts_in_sight(tx, session.sight(tx)):
        if found.name == name and scope.has_team(teams.team_in(found.spec)):
            return found
        if found.name == name:
            raise beyond_role(session, f"the blackout {name}")
    raise no_such(tx, scope, "blackout", printable(name))


def _view(session: Session, change: Change, name: str, warnings: list[str]) -> BlackoutView:
    version = edits.current(change, "blackout", name)
    view = blackout_view(change.catalog, session.scope(change.tx), version, change.now)
    return replace(view, warnings=warnings)
