"""A run that someone has bypassed goes no further: in its turn, it counts as succeeded."""

from collections.abc import Iterator

from rota.engine.change import Change
from rota.engine.gates.gate import Closed, Gate, NeverOpens
from rota.engine.site_view import SiteView
from rota.model.encoding import to_json
from rota.model.runs import RunRow
from rota.model.views import Fact


class BypassGate(Gate):
    def check(self, site: SiteView, run: RunRow) -> Closed | None:
        return None

    def enter(self, change: Change, run: RunRow) -> NeverOpens | None:
        if (bypass := run.admission.bypass) is None:
            return None
        run.forced, run.outputs = 1, to_json(bypass.outputs) if bypass.outputs else None
        return NeverOpens("succeeded", None, bypass.message)

    def explain(self, site: SiteView, run: RunRow) -> Iterator[Fact]:
        if bypass := run.admission.bypass:
            yield Fact("bypass", True, f"it will count as succeeded, since {bypass.message}")
