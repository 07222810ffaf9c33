"""Times, lengths and values in the words of a page."""

import json
from datetime import date, datetime, tzinfo
from typing import Any

import yaml

from rota.model.schedules import Schedule
from rota.timing.durations import rough_duration
from rota.timing.horizon import shown_in

_LONGEST_IN_A_PAIR = 80


def when(moment: datetime | None, zone: tzinfo, now: datetime) -> str:
    """As short as it can be while it is still clear."""
    if moment is None:
        return ""
    local, today = shown_in(moment, zone), now.astimezone(zone).date()
    if local.date() == today:
        return f"{local:%H:%M:%S}".removesuffix(":00")
    return f"{day(local.date(), today)} {local:%H:%M}"


def day(value: date, today: date) -> str:
    return f"{value:%a} {value.day} {value:%b}" + (
        f" {value.year}" if value.year != today.year else ""
    )


def coarse(seconds: float) -> str:
    """Its two largest units."""
    size = next((unit for limit, unit in ((86400, 3600), (600, 60)) if seconds >= limit), 1)
    return rough_duration(round(seconds / size) * size)


def relative(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return ""
    seconds = moment.timestamp() - now.timestamp()
    return f"in {coarse(seconds)}" if seconds >= 0 else f"{coarse(-seconds)} ago"


def seconds_taken(started: datetime | None, finished: datetime | None, now: datetime) -> float:
    return max(0.0, (finished or now).timestamp() - started.timestamp()) if started else 0.0


def zone_of(schedule: dict[str, Any]) -> str:
    return str(Schedule.value_in(schedule, "timezone"))


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def value_text(value: Any) -> str:
    """A text is in quotes only if it could be taken for something else, as "100" could."""
    return value if isinstance(value, str) and _is_plainly_text(value) else as_json(value)


def _is_plainly_text(text: str) -> bool:
    if not text or text != text.strip(" "):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError:
        return True
    except (ValueError, RecursionError):  # It is JSON, but too long or too deep for Python.
        return False
    return False


def pairs(values: dict[str, Any]) -> str:
    return "  ".join(f"{key}={_short(v)}" for key, v in values.items() if v is not None)


def _short(value: Any) -> str:
    text = value_text(value)
    return text if len(text) <= _LONGEST_IN_A_PAIR else f"{text[:_LONGEST_IN_A_PAIR]}…"


def as_yaml(definition: dict[str, Any]) -> str:
    return yaml.safe_dump(_as_written(definition), sort_keys=False, allow_unicode=True, width=100)


def _as_written(value: Any) -> Any:
    """A step's name first, and its handlers last."""
    if isinstance(value, list):
        return [_as_written(each) for each in value]
    if not isinstance(value, dict):
        return value
    ordered = sorted(value, key=lambda key: {"name": -1, "on": 1}.get(key, 0))
    return {key: _as_written(value[key]) for key in ordered}
