"""Submits a batch job to Slurm, through its client programs."""

import math
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from rota.adapters.base import Adapter, ExternalRun, NotStartedError, Result
from rota.adapters.programs import already_there, argv, ask, await_end, work_name
from rota.adapters.results import MAX_LOG_BYTES, exited, log_offset, relay_log
from rota.errors import InvalidError, RotaError
from rota.model.jobs import Command
from rota.model.limits import MAX_VALUES_BYTES
from rota.model.spec import Duration, OneOrMore, Spec, Text

# Every other state, known today or not, is on the way to one of these.
_EXITED = {"COMPLETED", "FAILED"}
_CUT_SHORT = {
    "BOOT_FAIL": "its node did not boot",
    "CANCELLED": "it was canceled in Slurm",
    "DEADLINE": "it could not meet its deadline",
    "NODE_FAIL": "its node failed",
    "OUT_OF_MEMORY": "it ran out of memory",
    "PREEMPTED": "it was preempted",
    "TIMEOUT": "it reached its time limit",
}
_RESOURCES = ("partition", "account", "qos", "nodes", "ntasks", "cpus_per_task", "mem", "gres")
_RESERVED = (
    *("array", "chdir", "clusters", "error", "export", "export-file", "job-name", "open-mode"),
    *("output", "parsable", "quiet", "test-only", "wait", "wrap"),
)

# The script is the same for every run: values reach it as arguments and variables.
_SCRIPT = """#!/bin/sh
# Arguments: the run's folder, the working directory, the command.
# sbatch can fail and yet have submitted. Of two jobs for one run, only the first does the work.
ln -s "$SLURM_JOB_ID" "$1/job" 2>/dev/null || [ "$(readlink "$1/job")" = "$SLURM_JOB_ID" ] || exit 1
(cd "$2" && shift 2 && exec "$@")
set -- "$1" "$?"
echo "$2" >"$1/exit.new" && mv "$1/exit.new" "$1/exit"
exit "$2"
"""


def _argument(text: str) -> str:
    shape = re.fullmatch(r"--([a-z][a-z-]*)(=.*)?", text)
    if shape is None:
        raise InvalidError(f"{text!r:.60} must be written --name or --name=value")
    if any(name.startswith(shape[1]) for name in _RESERVED):  # sbatch takes abbreviations
        raise InvalidError(f"--{shape[1]} cannot be used: Rota would lose track of the job")
    return text


_Number = Annotated[int, Field(ge=1)]


class _Job(NamedTuple):
    id: str
    state: str

    @property
    def ended(self) -> bool:
        return self.state in _EXITED or self.state in _CUT_SHORT


class Slurm(Adapter):
    class Options(Spec):
        command: Command = None
        script: Text | None = None
        partition: Text | None = None
        account: Text | None = None
        qos: Text | None = None
        time: Duration | None = None
        nodes: _Number | None = None
        ntasks: _Number | None = None
        cpus_per_task: _Number | None = None
        mem: Text | None = None
        gres: Text | None = None
        sbatch: OneOrMore[Annotated[Text, AfterValidator(_argument)]] = ()
        directory: Text = "."
        state_directory: Text = "~/.rota/runs"
        keep: bool = False

        @model_validator(mode="after")
        def _one_body(self) -> Self:
            if bool(self.command) == bool(self.script):
                raise InvalidError("give either command or script")
            return self

    commands = ("command",)

    def start(self, run: ExternalRun) -> str:
        if found := already_there(self.find, run):
            return found
        folder = _folder(run)
        if re.search(r"[%\\]", str(folder)):
            raise InvalidError(f"state_directory: Slurm reads % and \\ in {folder} as a pattern")
        submission = _submission(run, folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "job.sh").write_text(_SCRIPT, encoding="utf-8")
        env = {**os.environ, **run.env, "ROTA_OUTPUT": str(folder / "outputs")}
        # No file but the script is made here: on NFS, what is made on one host and written on
        # another can look empty for a while.
        answer = ask(submission, env=env).decode(errors="replace")
        submitted = re.search(r"^(\d+)(;.*)?$", answer, re.MULTILINE)
        if submitted is None:
            raise RotaError(f"sbatch printed no job id, but {answer!r:.200}")
        return submitted[1]

    def find(self, run: ExternalRun) -> str | None:
        jobs = _queue(run)
        return _worker(run) or (jobs[0].id if jobs else None)

    def poll(self, run: ExternalRun) -> Result | None:
        jobs = _queue(run)
        ended = all(job.ended for job in jobs)
        _relay(run, ended=ended)
        if not ended:
            return None
        number = _worker(run) or run.handle or ""
        state = dict(jobs).get(number) or _accounted(run, number)
        return _result(_folder(run), number, state)

    def after_complete(self, run: ExternalRun) -> None:
        if not run.options.keep and _folder(run).exists():
            shutil.rmtree(_folder(run))

    def abort(self, run: ExternalRun) -> None:
        if unfinished := [job.id for job in _queue(run) if not job.ended]:
            ask(["scancel", "--quiet", *unfinished])
            await_end(lambda: all(job.ended for job in _queue(run)), f"Slurm job {unfinished[0]}")
        _relay(run, ended=True)
        self.after_complete(run)

    def suspend(self, run: ExternalRun) -> None:
        # In this order, so that a job which starts in between is caught as well.
        _control(run, "PENDING", "uhold")
        _control(run, "RUNNING", "suspend")

    def resume(self, run: ExternalRun) -> None:
        _control(run, "SUSPENDED", "resume")
        _control(run, "PENDING", "release")


