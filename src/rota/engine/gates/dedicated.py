"""`rota run` does a dedicated job only if it was given the job's queue."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rota.engine.definitions.parsed import JobRef
from rota.engine.gates.gate import Gate, NeverOpens
from rota.engine.gates.node import Reach
from rota.model.runs import RunRow
from rota.model.views import Fact
from rota.store import nodes
from rota.store.transactions import Transaction

if TYPE_CHECKING:
    from rota.engine.change import Change
    from rota.engine.site_view import SiteView


class DedicatedGate(Gate):
    """Nothing waits here. `rota run` checks a job and its calls before it begins, but it cannot
    know what a function will submit. A run that is not pinned goes by its routing key.
    """

    def check(self, site: "SiteView", run: RunRow) -> None:
        return None

    def explain(self, site: "SiteView", run: RunRow) -> Iterator[Fact]:
        return iter(())

    def enter(self, change: "Change", run: RunRow) -> NeverOpens | None:
        if run.pin is None:
            return None
        why = refusal_on(change.tx, run.pin, change.catalog.job_of(run))
        return NeverOpens("failed", None, why) if why else None


def refusal_on(tx: Transaction, node: int, job: JobRef) -> str | None:
    """Why the job must not be pinned to this node, if it must not."""
    if not job.spec.dedicated:
        return None
    if any(each.id == node and job.queue in Reach.of(each).queues for each in nodes.live(tx)):
        return None
    return (
        f"{job.name} is dedicated to the queue {job.queue}, so it may be meant for another "
        f"machine. If this is its machine, give `rota run` the option --queue {job.queue}"
    )
