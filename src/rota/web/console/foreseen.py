"""Shows in a form what confirming it will lead to."""

import hashlib
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from rota.model.views.dates import Consequence, DeadlineAhead, Foreseen
from rota.operations.dates.foreseeing import MAX_FORESEEN
from rota.web.console import forms
from rota.web.console.forms import Field

When = Callable[[datetime], str]
NAME = "foreseen"
_MAX_LISTED = 200  # of each kind
# Each effect, with its words and the status whose sign it has.
_EFFECTS = {
    "start": ("will run", "running"),
    "bypass": ("will be bypassed", "succeeded"),
    "wait": ("will wait", "waiting"),
    "skip": ("will be skipped", "skipped"),
}


def fields(found: Foreseen, arguments: Mapping[str, Any], when: When) -> list[Field]:
    """With a digest of it. The form is carried out only if that still holds."""
    shown = [Field("", "What will follow", "heading")]
    several_dates = len({each.date for each in found.jobs}) > 1
    if late := [_deadline(each, several_dates, when) for each in found.deadlines]:
        what = "deadline" if len(late) == 1 else "deadlines"
        shown.append(
            _listed(f"{len(late):,} {what} will be missed, unless someone acts", "missed", late)
        )
    for effect, (words, sign) in _EFFECTS.items():
        if lines := [
            _job(each, several_dates, when) for each in found.jobs if each.effect == effect
        ]:
            what = "job" if len(lines) == 1 else "job dates" if several_dates else "jobs"
            shown.append(_listed(f"{len(lines):,} {what} {words}", sign, lines))
    if not found.jobs:
        shown.append(forms.note("No job will start, wait or be skipped because of it."))
    if found.has_more:
        text = f"only the nearest {MAX_FORESEEN:,} job dates and their deadlines are shown"
        shown.append(forms.warning(f"{text}. It reaches more"))
    elif not late:
        shown.append(forms.note("No deadline below it is forecast to be missed."))
    if found.needs_approval:
        shown.append(forms.warning("this needs a second person, so confirming it makes a request"))
    return [*shown, Field(NAME, "", "hidden", value=digest(found, arguments))]


def digest(found: Foreseen, arguments: Mapping[str, Any]) -> str:
    """Times are left out, since they move while the form is open."""
    jobs = sorted((each.job, each.date, each.effect) for each in found.jobs)
    late = sorted((each.job, each.date) for each in found.deadlines)
    return of_arguments(arguments) + _hashed((jobs, late))


def of_arguments(arguments: Mapping[str, Any]) -> str:
    """The first part of a digest. A reason has no bearing on what follows."""
    return _hashed(sorted((key, value) for key, value in arguments.items() if key != "reason"))


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def _listed(title: str, sign: str, lines: list[str]) -> Field:
    more = [f"and {len(lines) - _MAX_LISTED:,} more"] if len(lines) > _MAX_LISTED else []
    return Field("", title, "listed", value=sign, choices=[*lines[:_MAX_LISTED], *more])


def _job(each: Consequence, with_date: bool, when: When) -> str:
    name = f"{each.job}@{each.date}" if with_date else each.job
    if each.forecast:
        return f"{name}, to end at {when(each.forecast.replace(second=0))}"
    return f"{name}: {each.cause}" if each.cause else name


def _deadline(each: DeadlineAhead, with_date: bool, when: When) -> str:
    name = f"{each.job}@{each.date}" if with_date else each.job
    end = f"forecast {when(each.forecast.replace(second=0))}" if each.forecast else "it cannot end"
    return f"{name}, due by {when(each.by.replace(second=0))}: {each.cause or end}"
