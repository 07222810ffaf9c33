"""Reads the filters that every list has from a query."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request, Response
from starlette.responses import RedirectResponse

from rota.errors import InvalidError, NotFoundError
from rota.operations.lists.filters import Filters
from rota.web.console import forms
from rota.web.console.rendering import Visit


def given_in(query: Mapping[str, str]) -> dict[str, str]:
    """A field that is blank is no filter."""
    return {key: value.strip() for key, value in query.items() if value.strip()}


def filters_in(given: Mapping[str, str]) -> Filters:
    """`date` stands for a range of one day."""
    statuses = (each.strip().lower() for each in given.get("status", "").split(","))
    return Filters(
        words=given.get("q", ""),
        team=given.get("team"),
        tag=given.get("tag"),
        folder=given.get("folder"),
        statuses=list(filter(None, statuses)),
        first=given.get("from", given.get("date")),
        last=given.get("to", given.get("date")),
    )


@dataclass
class Problem:
    text: str | None = None


@contextmanager
def noting_bad_filters() -> Iterator[Problem]:
    """A bad value is named on the list's own page, where it can be mended."""
    problem = Problem()
    try:
        yield problem
    except (InvalidError, NotFoundError) as error:
        problem.text = forms.sentence(str(error))


def back_to_list(request: Request, path: str) -> Response:
    """For an export with a bad filter, which its list then names."""
    return RedirectResponse(Visit(request).here(path), 303)
