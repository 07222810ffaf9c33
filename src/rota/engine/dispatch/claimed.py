"""The runs that this node has claimed, kept so that their outcomes need not read them again."""

from collections.abc import Iterable

from rota.engine.change import Change
from rota.model.attempts import Attempt, Outcome, Report
from rota.model.runs import RunRow
from rota.store import runs
from rota.store.state_codec import is_plain

_WORTH_IT = 8


class ClaimedRuns:
    def __init__(self) -> None:
        self._kept: dict[int, RunRow] = {}

    def keep(self, change: Change, attempts: Iterable[Attempt]) -> None:
        """Call this once the claim has committed."""
        claimed = change.get(each.run for each in attempts if not each.is_of_outbox).values()
        self._kept.update((run.id, run) for run in claimed if is_plain(run) and not run.stop)

    def recall(self, change: Change, reports: Iterable[Report]) -> None:
        """Whatever is done to a running run shows in its state, its stop or its node."""
        ended = (each.run for each in reports if isinstance(each, Outcome))
        kept = {run: found for run in ended if (found := self._kept.pop(run, None))}
        if len(kept) >= _WORTH_IT:
            change.take_in(
                [kept[run] for run in runs.undisturbed(change.tx, list(kept), change.node)]
            )
