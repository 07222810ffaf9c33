"""The guardian's side of the worker processes that run Python functions.

A worker takes each run's number from a pipe just before it begins. So the guardian can take back
the rest at any moment, by emptying that pipe, and know exactly which runs never began.
"""

import json
import mmap
import os
import pickle
import select
import socket
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rota.model.attempts import Attempt, Ending, Outcome, Request
from rota.model.limits import MAX_VALUES_BYTES
from rota.runners import worker
from rota.runners.channel import Channel
from rota.runners.environment import Launch
from rota.runners.groups import LOST, Group, death
from rota.runners.loop import Loop, Timer

IDLE_SECONDS = 30.0
MAX_RUNS = 10_000  # of one worker: the C library keeps each value that a variable ever had
_SPARE = 8  # workers for errands
TAKE_BACK_AFTER = 0.1  # so that short runs are not stuck behind a slow one

Batch = Sequence[tuple[Attempt, Launch]]


class Pool:
    def __init__(self, loop: Loop, groups: set[Group], slots: int) -> None:
        self.loop, self.groups, self._slots = loop, groups, slots
        self._idle: dict[object, list[Worker]] = defaultdict(list)
        self._generation = 0
        self.asking: dict[tuple[int, int], Worker] = {}

    def start(self, batch: Batch) -> None:
        launch = batch[0][1]
        if launch.body.generation > self._generation:
            self._generation = launch.body.generation
            for each in [each for idle in self._idle.values() for each in idle]:
                each.retire()
            self._idle.clear()
        key = (launch.body.folder, launch.identity, launch.secrets, launch.body.generation)
        if self._idle[key]:
            self._idle[key].pop().run(batch)
            return
        try:
            fresh = Worker(self, key, launch)
        except OSError as error:
            why = f"cannot start a worker: {error.strerror}"
            self.loop.outbox += [Outcome(*each[:2], "failed", message=why) for each, _ in batch]
            self.loop.outbox.append(("free",))
        else:
            self.groups.add(fresh)
            fresh.run(batch)

    def reply(self, run: int, attempt: int, reply: bytes) -> None:
        if asker := self.asking.pop((run, attempt), None):
            asker.send(reply)

    def rest(self, done: "Worker") -> None:
        worn = done.generation < self._generation or done.serial >= MAX_RUNS
        if worn or len(self.groups) > 2 * self._slots + _SPARE:
            done.retire()
        else:
            self._idle[done.key].append(done)

    def drop(self, gone: "Worker") -> None:
        with suppress(ValueError):
            self._idle[gone.key].remove(gone)


