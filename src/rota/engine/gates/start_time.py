"""A run starts no sooner than it is due, and a retry no sooner than its delay allows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rota.engine.gates.gate import Closed, Gate
from rota.engine.site_view import SiteView
from rota.model.runs import RunRow
from rota.model.views import Fact
from rota.timing.display import local_time

if TYPE_CHECKING:
    from rota.engine.deadlines.forecast import Forecast


class TimeGate(Gate):
    def check(self, site: SiteView, run: RunRow) -> Closed | None:
        due = run.attempt_due
        return Closed("scheduled", wake=due) if due > site.now else None

    def explain(self, site: SiteView, run: RunRow) -> Iterator[Fact]:
        what = "it" if run.this_attempt.due is None else f"attempt {run.attempt}"
        text = f"{what} is due at {local_time(run.attempt_due, run.zone)}"
        yield Fact("time", self.check(site, run) is None, text)

    def opens_at(self, forecast: "Forecast", run: RunRow, earliest: float) -> float:
        return max(earliest, run.attempt_due)
