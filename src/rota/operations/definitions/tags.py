"""Finds jobs by their tags."""

from rota.errors import NotFoundError, did_you_mean
from rota.operations.arguments import printable
from rota.operations.session import Session
from rota.store import definitions
from rota.store.transactions import Transaction


def jobs_tagged(session: Session, tx: Transaction, tag: str) -> set[str]:
    """An unknown tag is refused, so that a typing mistake does not look like a quiet night."""
    found = set(filter(session.may_start, definitions.tagged(tx, printable(tag).lower())))
    if not found:
        hint = "" if session.owner else did_you_mean(tag, definitions.tags(tx))
        raise NotFoundError(f'no job has the tag "{tag:.100}".{hint}')
    return found
