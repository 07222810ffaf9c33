"""The base of every definition, and the scalar types that definitions share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from rota.timing.durations import format_duration, parse_duration


class Spec(BaseModel):
    """A definition as a user writes it and, as JSON of the keys they set, as it is stored.

    Validation here looks at the value alone, never at the disk or the clock: whatever was once
    stored must load on any node, for ever.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def stored(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_unset=True)


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Name = str
Zone = str
Duration = Annotated[float, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Keep = Literal["forever"] | Duration
LogLevel = Annotated[Literal["debug", "info", "warning", "error", "off"], BeforeValidator(_lower)]
