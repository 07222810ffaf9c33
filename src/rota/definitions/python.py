"""Definitions written in Python. Declaring starts nothing; `rota apply` reads the file."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, overload

_F = TypeVar("_F", bound=Callable[..., Any])


class Declaration(NamedTuple):
    section: str
    name: str | None  # None for a setting, such as the time zone
    keys: Any
    function: Callable[..., Any] | None
    file: str
    line: int


# A list only in the process that reads a file for its definitions.
declared: list[Declaration] | None = None


@overload
def job(function: _F, /) -> _F: ...
@overload
def job(*, name: str | None = None, **keys: Any) -> Callable[[_F], _F]: ...
def job(function: Any = None, /, *, name: str | None = None, **keys: Any) -> Any:
    """Make a function a job, with the keys that a job has in YAML.

    Its parameters come from the signature and its description from the docstring. The function
    itself is left as it is, so tests can call it.
    """

    def declare(function: _F, depth: int = 2) -> _F:
        function.rota_job = name or function.__name__  # type: ignore[attr-defined]
        function.rota_keys = keys  # type: ignore[attr-defined]
        _declare("jobs", name or function.__name__, keys, function, depth)
        return function

    if function is not None and not callable(function):
        raise TypeError(f"to name the job, write @rota.job(name={function!r})")
    return declare if function is None else declare(function, 3)


def chain(name: str, steps: Sequence[Any], **keys: Any) -> str:
    """Define a chain, and return its name for use as a step of another.

    A step is a job (its function or its name), a list of jobs to run in parallel, or a dictionary
    with the keys that a step has in YAML.
    """
    _declare("jobs", name, {**keys, "steps": steps}, None, 2)
    return name


def define(**sections: Any) -> None:
    """Define whatever the top of a YAML file can: `timezone=`, `jobs=`, `schedules=` and so on."""
    for section, value in sections.items():
        for name, keys in value.items() if isinstance(value, dict) else [(None, value)]:
            _declare(section, name, keys, None, 2)


def _declare(section: str, name: str | None, keys: Any, function: Any, depth: int) -> None:
    if declared is not None:
        frame = sys._getframe(depth)
        file, line = frame.f_code.co_filename, frame.f_lineno
        declared.append(Declaration(section, name, keys, function, file, line))
