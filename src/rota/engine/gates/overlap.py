"""Unless its schedule allows overlaps, a run starts only when that schedule has nothing going."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rota.engine.change import Change
from rota.engine.gates.gate import NEVER, Closed, Gate
from rota.engine.runs import strays
from rota.engine.site_view import SiteView
from rota.model.runs import RunRow
from rota.model.views import Fact
from rota.store import runs
from rota.store.strays import Stray

if TYPE_CHECKING:
    from rota.engine.deadlines.forecast import Forecast


def in_the_way(site: SiteView, run: RunRow) -> int | Stray | None:
    """The id of the unfinished run that it must wait for, or else the stray."""
    if not run.admission.takes_turns or run.schedule is None or run.status == "queued":
        return None
    oldest = runs.first_of_schedules(site.tx, [run.schedule]).get(run.schedule, run.id)
    if oldest != run.id:
        return oldest
    if run.started is not None:  # A retry keeps the turn that it had.
        return None
    # A rerun is newer than the runs that wait, but goes before them.
    return runs.unfinished_rerun(site.tx, run.schedule) or strays.standing(site, run.schedule)


class OverlapGate(Gate):
    def check(self, site: SiteView, run: RunRow) -> Closed | None:
        return None if in_the_way(site, run) is None else Closed("waiting", "overlap")

    def enter(self, change: Change, run: RunRow) -> Closed | None:
        closed = self.check(change, run)
        if closed and change.strays and isinstance(found := in_the_way(change, run), Stray):
            strays.report_once(change, found)
        return closed

    def explain(self, site: SiteView, run: RunRow) -> Iterator[Fact]:
        found = in_the_way(site, run)
        if isinstance(found, Stray):
            yield Fact("overlap", False, str(found), f"rota why {found.run}")
        elif found is not None:
            text = f"run {found} of its schedule is unfinished"
            yield Fact("overlap", False, text, f"rota why {found}")
        elif run.admission.takes_turns:
            yield Fact("overlap", True, "no earlier run of its schedule is unfinished")

    def opens_at(self, forecast: "Forecast", run: RunRow, earliest: float) -> float:
        if run.schedule is None or self.check(forecast.site, run) is None:
            return earliest
        others = forecast.unfinished_runs_of(run.schedule)
        ahead = [each for each in others if each.id < run.id or each.cause == "rerun"]
        gone_by = [each.gone_by or NEVER for each in forecast.site.strays.get(run.schedule, ())]
        return max([earliest, *map(forecast.of_run, ahead), *gone_by])