def _folder(run: ExternalRun) -> Path:
    return Path(run.options.state_directory, run.key).expanduser().absolute()


def _submission(run: ExternalRun, folder: Path) -> list[str]:
    options = run.options
    resources = {name.replace("_", "-"): getattr(options, name) for name in _RESOURCES}
    resources["time"] = options.time and math.ceil(options.time / 60)
    return [
        *("sbatch", "--parsable", "--no-requeue", "--export=ALL", "--open-mode=append"),
        *(f"--job-name={work_name(run)}", f"--chdir={folder}", f"--output={folder}/log"),
        *(f"--{name}={value}" for name, value in resources.items() if value),
        *options.sbatch,
        *map(str, (folder / "job.sh", folder, Path(options.directory).expanduser().absolute())),
        *(argv(options.command) if options.command else _script(options.directory, options.script)),
    ]


def _script(directory: str, name: str) -> list[str]:
    """As for sbatch, the file names its interpreter and need not be executable."""
    path = (Path(directory).expanduser() / name).absolute()
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise NotStartedError(f"cannot read {path}: {error.strerror}") from None
    if re.search(r"^#SBATCH", text, re.MULTILINE):
        raise NotStartedError(f"{path}: #SBATCH lines are not read; move them under sbatch:")
    named = text.partition("\n")[0][2:].strip().split(maxsplit=1) if text.startswith("#!") else []
    return [*(named or ["sh", "-e"]), str(path)]


def _queue(run: ExternalRun) -> list[_Job]:
    """The run's jobs, oldest first. Slurm forgets each some minutes (MinJobAge) after its end."""
    which = ["--me", "--all", "--states=all", f"--name={work_name(run)}"]
    listed = ask(["squeue", *which, "--noheader", "--sort=i", "--format=%i %T"])
    return [_Job(*line.split()) for line in listed.decode().splitlines()]


def _worker(run: ExternalRun) -> str | None:
    """The id of the job that took on the work, once one has."""
    try:
        return os.readlink(_folder(run) / "job")
    except FileNotFoundError:
        return None


def _accounted(run: ExternalRun, number: str) -> str | None:
    """A forgotten job's last state, from the accounting database or the completion file."""
    form = ["--noheader", "--parsable2", "--format=JobName,State", f"--jobs={number}"]
    for source in ("--allocations", "--completion"):
        with suppress(RotaError):  # a cluster need keep neither
            for line in reversed(ask(["sacct", source, *form]).decode().splitlines()):
                name, _, state = line.rpartition("|")
                job = _Job(number, state.partition(" ")[0])  # "CANCELLED by 1000"
                if name == work_name(run) and job.ended:  # ids are given out again
                    return job.state
    return None


def _result(folder: Path, number: str, state: str | None) -> Result:
    if state in _CUT_SHORT:
        return Result(ok=False, message=f"Slurm job {number} ended {state}: {_CUT_SHORT[state]}")
    if code := _read(folder / "exit", 0, 10):
        return exited(int(code), _read(folder / "outputs", 0, MAX_VALUES_BYTES + 1))
    if state == "FAILED":
        cause = f"it was killed, or its node cannot write in {folder.parent}"
        return Result(ok=False, message=f"Slurm job {number} failed with no exit code: {cause}")
    known = f"ended {state}" if state else "is no longer known to Slurm"
    raise RotaError(f"job {number} {known}, and left no exit code in {folder}")


def _relay(run: ExternalRun, *, ended: bool) -> None:
    log = _folder(run) / "log"
    if log.exists():
        start = max(log_offset(run), log.stat().st_size - MAX_LOG_BYTES)
        relay_log(run, _read(log, start, MAX_LOG_BYTES), start, ended=ended)


def _read(path: Path, start: int, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(start)
            return file.read(most)
    except FileNotFoundError:
        return b""


def _control(run: ExternalRun, state: str, verb: str) -> None:
    for job in _queue(run):
        if job.state == state:
            ask(["scontrol", verb, job.id])
