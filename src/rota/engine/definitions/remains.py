"""What is left of a stored definition that this Rota cannot read whole."""

import json
from typing import Any

from pydantic import ValidationError

from rota.model.bundle import KINDS
from rota.model.jobs import Job
from rota.model.spec import Spec
from rota.store.definitions import Version

# Enough to keep a run on record and to tell people of it. Nothing here can start any work.
_OF_A_JOB = (
    "notify",
    "runbook",
    "folder",
    "queue",
    "dedicated",
    "team",
    "timezone",
    "keep",
    "timeout",
)


def remains_of(version: Version) -> Spec | None:
    """The definition without the keys that are at fault, if that leaves a valid one."""
    try:
        keys = dict(json.loads(version.spec))
    except (ValueError, TypeError):
        return None
    if version.kind == "job":
        keys = {key: keys[key] for key in _OF_A_JOB if key in keys}
    while True:
        try:
            return KINDS[version.kind].model_validate(keys)
        except ValidationError as error:
            first = error.errors()[0]
            place = first["loc"]
            if version.kind == "job":  # one bad address must not cost the rest of `notify`
                dropped = any(_drop(keys, place[:n]) for n in range(len(place), 0, -1))
            else:
                dropped = first["type"] == "extra_forbidden" and _drop(keys, place)
            if not dropped:
                return None


def job_remains(version: Version) -> Job:
    found = remains_of(version)
    return found if isinstance(found, Job) else Job()


def _drop(keys: Any, place: tuple[int | str, ...]) -> bool:
    try:
        for step in place[:-1]:
            keys = keys[step]
        del keys[place[-1]]
    except (LookupError, TypeError):
        return False
    return True
