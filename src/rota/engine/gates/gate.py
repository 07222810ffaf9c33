"""What every gate provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from rota.model.runs import RunRow
from rota.model.statuses import EndReason, Final, Unfinished, WaitReason
from rota.model.views import Fact

if TYPE_CHECKING:
    from rota.engine.change import Change
    from rota.engine.deadlines.forecast import Forecast
    from rota.engine.site_view import SiteView

NEVER = math.inf  # the forecast for what will not happen unless a person acts


class Closed(NamedTuple):
    """The run must wait at this gate, with this status."""

    status: Unfinished
    reason: WaitReason | None = None
    message: str | None = None
    wake: float | None = None  # when the engine should look again, unless something tells it to


class NeverOpens(NamedTuple):
    """The run must end at this gate."""

    status: Final
    reason: EndReason | None
    message: str


class Gate(ABC):
    @abstractmethod
    def check(self, site: "SiteView", run: RunRow) -> Closed | None:
        """The verdict, which is None if the run may pass. It changes nothing."""

    @abstractmethod
    def explain(self, site: "SiteView", run: RunRow) -> Iterator[Fact]:
        """The verdict in words, for `why`. Some fact is unmet exactly if the gate is closed."""

    def opens_at(self, forecast: "Forecast", run: RunRow, earliest: float) -> float:
        """When the run should get through, if it arrives at `earliest`. By default, at once."""
        return earliest

    def enter(self, change: "Change", run: RunRow) -> Closed | NeverOpens | None:
        """The verdict as the engine asks for it. A gate may also act, as by taking a lock."""
        return self.check(change, run)


class GateInQueue(Gate):
    """A run that waits at one of these stays `queued`, so its facts alone give the verdict."""

    def check(self, site: "SiteView", run: RunRow) -> Closed | None:
        return Closed("queued") if any(not fact.met for fact in self.explain(site, run)) else None
