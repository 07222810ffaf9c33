"""The site's named JSON values."""

import json
from typing import TYPE_CHECKING, Any

from rota.errors import InvalidError, NotFoundError, StateError, did_you_mean
from rota.model.encoding import to_stored
from rota.operations.access import OPERATORS, VIEWERS, allows
from rota.operations.arguments import printable
from rota.operations.session import Session
from rota.store import variables
from rota.store.transactions import Transaction

if TYPE_CHECKING:
    from rota.engine.change import Change


@allows(VIEWERS)
def every(session: Session) -> dict[str, Any]:
    with session.read() as tx:
        return {name: json.loads(text) for name, text in variables.every(tx).items()}


@allows(OPERATORS)
def add(session: Session, name: str, value: Any) -> None:
    text = _stored(name, value)
    with session.change() as change:
        _require_free(change.tx, name)
        _write(change, name, text)


@allows(OPERATORS)
def put(session: Session, name: str, value: Any, rename: str | None = None) -> None:
    """With `rename`, the variable also moves to that name, which must be free."""
    text = _stored(name, value)
    with session.change() as change:
        if rename is not None and rename != name:
            _require_present(change.tx, name)
            _require_free(change.tx, rename)
            _write(change, name, None)
            name = rename
        _write(change, name, text)


@allows(OPERATORS)
def remove(session: Session, name: str) -> None:
    with session.change() as change:
        _require_present(change.tx, name)
        _write(change, name, None)


def _stored(name: str, value: Any) -> str:
    try:
        return to_stored(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"variable {name}: {error}") from None


def _write(change: "Change", name: str, text: str | None) -> None:
    from rota.engine.dispatch.context_calls import set_variable

    set_variable(change, name, text)


def _require_free(tx: Transaction, name: str) -> None:
    if variables.read(tx, printable(name))[0] is not None:
        raise StateError(f'a variable named "{name}" exists already')


def _require_present(tx: Transaction, name: str) -> None:
    if variables.read(tx, printable(name))[0] is None:
        hint = did_you_mean(name, variables.every(tx))
        raise NotFoundError(f'no variable named "{name}".{hint}')
