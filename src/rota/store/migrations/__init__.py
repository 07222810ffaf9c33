"""Brings a stored site up to the format of `store/schema.py`.

A migration is a list of steps, each SQL or a Python function. A released one is never edited.
"""

from collections.abc import Callable, Sequence

from rota.store.migrations import format_2
from rota.store.transactions import Transaction

Step = str | Callable[[Transaction], None]

# By the format that each leads to.
MIGRATIONS: dict[int, Sequence[Step]] = {2: format_2.STEPS}


def latest_format() -> int:
    return max(MIGRATIONS)
