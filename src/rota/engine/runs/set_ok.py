"""Counts a run that did not succeed as succeeded."""

import json
from contextlib import suppress

from rota.engine.change import Change
from rota.engine.runs import in_doubt, reopen
from rota.errors import InvalidError
from rota.model.encoding import to_json
from rota.model.runs import RunRow


def force_ok(change: Change, run: RunRow, reason: str, outputs: dict[str, object]) -> None:
    was, finished = run.status, run.finished
    in_doubt.dispel(change, run)
    reopen.await_again(change, run)
    reopen.take_back_ending(change, run)
    spec = change.settings(run)
    values = json.loads(run.outputs or "{}") | outputs
    for name in values.keys() & spec.outputs.keys():
        with suppress(InvalidError):  # It is forced, whatever outputs it left.
            values[name] = spec.outputs[name].convert(values[name], spec.timezone)
    run.outputs = to_json(values) if values else None
    run.forced = 1
    change.end(run, "succeeded", message=f"it was {was}; {change.actor} forced it: {reason}")
    run.finished = finished
