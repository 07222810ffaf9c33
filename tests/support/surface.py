"""Everything that a program may rely on, a line each. Run this file to print it."""

import dataclasses
import inspect
import re

import click

import rota
import rota.testing
from rota.cli.main import rota as commands
from rota.definitions.schema import json_schema
from rota.listening import Listening
from rota.model import views
from rota.model.event_types import TYPES
from rota.model.functions import CALENDAR_FUNCTIONS, FUNCTIONS
from rota.model.runs import STATUSES
from rota.operations.events import EventSearch
from rota.operations.queries import Search
from rota.operations.rehearsal.what_if import WhatIf
from rota.rest.routes import ERRORS, ROUTES
from rota.runners.unit_of_work import Variables, Work

# Users meet these as results, or as the keywords of a search.
UNEXPORTED = [Listening, Work, Variables, Search, EventSearch, WhatIf]


def of_function(name, function):
    yield f"python {name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        how = f"at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else each.kind.description
        default = "" if each.default is each.empty else f" = {each.default!r}"
        if each.name != "self":
            yield f"python {name}({each.name}{default}) {how}"


def of_class(name, kind):
    yield f"python {name}"
    if issubclass(kind, BaseException):
        yield from (f"python {name} is {base.__name__}" for base in kind.__mro__[1:-2])
        return
    if dataclasses.is_dataclass(kind):
        yield from (f"python {name}.{each.name}" for each in dataclasses.fields(kind))
    elif kind in (rota.Context, Work, Listening):
        own = re.findall(r"self\.([a-z]\w*)[: ]", inspect.getsource(kind.__init__))
        yield from (f"python {name}.{each}" for each in own)
    elif kind is rota.Node:
        yield from of_function(name, kind)
    for member, value in inspect.getmembers(kind):
        if not member.startswith("_"):
            is_method = inspect.isfunction(value)
            yield from (
                of_function(f"{name}.{member}", value) if is_method else [f"python {name}.{member}"]
            )


def python():
    named = {f"{m.__name__}.{n}": getattr(m, n) for m in (rota, rota.testing) for n in m.__all__}
    results = [getattr(views, name) for name in views.__all__]
    named |= {each.__name__: each for each in (*results, *UNEXPORTED) if inspect.isclass(each)}
    for name, value in named.items():
        yield from (of_class if inspect.isclass(value) else of_function)(name, value)


def command_line(command=commands, path="rota"):
    yield f"command {path}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    yield from (
        f"command {path} argument {n}" + " required" * a.required for n, a in enumerate(arguments)
    )
    for option in (each for each in command.params if isinstance(each, click.Option)):
        yield from (
            f"command {path} {flag}" + " required" * option.required for flag in option.opts
        )
    for name, below in getattr(command, "commands", {}).items():
        yield from command_line(below, f"{path} {name}")


def words(schema):
    if isinstance(schema, dict):
        yield from schema.get("enum", ())
    for each in schema.values() if isinstance(schema, dict) else schema:
        yield from words(each) if isinstance(each, dict | list) else ()


def yaml():
    from rota.adapters.finding import BUILT_IN, find_adapter

    schema = json_schema()
    adapters = {
        f"external {name}": find_adapter(name).Options.model_json_schema() for name in BUILT_IN
    }
    for name, part in {"file": schema, **schema["$defs"], **adapters}.items():
        for form in part.get("anyOf", [part]):
            for key, value in form.get("properties", {}).items():
                yield f"yaml {name}.{key}"
                yield from (f"yaml {name}.{key}: {word}" for word in words(value))
    yield from (f"expression {name}()" for name in (*FUNCTIONS, *CALENDAR_FUNCTIONS))


def rest():
    for route in ROUTES:
        yield f"route {route.method} {route.path}"
        for each in route.fields:
            required = " required" * (each.default is dataclasses.MISSING)
            yield f"route {route.method} {route.path} {route.place(each)} {each.name}{required}"
    yield from (f"error {name} {status}" for name, status in ERRORS.values())


def lines():
    vocabulary = [f"status {word}" for word in STATUSES]
    vocabulary += [f"event {name}" for name in TYPES]
    return sorted({*python(), *command_line(), *yaml(), *rest(), *vocabulary})


if __name__ == "__main__":
    print("\n".join(lines()))
