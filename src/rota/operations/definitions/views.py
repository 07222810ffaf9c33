"""Turns stored definitions into what users are shown."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rota.model.unreadable import BAD_DATA, cause_of
from rota.model.views import Broken, JobView, Run
from rota.store import definitions, files, schedules
from rota.store.definitions import Version
from rota.store.run_views import moment, utc
from rota.store.transactions import Transaction

if TYPE_CHECKING:
    pass


def job_view(version: Version, last_run: Run | None) -> JobView:
    from rota.model.jobs import Job

    spec = keys_of(version)
    return JobView(
        name=version.name,
        version=version.number,
        description=Job.value_in(spec, "description"),
        source=version.source,
        applied=utc(version.created),
        retired=moment(version.retired),
        definition=spec,
        last_run=last_run,
        unreadable=why_unreadable(version),
    )


def broken_definitions(tx: Transaction) -> list[Broken]:
    errors = files.problems(tx) | {each.name: each.error for each in schedules.with_errors(tx)}
    causes = {("schedule", name): error for name, error in errors.items()}
    for version in definitions.current(tx):
        if cause := why_unreadable(version):
            causes[version.kind, version.name] = cause
    return [Broken(kind, name, cause or "") for (kind, name), cause in sorted(causes.items())]


def keys_of(version: Version) -> dict[str, Any]:
    """Empty for one that cannot be read, whose keys may have any shape."""
    return {} if why_unreadable(version) else dict(json.loads(version.spec))


@lru_cache(maxsize=50_000)
def why_unreadable(version: Version) -> str | None:
    # A command that only reads runs should not wait for the model of definitions to load.
    from rota.engine.definitions.parsed import parse

    try:
        parse(version)
    except BAD_DATA as error:
        return cause_of(error)
    return None
