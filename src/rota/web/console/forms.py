"""The fields of a form, and how each kind is read."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rota.errors import InvalidError
from rota.model.values import Param, as_text

Kind = Literal["text", "password", "date", "check", "choice", "area", "lines", "pairs"]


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
        return {name.strip(): value.strip() for name, value in (a.split("=", 1) for a in lines)}
    exact = field.kind in ("password", "area") or field.name.startswith("params.")
    return lines if field.kind == "lines" else text if exact else text.strip()


def filled(fields: Sequence[Field], stored: Mapping[str, Any]) -> list[Field]:
    """With the values that a definition has now."""
    return [f._replace(value=_shown(f, stored.get(f.name.rpartition(".")[2]))) for f in fields]


def _shown(field: Field, value: Any) -> str:
    if field.kind == "pairs":
        value = [f"{name}={as_text(each)}" for name, each in (value or {}).items()]
    return "\n".join(value) if isinstance(value, list) else as_text(value)


def typed_again(fields: Sequence[Field], form: Mapping[str, str]) -> list[Field]:
    return [f._replace(value=form.get(f.name, "") * (f.kind != "password")) for f in fields]


def of_params(declared: Mapping[str, Any]) -> list[Field]:
    return [_of_param(name, Param.model_validate(each)) for name, each in declared.items()]


def _of_param(name: str, param: Param) -> Field:
    choices = [as_text(each) for each in param.choices] or ["true", "false"] * (
        param.type == "bool"
    )
    kinds: dict[str, Kind] = {"date": "date", "json": "area", "table": "area"}
    hint = [param.description, param.type]
    # The default is only shown: left empty, it is the job's own, in its own type.
    hint.append(
        f"empty for {as_text(param.default):.80}" if param.default not in (None, "") else ""
    )
    kind = "choice" if choices else kinds.get(param.type, "text")
    return Field(
        f"params.{name}", name, kind, " · ".join(filter(None, hint)), param.required, choices
    )
