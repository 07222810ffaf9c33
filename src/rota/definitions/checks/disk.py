"""Warnings that take a look at the files beside the definitions, on the machine that has them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rota.definitions.checks.calls import call_warnings
from rota.definitions.checks.jobs import works_in
from rota.definitions.checks.sizes import size_faults
from rota.definitions.checks.slips import commands_in, shell_syntax
from rota.definitions.row_files import columns_used, read_rows
from rota.definitions.validation import Fault
from rota.errors import InvalidError, Problem, did_you_mean
from rota.model.bundle import Bundle, KeyPath
from rota.model.expressions import is_template
from rota.model.jobs import Job, Step

_OWN_SCRIPT = re.compile(r"\./[\w./-]+(?=\s|$)")


def disk_warnings(bundle: Bundle) -> list[Problem]:
    found = [
        entry.problem(slip.text, *slip.path)
        for entry in bundle.entries.values()
        if isinstance(entry.spec, Job) and not any(size_faults(entry.spec))
        for slip in _slips(entry.spec)
    ]
    return [*found, *call_warnings(bundle)]


def _slips(job: Job) -> Iterator[Fault]:
    for path, work in works_in(job):
        if isinstance(work, Step):
            yield from _loop_slips(job, work, (*path, "for_each", "csv"))
    for path, each in commands_in(job):
        yield from (Fault(path, f"run: {text}") for text in _script_slips(each))


def _script_slips(job: Job) -> Iterator[str]:
    """A script that is missing is no slip: it may be deployed to the nodes alone."""
    found = _OWN_SCRIPT.match(job.run if isinstance(job.run, str) else job.run[0])
    if not found:
        return
    script = os.path.join(job.folder, job.cwd, found[0])
    if not os.path.isfile(script) or not os.access(script, os.R_OK):
        return
    if not os.stat(script).st_mode & 0o111:
        yield f"{found[0]} is not executable. Run chmod +x on it."
    with open(script, "rb") as file:
        first_line = file.readline(256)
    if first_line.startswith(b"#!") and first_line.endswith(b"\r\n"):
        yield f"{found[0]} has Windows line endings, so it cannot start. Save it with LF."


def _loop_slips(job: Job, step: Step, path: KeyPath) -> Iterator[Fault]:
    loop = step.for_each
    if not loop or not loop.csv or is_template(loop.csv) or shell_syntax(loop.csv):
        return
    file = Path(job.folder, loop.csv)
    if os.path.exists(file):
        try:
            read_rows(str(file), loop.encoding, columns_used(step, loop))
        except InvalidError as error:
            yield Fault(path, f"for_each: {error}")
    elif not _is_expected(job, file.name):
        beside = os.listdir(file.parent) if os.access(f"{file.parent}/.", os.R_OK) else []
        yield Fault(
            path,
            f"for_each: there is no file {file}, so the step {step.name} fails unless it is made "
            f"first.{did_you_mean(file.name, beside)}",
        )


def _is_expected(job: Job, name: str) -> bool:
    """Whether the chain waits for a file of this name, or names it to work that may write it."""
    for _, work in works_in(job):
        if name in str([work.run, work.env, getattr(work, "with_", None)]):
            return True
        if any(name in (wait.file or "") for wait in work.wait_for):
            return True
    return False
