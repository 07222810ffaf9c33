"""A worker's calls to adapters and listeners, in virtual time.

Each is a generator that yields seconds to sleep, and returns the ending, code and outputs.
"""

import io
import json
import os
from contextlib import redirect_stderr
from unittest import mock

from rota.model.views.runs import event_of
from rota.runners import adapter_call

from faults import remote


def make(world, attempt):
    call = {"call": _call_adapter, "tell": _call_listener}[attempt.body.call.partition(":")[2]]
    return call(world, attempt, **json.loads(attempt.params))


def _hangs(world):
    return world.is_stormy and world.chance.random() < 0.05


def _call_adapter(world, attempt, method, given):
    """The worker's real code makes the call. A crash can come before it takes effect, or after."""
    yield world.chance.expovariate(8)
    given["adapter"] = f"faults.{given['adapter']}"
    env = {"ROTA_RUN_ID": str(attempt.run), "ROTA_DATE": attempt.date, "ROTA_KEY": attempt.key}
    with (
        mock.patch.object(os, "environ", env),
        mock.patch.object(remote.WithoutFind, "remote", remote.Remote(world)),
        redirect_stderr(io.StringIO()),
    ):
        answer = adapter_call.call(method, given)
    if method != "after_create" and _hangs(world):
        yield attempt.body.timeout
        return "timeout", None, None
    yield world.chance.expovariate(8)
    return "exited", 0, json.loads(json.dumps(answer))


def _call_listener(world, attempt, call, event):
    hearing = world.trace.begin_hearing(call, event_of(event))
    try:
        if _hangs(world):
            yield attempt.body.timeout
            hearing.ending = "hung"
            return "timeout", None, None
        yield world.chance.expovariate(8)
        hearing.ending = "raised" if world.chance.random() < 0.05 else "returned"
        return ("failed", None, None) if hearing.ending == "raised" else ("exited", 0, None)
    finally:
        hearing.last = world.trace.next_line()
