"""Adds, changes and lists blackouts at run time."""

from collections.abc import Mapping
from typing import Any

from rota.engine.definitions import apply
from rota.engine.definitions.catalog import Catalog
from rota.model.views import BlackoutView
from rota.operations.access import OPERATORS, VIEWERS, allows
from rota.operations.definitions import edits
from rota.operations.schedules.views import blackout_view
from rota.operations.session import Session, isolating
from rota.store import definitions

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
        edits.add(change, "blackout", name, keys)
        return blackout_view(change.catalog, edits.current(change, "blackout", name), change.now)


@allows(OPERATORS)
@isolating
def amend(session: Session, name: str, keys: Mapping[str, Any]) -> BlackoutView:
    given = {key.removesuffix("_"): value for key, value in keys.items()}
    replacing = {key for key, value in given.items() if value is not None}
    gone = {old: None for keys, old in _REPLACES.items() if keys <= replacing}
    with session.change() as change:
        old = edits.current(change, "blackout", name)
        edits.amend(change, old, gone | given)
        return blackout_view(change.catalog, edits.current(change, "blackout", name), change.now)


@allows(OPERATORS)
@isolating
def remove(session: Session, name: str) -> None:
    with session.change() as change:
        apply.remove(change, edits.current(change, "blackout", name))


@allows(VIEWERS)
def list_blackouts(session: Session) -> list[BlackoutView]:
    with session.read() as tx:
        catalog = Catalog(tx, session.cache)
        return [
            blackout_view(catalog, each, tx.now) for each in definitions.current(tx, "blackout")
        ]
