"""Starts, polls and aborts external work by commands on the node.

Its notes in `run.state`:

going           a poll found the work going on just before the abort command, or after it
abort_sent      the abort command may have taken effect
outlived_abort  a poll after that found the work going on
"""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from rota.adapters.base import Adapter, ExternalRun, InDoubtError, NotStartedError, Result
from rota.adapters.programs import argv, await_end
from rota.adapters.results import MAX_HANDLE, exited
from rota.errors import InvalidError, RotaError
from rota.model import jobs
from rota.model.encoding import parse_outputs
from rota.model.limits import MAX_VALUES_BYTES
from rota.model.spec import Spec

PENDING = 75  # EX_TEMPFAIL
_NOT_RUN = (126, 127)  # the shell's codes for a program that it cannot run or find
_CUT_OFF = (124, 255)  # those of `timeout` at its limit, and of `ssh` when it loses its connection
_SIGNALLED = range(129, 160)  # the shell's codes for a program that a signal killed


class Command(Adapter):
    class Options(Spec):
        start: jobs.Command
        find: jobs.Command = None
        poll: jobs.Command = None
        abort: jobs.Command = None
        suspend: jobs.Command = None
        resume: jobs.Command = None

    commands = ("start", "find", "poll", "abort", "suspend", "resume")
    abort_sees_the_end = True

    @classmethod
    def methods(cls, options: Mapping[str, Any]) -> set[str]:
        return {name for name in cls.commands if name in options}

    def start(self, run: ExternalRun) -> str:
        return _printed_handle(run, "start") or run.key

    def find(self, run: ExternalRun) -> str | None:
        return _printed_handle(run, "find")

    def poll(self, run: ExternalRun) -> Result | None:
        code, outputs = _execute(run, "poll")
        if code < 0 or code in (*_NOT_RUN, *_CUT_OFF):
            raise _failure("poll", code)  # which says nothing of the work
        if code == PENDING:
            run.outputs |= parse_outputs(outputs)
            return None
        result = exited(code, outputs)
        return replace(result, outputs={**run.outputs, **result.outputs})

    def abort(self, run: ExternalRun) -> None:
        if run.options.poll and not run.state.get("abort_sent"):
            run.state["going"] = run.seen_going
            if not run.seen_going:  # After the abort command, a poll may no longer tell.
                with suppress(RotaError):
                    run.result = self.poll(run)
                    run.state["going"] = run.result is None
                if run.result:
                    return
        _require(run, "abort")
        if run.options.poll:  # The command may only pass the request on.
            await_end(lambda: self._has_stopped(run), "the work")

    def _has_stopped(self, run: ExternalRun) -> bool:
        """Many a `poll` exits with 0 once the work is no longer there, however it ended."""
        result = self.poll(run)
        if result is None:
            run.state |= {"going": True, "outlived_abort": True}
        elif result.ok and run.state.get("outlived_abort"):
            raise InDoubtError(
                "the work went on after the abort command, and then poll exited with 0; "
                "it may have finished, or have been cut short",
                gone=True,
            )
        elif (result.ok or not result.retry) and not run.state.get("going"):
            raise InDoubtError(
                "poll gave no answer until after the abort command; "
                "the work may have finished before it, or have been cut short",
                gone=True,
            )
        return result is not None

    def suspend(self, run: ExternalRun) -> None:
        _require(run, "suspend")

    def resume(self, run: ExternalRun) -> None:
        _require(run, "resume")


def _printed_handle(run: ExternalRun, name: str) -> str | None:
    last = ""
    # A file, since a pipe would be held open by whatever the command leaves running.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as printed:
        try:
            _require(run, name, printed)
        finally:
            printed.seek(0)
            for line in printed:
                print(line, end="", flush=True)
                last = line.strip() or last
    if len(last) > MAX_HANDLE or "\0" in last:
        raise InDoubtError(
            f"the last line that {name} prints is the handle, which must be text of at most "
            f"{MAX_HANDLE} characters"
        )
    return last or None


def _require(run: ExternalRun, name: str, stdout: IO[str] | None = None) -> None:
    code, outputs = _execute(run, name, stdout)
    cut_off = code < 0 or code in _CUT_OFF or code in _SIGNALLED
    if name == "abort" and (code == 0 or cut_off):
        run.state["abort_sent"] = True
    if name == "start" and cut_off:
        raise InDoubtError(str(_failure(name, code)))
    if code:
        raise _failure(name, code)
    try:
        run.outputs |= parse_outputs(outputs)
    except InvalidError as error:
        # The command did its part. To raise would lose the handle, and invite a second start.
        print(f"the outputs of {name} are left out: {error}", flush=True)


def _execute(run: ExternalRun, name: str, stdout: IO[str] | None = None) -> tuple[int, bytes]:
    words = argv(getattr(run.options, name))
    with tempfile.TemporaryDirectory(prefix="rota-") as folder:
        outputs = Path(folder, "outputs")
        outputs.touch()
        env = {**os.environ, **run.env, "ROTA_HANDLE": run.handle or ""}
        env["ROTA_OUTPUT"] = str(outputs)
        try:
            code = subprocess.call(words, env=env, stdin=subprocess.DEVNULL, stdout=stdout)
        except OSError as error:
            raise NotStartedError(f"cannot run {name}: {words[0]}: {error.strerror}") from None
        with outputs.open("rb") as file:
            return code, file.read(MAX_VALUES_BYTES + 1)


def _failure(name: str, code: int) -> RotaError:
    how = f"exited with {code}" if code > 0 else f"was killed by signal {-code}"
    return RotaError(f"the {name} command {how}")
