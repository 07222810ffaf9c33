"""The site's named JSON values."""

import json
from typing import Any

from rota.errors import InvalidError, NotFoundError, did_you_mean
from rota.model.encoding import to_stored
from rota.operations.access import OPERATORS, VIEWERS, allows
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.store import variables


@allows(VIEWERS)
def every(session: Session) -> dict[str, Any]:
    with session.read() as tx:
        return {name: json.loads(text) for name, text in variables.every(tx).items()}


@allows(OPERATORS)
def put(session: Session, name: str, value: Any) -> None:
    from rota.engine.requests import set_variable

    try:
        text = to_stored(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"variable {name}: {error}") from None
    with session.change() as change:
        set_variable(change, name, text)


@allows(OPERATORS)
def remove(session: Session, name: str) -> None:
    from rota.engine.requests import set_variable

    with session.change() as change:
        if variables.read(change.tx, printable(name))[0] is None:
            hint = did_you_mean(name, variables.every(change.tx))
            raise NotFoundError(f'no variable named "{name}".{hint}')
        set_variable(change, name, None)
