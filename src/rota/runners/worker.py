"""A worker process: forked from the guardian, it runs one folder's functions, one at a time."""

import gc
import mmap
import os
import pickle
import select
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

from rota.errors import InvalidError, StateError
from rota.model.attempts import Attempt
from rota.model.encoding import to_stored
from rota.runners import functions
from rota.runners.channel import Channel
from rota.runners.context import Context
from rota.runners.environment import Launch, identity_variables

TOKEN = 8  # bytes


class Ends(NamedTuple):
    line: socket.socket
    out: tuple[int, int]
    err: tuple[int, int]
    tokens: int
    flag: mmap.mmap  # the id of a run that was asked to stop


def serve(launch: Launch, ends: Ends) -> NoReturn:
    status = 0
    try:
        _leave_the_guardian(launch, ends)
        _Worker(launch.body.folder, ends).loop()
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
        status = 1
    finally:
        os._exit(status)


def _leave_the_guardian(launch: Launch, ends: Ends) -> None:
    os.setpgid(0, 0)
    gc.freeze()  # the guardian's objects must not close descriptors that are reused here
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    os.dup2(ends.out[1], 1)
    os.dup2(ends.err[1], 2)
    low = 3
    for kept in sorted((ends.line.fileno(), ends.out[0], ends.err[0], ends.tokens)):
        os.closerange(low, kept)
        low = kept + 1
    for name in os.listdir("/dev/fd"):
        if int(name) >= low:
            with suppress(OSError):
                os.close(int(name))
    sys.stdout, sys.stderr = (
        open(file, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        for file in (1, 2)
    )
    if launch.identity:
        os.setgroups(launch.identity.groups)
        os.setgid(launch.identity.gid)
        os.setuid(launch.identity.uid)
    sys.path.insert(0, launch.body.folder)


class _Worker:
    def __init__(self, folder: str, ends: Ends) -> None:
        self._ends, self._pid = ends, os.getpid()
        self._channel = Channel(ends.line)
        self._code = functions.Code(folder)
        self._streams = sys.stdout, sys.stderr
        self._batch: dict[int, tuple[Attempt, Launch]] = {}
        self._answers: list[Any] = []
        self._launch: Launch | None = None
        self._current: Attempt | None = None
        self._asking, self._serial = threading.Lock(), 0
        self._work, self._output = select.poll(), select.poll()
        for file in (ends.tokens, ends.line):
            self._work.register(file, select.POLLIN)
        for file in (ends.out[0], ends.err[0]):
            self._output.register(file, select.POLLIN)

    def loop(self) -> None:
        while True:
            for file, _ in self._work.poll():
                if file != self._ends.tokens:
                    self._receive()
            if self._code.changed():
                return
            while (serial := self._take_token()) is not None:
                while serial not in self._batch:
                    self._receive()
                self._run(*self._batch.pop(serial))

    def _take_token(self) -> int | None:
        try:
            token = os.read(self._ends.tokens, TOKEN)
        except BlockingIOError:
            return None
        if not token:
            raise EOFError
        return int.from_bytes(token)

    def _receive(self) -> None:
        for frame in self._channel.receive():
            message = pickle.loads(frame)
            if isinstance(message, dict):
                self._batch = message
            else:
                self._answers.append(message)
        if self._channel.ended:
            raise EOFError

    def _answer(self) -> Any:
        while not self._answers:
            self._receive()
        return self._answers.pop(0)

    def _ask(self, attempt: Attempt, verb: str, *arguments: Any) -> Any:
        with self._asking:
            if attempt is not self._current or os.getpid() != self._pid:
                raise StateError(
                    "a context serves only its own process, until the function returns"
                )
            self._serial += 1
            try:
                frame = to_stored({"serial": self._serial, "verb": verb, "arguments": arguments})
            except (TypeError, ValueError, RecursionError) as error:
                raise InvalidError(f"the values cannot be stored: {error}") from None
            self._channel.send(frame.encode())
            reply = pickle.loads(self._answer())
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _run(self, attempt: Attempt, launch: Launch) -> None:
        began = time.monotonic()
        if launch is not self._launch:
            self._launch = launch
            _set_environment(launch.env)
        os.environ.update(identity_variables(attempt))
        flag, mark = self._ends.flag, attempt.run.to_bytes(8)
        context = Context(attempt, lambda: flag[:] == mark, partial(self._ask, attempt))
        self._current = attempt
        ending, code, outputs, message = functions.call(self._code, attempt.body, context)
        if os.getpid() != self._pid:  # the function forked, and this is the copy
            os._exit(code or 0)
        with self._asking:  # a thread of the function's may be in the middle of a request
            self._current = None
        sys.stdout, sys.stderr = self._streams
        for stream in self._streams:
            with suppress(OSError, ValueError):
                stream.flush()
        unread, seconds = bool(self._output.poll(0)), time.monotonic() - began
        try:
            frame = to_stored([unread, ending, code, outputs, message, seconds])
        except (TypeError, ValueError, RecursionError) as error:
            message = message or f"cannot keep the outputs: {error}"
            ending = "garbled" if ending == "exited" else ending
            frame = to_stored([unread, ending, code, None, message, seconds])
        self._channel.send(frame.encode())
        if unread:
            self._answer()
        # What the function left running would write into the next run's log.
        if _has_children() or any(stream.closed for stream in self._streams):
            os.killpg(0, signal.SIGKILL)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _set_environment(wanted: dict[str, str]) -> None:
    present = dict(os.environ)
    for name in present.keys() - wanted.keys():
        del os.environ[name]
    for name, value in wanted.items() - present.items():
        os.environ[name] = value.replace("\0", "")
    if present.get("TZ") != wanted.get("TZ"):
        time.tzset()
