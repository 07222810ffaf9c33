"""An instant as explanations and messages give it."""

from datetime import datetime

from rota.timing.zones import zone


def local_time(instant: float | None, timezone: str) -> str:
    return f"{datetime.fromtimestamp(instant or 0, zone(timezone)):%a %Y-%m-%d %H:%M %Z}"
