"""What can be wrong with a schedule that runs once for each file."""

import os
from collections.abc import Collection, Iterator

from rota import folders
from rota.definitions.validation import Fault
from rota.errors import Problem, did_you_mean
from rota.model.bundle import Bundle
from rota.model.expressions import is_template
from rota.model.files import (
    DATA_ELSEWHERE,
    MAX_UNASKED,
    MAX_WATCHED,
    is_relative,
    too_many_existing,
)
from rota.model.jobs import Job
from rota.model.schedules import Schedule

_OWN_KEYS = ("param", "stable", "existing")
_TIMED = "files decide when it runs"
_SKIPS = "no file is skipped"
_REFUSED = {
    "when": f"{_TIMED}. To wait for a file at a set time, use wait_for",
    "trigger": f"{_TIMED}. To wait for a signal too, use wait_for",
    "start": f"{_TIMED}. Use paused, or a blackout",
    "end": f"{_TIMED}. Use paused, or a blackout",
    "except_": f"{_SKIPS}. A blackout makes files wait",
    "on_holiday": f"{_SKIPS}. A calendar only says on which dates one is expected",
    "count": _SKIPS,
    "missed": _SKIPS,
    "too_late": _SKIPS,
}


def each_file_faults(schedule: Schedule, job: Job | None) -> Iterator[Fault]:
    given, pattern = schedule.model_fields_set, schedule.each_file
    if pattern is None:
        yield from (Fault((key,), f"{key} needs each_file") for key in _OWN_KEYS if key in given)
        return
    for field, why in _REFUSED.items():
        if field in given:
            yield Fault((key := field.rstrip("_"),), f"{key} cannot go with each_file: {why}")
    if schedule.overlap == "skip":
        yield Fault(("overlap",), f"with each_file {_SKIPS}, so overlap is queue or allow")
    if os.path.basename(pattern) in ("", ".", "..", "~"):
        yield Fault(("each_file",), "each_file names files, as in in/*.csv, and not a folder")
    if job and job.is_deployed and is_relative(pattern):
        yield Fault(("each_file",), f"each_file: {pattern} {DATA_ELSEWHERE}")
    if is_template(pattern):
        text = "each_file cannot hold an expression, since a file comes before its run. Use *"
        yield Fault(("each_file",), text)
    if schedule.param is None:
        text = "each_file needs param: the name of the job's parameter that gets the file's path"
        yield Fault(("each_file",), text)
    elif job:
        yield from (
            Fault(("param",), text) for text in _param_faults(schedule, schedule.param, job)
        )


def _param_faults(schedule: Schedule, name: str, job: Job) -> Iterator[str]:
    if (param := job.params.get(name)) is None:
        hint = did_you_mean(name, job.params) or f" Give it params: {{{name}: string}}."
        yield f'the job {schedule.job} has no parameter named "{name}".{hint}'
    elif param.type != "string" or param.choices:
        yield f"the parameter {name} gets a path, so it must be a string with no choices"
    if name in schedule.params:
        yield f"the parameter {name} gets the file's path, so it cannot be under params too"


def existing_file_problems(bundle: Bundle, watched: Collection[str]) -> list[Problem]:
    """For each new schedule that finds too many files, and does not say what to do with them.

    `watched` has the patterns and the names of the schedules that are applied already. Their files
    may have had their runs, so only a node can judge them, as it does a folder that is not here.
    """
    problems = []
    for entry in bundle.entries.values():
        schedule = entry.spec
        if not isinstance(schedule, Schedule) or not schedule.each_file or schedule.existing:
            continue
        job = bundle.entries.get(("job", schedule.job))
        if job is None or not isinstance(job.spec, Job) or entry.name in watched:
            continue
        pattern = folders.full_path(schedule.each_file, job.spec.folder, job.spec.user)
        if pattern not in watched and (count := _count(pattern)) > MAX_UNASKED:
            problems.append(entry.problem(too_many_existing(count, pattern), "each_file"))
    return problems


def _count(pattern: str) -> int:
    try:
        found = folders.Listings(MAX_WATCHED).find(*folders.split(folders.at_home(pattern)))
    except (OSError, folders.ObstacleError):
        return 0
    return sum(
        os.path.isfile(os.path.join(each.folder, name)) for each in found for name in each.names
    )
