"""What can be wrong with a job beyond the types of its keys."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rota.definitions.known import Known
from rota.definitions.validation import Fault
from rota.errors import InvalidError, did_you_mean
from rota.model.bundle import KeyPath
from rota.model.expressions import calendars_in, expressions_in, is_template, references
from rota.model.jobs import Call, Job, Step, Work
from rota.model.values import Param

_BODIES = ("run", "call", "steps", "job", "calls")
_RESULT = ("status", "return_code", "outputs", "calls")


class Names(NamedTuple):
    """What an expression at some place can refer to."""

    params: Sequence[str]
    steps: Mapping[str, Step] | None = None  # only inside a chain


def job_faults(job: Job, known: Known) -> Iterator[Fault]:
    yield from _body_faults(job, ())
    yield from _work_faults(job, job, Names(list(job.params)), known, ())


def argument_faults(
    name: str, job: Job, given: Mapping[str, Any], path: KeyPath
) -> Iterator[Fault]:
    for key, value in given.items():
        if key not in job.params:
            hint = did_you_mean(key, job.params)
            yield Fault((*path, key), f'the job {name} has no parameter named "{key}".{hint}')
        elif not is_template(value):
            yield from _value_faults(job.params[key], value, job.timezone, (*path, key))
    for key, param in job.params.items():
        if param.required and key not in given:
            yield Fault(
                path, f"the job {name} needs the parameter {key}; give it under {path[-1]}:"
            )


def _value_faults(param: Param, value: Any, timezone: str, path: KeyPath) -> Iterator[Fault]:
    try:
        param.convert(value, timezone)
    except InvalidError as error:
        yield Fault(path, f"{path[-1]}: {error}")


def _body_faults(work: Work, path: KeyPath) -> Iterator[Fault]:
    possible = [key for key in _BODIES if key in type(work).model_fields]
    bodies = [key for key in possible if getattr(work, key)]
    if not bodies:
        yield Fault(path, f"there is nothing to do here. Give one of {', '.join(possible)}.")
    elif len(bodies) > 1:
        yield Fault((*path, bodies[1]), f"{bodies[0]} and {bodies[1]} cannot go together")


def _work_faults(
    work: Work, job: Job, names: Names, known: Known, path: KeyPath
) -> Iterator[Fault]:
    """`work` is as it was written, and `job` is the same with all that it inherits."""
    for section in ("params", "outputs"):
        for name, param in getattr(work, section).items():
            for value in [*param.choices, *([] if param.required else [param.default])]:
                yield from _value_faults(param, value, job.timezone, (*path, section, name))
    if isinstance(work.run, str) and is_template(work.run):
        yield Fault(
            (*path, "run"),
            "a command line is never templated, so that data cannot become shell code. "
            'Parameters are in the environment: write "$region" or "$ROTA_DATE". For other '
            'values add env: {NAME: "${{ ... }}"} and write "$NAME", or give run as a list.',
        )
    if work.call and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", work.call):
        yield Fault((*path, "call"), f"call: write module:function, not {work.call!r:.60}")
    if work.call and work.stdin is not None:
        yield Fault((*path, "stdin"), "stdin is for commands; give a function a parameter")
    if work.timeout == 0:
        yield Fault((*path, "timeout"), "a timeout must be above zero; leave it out for none")
    try:
        if not shlex.split(work.shell):
            raise ValueError("it is empty")
    except ValueError as error:
        yield Fault((*path, "shell"), f"shell: {error}")
    for key, value in job.templates.items():
        yield from template_faults(value, names, known, (*path, key))
    for number, wait in enumerate(work.wait_for):
        yield from known.require_signal(wait.signal or "", (*path, "wait_for", number))
    yield from _steps_faults(job, known, path)


def _steps_faults(chain: Job, known: Known, path: KeyPath) -> Iterator[Fault]:
    yield from _duplicates(chain.steps, (*path, "steps"))
    earlier: dict[str, Step] = {}
    for number, step in enumerate(chain.steps):
        here = (*path, "steps", number)
        names = Names(list(chain.params), earlier)
        if step.calls:
            yield from _body_faults(step, here)
            yield from _misplaced(step, "a step with calls", "each call", here)
            yield from _duplicates(step.calls, (*here, "calls"))
        for position, call in enumerate(step.all_calls):
            place = (*here, "calls", position) if step.calls else here
            yield from _body_faults(call, place)
            yield from _call_faults(chain, step, call, names, known, place)
        earlier[step.name] = step


def _call_faults(
    chain: Job, step: Step, call: Call, names: Names, known: Known, path: KeyPath
) -> Iterator[Fault]:
    yield from template_faults(call.with_, names, known, (*path, "with"))
    if call.job is None:
        job = chain.in_place[step.path(call)]
        given = dict.fromkeys(chain.params, "${{ params }}") | call.with_
        yield from argument_faults(call.name, job, given, (*path, "with"))
        yield from _work_faults(call, job, names._replace(params=list(job.params)), known, path)
        return
    yield from known.require("job", call.job, (*path, "job"))
    yield from _misplaced(call, "a call of another job", f"the job {call.job}", path)
    if called := known.job(call.job):
        yield from argument_faults(call.job, called, call.with_, (*path, "with"))


def _misplaced(call: Call, what: str, home: str, path: KeyPath) -> Iterator[Fault]:
    idle = Work.model_fields.keys() - {"description", *_BODIES}
    idle |= set() if call.job else {"with_"}
    for key in sorted(key.rstrip("_") for key in call.model_fields_set & idle):
        yield Fault((*path, key), f"{key} has no effect on {what}; put it on {home}")


def _duplicates(calls: Sequence[Call], path: KeyPath) -> Iterator[Fault]:
    seen = set()
    for number, call in enumerate(calls):
        if call.name in seen:
            yield Fault((*path, number), f'the name "{call.name}" is used twice in {path[-1]}')
        seen.add(call.name)


def template_faults(value: Any, names: Names, known: Known, path: KeyPath) -> Iterator[Fault]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from template_faults(each, names, known, (*path, key))
        return
    try:
        for source in expressions_in(value):
            for reference in references(source):
                _check_reference(reference, names)
            for calendar in calendars_in(source):
                yield from known.require("calendar", calendar, path)
    except InvalidError as error:
        yield Fault(path, str(error))


def _check_reference(reference: tuple[str, ...], names: Names) -> None:
    root, *keys = reference
    if root in names.params and root not in ("params", "date"):
        raise InvalidError(f'there is no "{root}" here. Did you mean "params.{root}"?')
    _one_of(root, ["params", "date", *(["steps"] * (names.steps is not None))], "name")
    if root == "params" and keys:
        _one_of(keys[0], names.params, "parameter")
    if root == "steps" and keys and names.steps is not None:
        _one_of(keys[0], list(names.steps), "earlier step")
        if len(keys) > 1:
            _one_of(keys[1], _RESULT, "part of a step")
        if len(keys) > 2 and keys[1] == "calls":
            _one_of(keys[2], [call.name for call in names.steps[keys[0]].all_calls], "call")


def _one_of(word: str, known: Sequence[str], what: str) -> None:
    if word in known:
        return
    hyphened = next((name for name in known if name.startswith(f"{word}-")), None)
    hint = f' Write ["{hyphened}"] for a name with a hyphen.' if hyphened else ""
    hint = hint or did_you_mean(word, known) or f" There is {', '.join(known[:20]) or 'none'}."
    raise InvalidError(f'no {what} "{word}" is known here.{hint}')
