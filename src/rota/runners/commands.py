"""Runs a command in a process group of its own."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rota.errors import InvalidError
from rota.model.attempts import Attempt, Ending
from rota.model.encoding import parse_outputs, to_json
from rota.model.limits import MAX_VALUES_BYTES
from rota.runners.environment import Launch, identity_variables
from rota.runners.groups import LOST, Group, death
from rota.runners.loop import Loop


class Command(Group):
    def __init__(
        self, loop: Loop, scratch: Callable[[], str], done: Callable[[Group], None]
    ) -> None:
        super().__init__(loop)
        self._scratch, self._done = scratch, done
        self._files: list[str] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._began = time.monotonic()

    def start(self, attempt: Attempt, launch: Launch) -> None:
        self._launch = launch
        self.begin(attempt, launch)
        try:
            self._spawn(attempt, launch)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            name = getattr(error, "filename", None) or (launch.body.argv or ("",))[0]
            cause = getattr(error, "strerror", None) or error
            self._end("failed", None, None, f"cannot start the command: {name}: {cause}")

    def _spawn(self, attempt: Attempt, launch: Launch) -> None:
        body, identity = launch.body, launch.identity
        env = self._parameters(attempt) | launch.env | identity_variables(attempt)
        env["ROTA_OUTPUT"] = self._output = self._file("output", "")
        with ExitStack() as child_ends, ExitStack() as on_failure:
            stdin: Any = subprocess.DEVNULL
            if body.stdin is not None:
                stdin = child_ends.enter_context(open(self._file("stdin", body.stdin), "rb"))
            pipes = []
            for _ in range(2):
                pipes.append(os.pipe())
                on_failure.callback(os.close, pipes[-1][0])
                child_ends.callback(os.close, pipes[-1][1])
            self._process = subprocess.Popen(
                body.argv or (),
                cwd=body.cwd,
                env=env,
                stdin=stdin,
                stdout=pipes[0][1],
                stderr=pipes[1][1],
                start_new_session=True,
                user=identity and identity.uid,
                group=identity and identity.gid,
                extra_groups=identity and identity.groups,
            )
            on_failure.pop_all()
        self.adopt(self._process.pid, pipes[0][0], pipes[1][0])

    def _parameters(self, attempt: Attempt) -> dict[str, str]:
        env = {}
        for name, value in json.loads(attempt.params).items():
            if attempt.body.param_types.get(name) in ("json", "table"):
                env[name] = self._file(f"{name}.json", json.dumps(value, ensure_ascii=False))
            else:
                env[name] = (
                    value if isinstance(value, str) else "" if value is None else to_json(value)
                )
        return env

    def _file(self, name: str, text: str) -> str:
        path = f"{self._scratch()}/{os.urandom(8).hex()}-{name}"
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._files.append(path)
        with open(file, "wb", buffering=-1 if text else 0) as stream:
            if self._launch.identity:
                os.fchown(file, *self._launch.identity[:2])
            stream.write(text.encode(errors="surrogateescape"))
        return path

    def stop(self, run: int, attempt: int, how: Ending) -> None:
        if self.current is None or self.current[:2] != (run, attempt) or self.exit_code is not None:
            return
        if how != "canceled":
            self.terminate(how)
        elif self.stopping is None:
            self.stopping = how
            self.signal(signal.SIGTERM)

    def lose_if_resilient(self) -> None:
        if self.current and self.current.body.resilient:
            self.stop(*self.current[:2], "lost")

    def on_gone(self, code: int) -> None:
        if self._process:
            self._process.returncode = code  # it is reaped; Popen must not try again
        ending: Ending = "exited" if code >= 0 else "failed"
        message = f"the command {death(code)}" if code < 0 else None
        outputs = None
        try:
            outputs = read_outputs(self._output)
        except InvalidError as error:
            ending, message = ("garbled", str(error)) if code >= 0 else (ending, message)
        # A command that is asked to cancel may finish its work instead.
        if self.stopping and (self.stopping != "canceled" or code < 0):
            ending, message = self.stopping, LOST if self.stopping == "lost" else None
        self._end(ending, code if code >= 0 else 128 - code, outputs, message)

    def _end(self, ending: Ending, code: int | None, outputs: Any, message: str | None) -> None:
        for path in self._files:
            with suppress(OSError):
                os.unlink(path)
        self.finish(ending, code, outputs, message, time.monotonic() - self._began)
        self.loop.outbox.append(("free",))
        self._done(self)


def read_outputs(path: str) -> dict[str, str]:
    """The `name=value` lines. The last line for a name counts."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_VALUES_BYTES:
                raise InvalidError(f"outputs cannot exceed {MAX_VALUES_BYTES // 2**20} MB")
            data = (file.read(size) or b"") if size else b""
    except OSError as error:
        raise InvalidError(f"cannot read $ROTA_OUTPUT: {error.strerror}") from None
    return parse_outputs(data)
