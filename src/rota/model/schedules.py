"""Schedules: standing orders to run a job."""

from typing import Any, Literal

from rota.model.spec import Duration, Keep, LogLevel, Name, Spec, Zone


class Schedule(Spec):
    job: Name
    when: tuple[str, ...]
    description: str = ""
    timezone: Zone = "UTC"
    params: dict[str, Any] = {}
    overlap: Literal["skip", "queue", "allow"] = "skip"
    missed: Literal["latest", "all", "skip"] = "latest"
    retries: int | None = None
    retry_delay: Duration | None = None
    keep: Keep | None = None
    log_level: LogLevel | None = None