class Worker(Group):
    def __init__(self, pool: Pool, key: object, launch: Launch) -> None:
        super().__init__(pool.loop)
        self._pool, self.key, self.generation = pool, key, launch.body.generation
        self._queue: deque[tuple[Attempt, Launch]] = deque()  # the first is the current one
        self._timer: Timer | None = None
        self._used = False
        self.serial = 0  # of the next run that it is handed
        ours, theirs = socket.socketpair()
        out, err, self._tokens = os.pipe(), os.pipe(), os.pipe()
        os.set_blocking(self._tokens[0], False)
        self._flag = mmap.mmap(-1, 8)
        pid = os.fork()
        if pid == 0:
            worker.serve(launch, worker.Ends(theirs, out, err, self._tokens[0], self._flag))
        with suppress(OSError):
            os.setpgid(pid, pid)  # as the worker does, so that neither order leaves a gap
        theirs.close()
        os.close(out[1])
        os.close(err[1])
        ours.setblocking(False)
        self._channel = Channel(ours, limit=2 * MAX_VALUES_BYTES)
        self.adopt(pid, out[0], err[0])

    def run(self, batch: Batch) -> None:
        self._queue.extend(batch)
        self.begin(*batch[0])
        self._flag[:] = bytes(8)
        numbered = dict(enumerate(batch, self.serial))
        self.serial += len(batch)
        self.send(numbered)
        os.write(self._tokens[1], b"".join(each.to_bytes(worker.TOKEN) for each in numbered))
        self._set_timer(
            TAKE_BACK_AFTER if len(batch) > 1 else None, lambda: self._take_back(keep_one=True)
        )

    def retire(self) -> None:
        self._pool.drop(self)
        self._set_timer(None, self.retire)
        with suppress(OSError):
            self._channel.line.shutdown(socket.SHUT_WR)
        self.loop.after(1.0, lambda: self.terminate("killed"))

    def stop(self, run: int, attempt: int, how: Ending) -> None:
        if all(each[:2] != (run, attempt) for each, _ in self._queue):
            return
        self._take_back()
        self._hear()
        if self.current is None or self.current[:2] != (run, attempt):
            return
        self._flag[:] = run.to_bytes(8)
        if how != "canceled":
            self.terminate(how)

    def lose_if_resilient(self) -> None:
        if self.current and self.current.body.resilient:
            self._take_back()
            self._hear()
            if self.current:
                self.terminate("lost")

    def on_output(self, pipe: int) -> None:
        # A worker does not go on while its output is unread. So what lay in the pipe before its
        # outcomes were taken in is the current run's. What comes later may be a later run's.
        if _is_ready(pipe) and not self._hear() and pipe in self.pipes:
            super().on_output(pipe)

    def on_exit(self, code: int) -> None:
        self.exit_code = code
        self._hear()  # so that its last words go to the run that it died in
        super().on_exit(code)

    def on_gone(self, code: int) -> None:
        self._pool.drop(self)
        self._pool.groups.discard(self)
        if self.current:
            self._pool.asking.pop(self.current[:2], None)
        self._set_timer(None, self.retire)
        unstarted = self._unstarted(keep_one=not self._used)
        if self._queue:
            ending = self.stopping or "failed"
            why = {"failed": f"the worker process {death(code)}", "lost": LOST}.get(ending)
            self.finish(ending, message=why)
            self._report_unstarted(unstarted)
            self.loop.outbox.append(("free",))
        elif unstarted:  # it had died while idle, or its code had changed
            self.forget_current()
            self._pool.start(unstarted)
        self._queue.clear()
        self.loop.unwatch(self._channel.fileno())
        self._channel.line.close()
        self._flag.close()
        for end in self._tokens:
            os.close(end)

    def send(self, message: object) -> None:
        self._channel.send(pickle.dumps(message))
        self._listen()

    def _listen(self) -> None:
        if self._channel.ended:
            self.loop.unwatch(self._channel.fileno())
        else:
            self.loop.watch(self._channel.fileno(), self._serve, writing=bool(self._channel.unsent))

    def _serve(self) -> None:
        self._channel.flush()
        self._hear()
        self._listen()

    def _hear(self) -> bool:
        """Take in outcomes. Says whether the worker was told to go on after some output."""
        resumed = False
        for frame in self._channel.receive_all():
            heard = json.loads(frame)
            if isinstance(heard, dict):
                self._pass_on(**heard)
                continue
            unread, ending, code, outputs, message, seconds = heard
            if unread:
                self.drain()
                self.send(None)
                resumed = True
            self._used = True
            if self.stopping and ending != "exited":
                ending = self.stopping
            self.finish(ending, code, outputs, message, seconds)
            self._queue.popleft()
            self._next()
        return resumed

    def _pass_on(self, serial: int, verb: str, arguments: list[Any]) -> None:
        assert self.current is not None
        self._take_back()  # it may be about to wait for one of them
        if verb == "resilient":
            self.current = self.current._replace(body=self.current.body._replace(resilient=True))
        self._pool.asking[self.current[:2]] = self
        self.loop.outbox.append(Request(*self.current[:2], serial, verb, arguments))

    def _next(self) -> None:
        if self._queue:
            self.begin(*self._queue[0])
            return
        self.loop.outbox.append(("free",))
        if self.stopping is None and self.exit_code is None:
            self._set_timer(IDLE_SECONDS, self.retire)
            self._pool.rest(self)

    def _take_back(self, *, keep_one: bool = False) -> None:
        unstarted = self._unstarted(keep_one)
        self._report_unstarted(unstarted)
        if unstarted and not self._queue:
            self.forget_current()
            self._next()

    def _unstarted(self, keep_one: bool) -> list[tuple[Attempt, Launch]]:
        """`keep_one` leaves a worker that has begun nothing its first run."""
        try:
            tokens = os.read(self._tokens[0], 4096)
        except BlockingIOError:
            return []
        count = len(tokens) // worker.TOKEN
        if keep_one and count == len(self._queue):
            count -= 1
            os.write(self._tokens[1], tokens[: worker.TOKEN])
        return [self._queue.pop() for _ in range(count)][::-1]

    def _report_unstarted(self, batch: Batch) -> None:
        self.loop.outbox += [Outcome(*attempt[:2], "unstarted") for attempt, _ in batch]

    def _set_timer(self, seconds: float | None, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self.loop.after(seconds, action)


def _is_ready(pipe: int) -> bool:
    look = select.poll()
    look.register(pipe, select.POLLIN)
    return bool(look.poll(0))
