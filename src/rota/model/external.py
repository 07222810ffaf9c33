"""`external:`: work that an adapter starts and watches somewhere else."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from rota.errors import InvalidError
from rota.model.spec import IMPORT_PATH, Duration, Name, Spec, Text, Value


def _check_adapter(name: str) -> str:
    if not (re.fullmatch(r"[\w.-]+", name) or IMPORT_PATH.fullmatch(name)):
        raise InvalidError(f"write an adapter's name or module:Class, not {name!r:.60}")
    return name


def _above_zero(seconds: float) -> float:
    if seconds < 0.01:
        raise InvalidError("it must be at least 10ms")
    return seconds


Interval = Annotated[Duration, AfterValidator(_above_zero)]


class External(Spec):
    """Any other key is an option of the adapter."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Value] = Field(init=False)

    adapter: Annotated[Text, AfterValidator(_check_adapter)]
    poll_every: Interval = 30.0
    max_poll_errors: Annotated[int, Field(ge=1, le=1_000_000)] = 10
    auto_finish: bool = False
    retry_start: bool = False
    start_every: Interval = 60.0
    on_error: Name | None = None
    go_back_on_error: bool = False
    call_timeout: Interval = 60.0

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}
