"""`needs`: what a call asks of the other calls of its step."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from rota.model.spec import AnyCase, Name, names_mapped_to

_FAILED = frozenset({"failed", "killed", "canceled"})
# Work that is `unknown` may still be going on, so it is neither failed nor done.
MET_BY = {
    "succeeded": frozenset({"succeeded"}),
    "failed": _FAILED,
    "done": _FAILED | {"succeeded", "skipped"},
    "skipped": frozenset({"skipped"}),
    "unknown": frozenset({"unknown"}),
}


Need = AnyCase[Literal["succeeded", "failed", "done", "skipped", "unknown"]]
Needs = Annotated[
    dict[Name, Need],
    BeforeValidator(
        names_mapped_to("succeeded"), json_schema_input_type=str | list[str] | dict[str, Need]
    ),
]
