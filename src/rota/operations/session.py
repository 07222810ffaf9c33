"""Who is asking, and of which database."""

import os
import pwd
import time
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from rota.store.database import Database, Transaction

if TYPE_CHECKING:
    from rota.engine.catalog import Cache
    from rota.engine.change import Change


class Session:
    def __init__(self, database: Database, actor: str | None = None) -> None:
        self.database, self.actor = database, actor or _system_user()

    @cached_property
    def cache(self) -> "Cache":
        from rota.engine.catalog import Cache

        return Cache()

    @property
    def now(self) -> float:
        return (self.database.clock or time.time)()

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read()

    def change(self) -> AbstractContextManager["Change"]:
        from rota.engine.aftermath import changing

        return changing(self.database, self.cache, self.actor)


def _system_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # usual in a container
        return str(os.getuid())
