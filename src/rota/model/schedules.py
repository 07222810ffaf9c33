"""Schedules: standing orders to run a job."""

from typing import Literal

from rota.model.spec import (
    AnyCase,
    Count,
    Duration,
    Keep,
    LogLevel,
    Name,
    OneOrMore,
    Spec,
    Text,
    Value,
    Zone,
)


class Schedule(Spec):
    job: Name
    when: OneOrMore[Text] = ()
    description: Text = ""
    timezone: Zone = "UTC"
    params: dict[str, Value] = {}
    overlap: AnyCase[Literal["skip", "queue", "allow"]] = "skip"
    missed: AnyCase[Literal["latest", "all", "skip"]] = "latest"
    retries: Count | None = None
    retry_delay: Duration | None = None
    keep: Keep | None = None
    log_level: LogLevel | None = None
