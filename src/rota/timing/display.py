"""An instant as explanations and messages give it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

from rota.timing.zones import zone

# An explanation is worded by many gates and rules, none of which should need to know its reader.
_READER_ZONE = ContextVar[str | None]("reader_zone", default=None)


def local_time(instant: float | None, timezone: str) -> str:
    local = zone(_READER_ZONE.get() or timezone)
    return f"{datetime.fromtimestamp(instant or 0, local):%a %Y-%m-%d %H:%M %Z}"


@contextmanager
def times_in(reader_zone: str | None) -> Iterator[None]:
    """In here `local_time` gives this zone, if there is one. Use it only for what is not stored."""
    token = _READER_ZONE.set(reader_zone)
    try:
        yield
    finally:
        _READER_ZONE.reset(token)
