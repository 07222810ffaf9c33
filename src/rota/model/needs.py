"""`needs`: what a call asks of the other calls of its step."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from rota.model.spec import AnyCase, Name

_FAILED = frozenset({"failed", "killed", "canceled"})
# Work that is `unknown` may still be going on, so it is neither failed nor done.
MET_BY = {
    "succeeded": frozenset({"succeeded"}),
    "failed": _FAILED,
    "done": _FAILED | {"succeeded", "skipped"},
    "skipped": frozenset({"skipped"}),
    "unknown": frozenset({"unknown"}),
}


def _short_form(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names, "succeeded")
    return value


Need = AnyCase[Literal["succeeded", "failed", "done", "skipped", "unknown"]]
Needs = Annotated[
    dict[Name, Need],
    BeforeValidator(_short_form, json_schema_input_type=str | list[str] | dict[str, Need]),
]
