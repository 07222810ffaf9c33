"""A process group under the guardian: its output, its stopping, and its end."""

import os
import signal
import time
from abc import ABC, abstractmethod
from typing import Any

from rota.model.attempts import Attempt, Ending, Outcome, Stream
from rota.runners.capture import CHUNK, Capture
from rota.runners.environment import Launch
from rota.runners.loop import Loop, Timer, signal_group
from rota.runners.masking import Mask

KILL_GRACE = 5.0
_LINGER = 1.0  # for output that is still on its way through a pipeline
_FLUSH, _FLUSH_TAIL = 0.2, 1.0


class Group(ABC):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.pid = 0
        self.pipes: dict[int, Stream] = {}
        self.current: Attempt | None = None
        self.stopping: Ending | None = None
        self.exit_code: int | None = None
        self.mask: Mask | None = None
        self._capture: Capture | None = None
        self._flush: Timer | None = None
        self._timeout: Timer | None = None
        self._deadline = 0.0  # for what is left of the group once its leader has gone
        self._forced = self._closed = False

    @abstractmethod
    def on_gone(self, code: int) -> None:
        """The group has no process left."""

    @abstractmethod
    def stop(self, run: int, attempt: int, how: Ending) -> None: ...

    @abstractmethod
    def lose_if_resilient(self) -> None: ...

    def adopt(self, pid: int, out: int, err: int) -> None:
        self.pid, self.pipes = pid, {out: "out", err: "err"}
        self.loop.children[pid] = self.on_exit
        self.loop.sentinel.watch(pid)
        for pipe in self.pipes:
            os.set_blocking(pipe, False)
            self.loop.watch(pipe, lambda pipe=pipe: self.on_output(pipe))  # type: ignore[misc]

    def begin(self, attempt: Attempt, launch: Launch) -> None:
        self.current = attempt
        self.mask = Mask(launch.secrets) if launch.secrets else None
        if launch.body.timeout:
            self._timeout = self.loop.after(
                launch.body.timeout, lambda: self.stop(attempt.run, attempt.number, "timeout")
            )

    def finish(
        self,
        ending: Ending,
        code: int | None = None,
        outputs: Any = None,
        message: str | None = None,
        seconds: float = 0.0,
    ) -> None:
        assert self.current is not None
        if self._capture:
            self.loop.outbox += self._capture.take(last=True)
        if self.mask:
            outputs, message = self.mask.value(outputs), self.mask.value(message)
        self.loop.outbox.append(Outcome(*self.current[:2], ending, code, outputs, message, seconds))
        self.forget_current()

    def forget_current(self) -> None:
        for timer in (self._flush, self._timeout):
            if timer:
                timer.cancel()
        self.current = self._capture = self._flush = self._timeout = None

    def on_output(self, pipe: int) -> None:
        self.read(pipe)
        if not self.pipes and self.exit_code is not None:
            self._close_if_gone()

    def read(self, pipe: int) -> bool:
        """Whether there may be more."""
        try:
            data = os.read(pipe, CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self.loop.unwatch(pipe)
            os.close(pipe)
            del self.pipes[pipe]
        elif self.current:
            self._capture = self._capture or Capture(*self.current[:2], self.mask)
            self._capture.add(self.pipes[pipe], data)
            if self._flush is None:
                self._flush_later()
        return len(data) == CHUNK

    def drain(self) -> None:
        # Bounded, since a stray process could keep a pipe full for ever.
        for pipe in list(self.pipes):
            for _ in range(20):
                if not self.read(pipe):
                    break

    def terminate(self, how: Ending) -> None:
        """Ask the group to end, and make sure of it after the grace."""
        if self._forced and how != "lost":
            return
        self.stopping, self._forced = how, True
        grace = 0.0 if how == "lost" else KILL_GRACE
        self._deadline = time.monotonic() + grace
        self.signal(signal.SIGKILL if how == "lost" else signal.SIGTERM)
        self.loop.after(grace, lambda: self.signal(signal.SIGKILL))

    def signal(self, number: int) -> None:
        if not self._closed:
            signal_group(self.pid, number)
            signal_group(self.pid, signal.SIGCONT)

    def _flush_later(self) -> None:
        wait = _FLUSH_TAIL if self._capture and self._capture.past_head else _FLUSH
        self._flush = self.loop.after(wait, self._send_logs)

    def _send_logs(self) -> None:
        self._flush = None
        if self.loop.congested:
            self._flush_later()
        elif self._capture:
            self.loop.outbox += self._capture.take()

    def on_exit(self, code: int) -> None:
        self.exit_code = code
        if not self._forced:
            self._deadline = time.monotonic() + (KILL_GRACE if self.stopping else _LINGER)
        self.drain()
        self._watch_leftovers()

    def _watch_leftovers(self) -> None:
        self._close_if_gone()
        if not self._closed:
            self.loop.after(0.02, self._watch_leftovers)

    def _close_if_gone(self) -> None:
        if self._closed or self.exit_code is None:
            return
        # After a stop, what is left may be cleaning up. Otherwise only its output matters.
        busy = (self.stopping or self.pipes) and signal_group(self.pid, 0)
        if busy and time.monotonic() < self._deadline:
            return
        signal_group(self.pid, signal.SIGKILL)
        self._closed = True
        self.drain()
        for pipe in self.pipes:
            self.loop.unwatch(pipe)
            os.close(pipe)
        self.pipes = {}
        self.loop.sentinel.forget(self.pid)
        self.on_gone(self.exit_code)


def death(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"


LOST = "its node could not renew its lease"
