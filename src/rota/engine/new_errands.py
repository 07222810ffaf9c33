"""Makes errands."""

from collections.abc import Mapping

from rota.engine.catalog import JobRef
from rota.engine.change import Change
from rota.model.encoding import to_json
from rota.model.lanes import Lane
from rota.model.runs import Record
from rota.store.errands import Errand


def new_errand(
    change: Change,
    kind: str,
    job: JobRef,
    run: Record | None,
    line: str,
    data: Mapping[str, object],
) -> Errand:
    lane = Lane("outside", job.spec.queue, run.pin if run else None, job.spec.folder)
    text = to_json({"job": job.name, "version": job.version, **data})
    change.errands_changed = change.tx.wakes = True
    return Errand(change.tx.new_id(), kind, str(lane), f"{kind} {line}", None, text, change.now)
