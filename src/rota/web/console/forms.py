"""The fields of a form, and how each kind is read."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from rota.errors import InvalidError
from rota.model.values import Param, as_text

Kind = Literal["text", "shown", "date", "check", "choice", "area", "lines", "pairs"]


class Field(NamedTuple):
    name: str  # the argument, or ARGUMENT.KEY for one key of a mapping
    label: str
    kind: Kind = "text"
    hint: str = ""
    required: bool = False
    choices: Sequence[str] = ()
    value: str = ""


def read(fields: Sequence[Field], form: Mapping[str, str]) -> dict[str, Any]:
    """An operation's arguments. A field that was left empty is None."""
    arguments: dict[str, Any] = {}
    for field in fields:
        value = _value(field, form.get(field.name, "").replace("\r\n", "\n"))
        if field.required and value is None:
            raise InvalidError(f"{field.label} is needed")
        argument, _, key = field.name.partition(".")
        if key:
            arguments.setdefault(argument, {})[key] = value
        else:
            arguments[argument] = value
    return arguments


def _value(field: Field, text: str) -> Any:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if field.kind == "check":
        return bool(text)
    if not lines:
        return None
    if field.kind == "pairs":
        for line in (line for line in lines if "=" not in line):
            raise InvalidError(f"{field.label}: write {line!r:.60} as NAME=VALUE")
        return {name.strip(): _unquoted(v.strip()) for name, v in (a.split("=", 1) for a in lines)}
    exact = field.kind == "area" or field.name.startswith("params.")
    return lines if field.kind == "lines" else text if exact else text.strip()


def _quoted(text: str) -> str:
    """A pair has one line, so a text of several is written as JSON."""
    return json.dumps(text, ensure_ascii=False) if "\n" in text else text


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        if text.startswith('"') and "\n" in (lines := json.loads(text)):
            return str(lines)
    return text


def filled(fields: Sequence[Field], stored: Mapping[str, Any]) -> list[Field]:
    """With the values that a definition has now."""
    return [f._replace(value=_shown(f, stored.get(f.name.rpartition(".")[2]))) for f in fields]


def _shown(field: Field, value: Any) -> str:
    if field.kind == "pairs":
        value = [f"{name}={_quoted(as_text(each))}" for name, each in (value or {}).items()]
    return "\n".join(value) if isinstance(value, list) else as_text(value)


def typed_again(fields: Sequence[Field], form: Mapping[str, str]) -> list[Field]:
    return [f if f.kind == "shown" else f._replace(value=form.get(f.name, "")) for f in fields]


def as_shown(fields: Sequence[Field], group: str) -> Any:
    """What a group of fields gives if nobody types in it."""
    own = [each._replace(required=False) for each in fields if each.name.startswith(f"{group}.")]
    return read(own, {each.name: each.value for each in own}).get(group, {})


def changed(fields: Sequence[Field], group: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What differs from the form as it was shown. Text does not keep every value's type."""
    shown = as_shown(fields, group)
    return {key: value for key, value in given.items() if value != shown.get(key)}


def of_params(declared: Mapping[str, Any]) -> list[Field]:
    return [_of_param(name, Param.model_validate(each)) for name, each in declared.items()]


def _of_param(name: str, param: Param) -> Field:
    default = as_text(param.default)
    choices = [as_text(each) for each in param.choices]
    kinds: dict[str, Kind] = {"date": "date", "json": "area", "table": "area"}
    kind = kinds.get(param.type, "area" if "\n" in default else "text")
    if choices or param.type == "bool":
        kind, choices = "choice", choices or ["true", "false"]
    hint = " · ".join(filter(None, [param.description, param.type]))
    return Field(f"params.{name}", name, kind, hint, param.required, choices, default)
