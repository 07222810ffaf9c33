"""Claims ready runs for one node. A run is marked started before its body begins."""

import heapq
from collections.abc import Callable, Collection, Iterator
from itertools import islice

from rota.engine.admission import still_ready
from rota.engine.aftermath import conclude
from rota.engine.bodies import Bodies
from rota.engine.chains import progress
from rota.engine.chains.row_files import RowFiles
from rota.engine.change import Change
from rota.model.attempts import Attempt
from rota.model.lanes import Lane, read_lane
from rota.model.runs import Record
from rota.store import runs

BATCH_SECONDS = 0.02  # how long a batch of short runs should take
MAX_BATCH = 64
_MAX_CLAIM = 1024
_MAX_CHAINS = 200


class Dispatch:
    def __init__(
        self,
        queues: Collection[str],
        private: bool,
        has_folder: Callable[[str], bool],
        files: RowFiles,
    ) -> None:
        self._queues, self._private, self._has_folder = queues, private, has_folder
        self._bodies, self._files = Bodies(), files
        self._roots: list[int] = []
        self._passed_over = False
        self._seconds: dict[tuple[int, str], float] = {}  # of each short job, as seen here

    def learn(self, run: Record, seconds: float) -> None:
        if len(self._seconds) > 10_000:
            self._seconds.clear()
        key = run.version, run.job
        self._seconds[key] = 0.8 * self._seconds.get(key, seconds) + 0.2 * seconds

    def step(
        self, change: Change, slots: int, roots: list[int]
    ) -> tuple[list[list[Attempt]], bool]:
        """Batches for the free slots, and whether more can be done at once.

        With `roots`, it takes only runs below those.
        """
        lanes, self._passed_over, self._roots = self._lanes(change), False, roots
        waiting = [text for text, lane in lanes.items() if lane.kind == "chain"]
        if waiting:
            for run in self._ready(change, waiting, _MAX_CHAINS):
                if run.status == "queued":
                    progress.begin(change, run, self._files)
            conclude(change)
            lanes = self._lanes(change)
        waiting = [text for text, lane in lanes.items() if lane.kind == "chain"]
        more = bool(waiting and self._ready(change, waiting, 1))
        work = [text for text, lane in lanes.items() if lane.kind == "work"]
        batches = list(self._claim(change, work, slots)) if work and slots > 0 else []
        return batches, more or self._passed_over

    def _lanes(self, change: Change) -> dict[str, Lane]:
        change.write_runs()
        found = {text: read_lane(text) for text in runs.lanes(change.tx)}
        return {text: lane for text, lane in found.items() if self.serves(lane, change.node)}

    def serves(self, lane: Lane, node: int) -> bool:
        if lane.pin is not None or self._private:
            return lane.pin == node
        return (not self._queues or lane.queue in self._queues) and self._has_folder(lane.folder)

    def _ready(self, change: Change, lanes: list[str], limit: int) -> list[Record]:
        each = [
            change.find(runs.ready_below, lane, limit, self._roots)
            if self._roots
            else change.find(runs.ready, lane, limit)
            for lane in lanes
        ]
        found = list(islice(heapq.merge(*each, key=lambda run: (-run.priority, run.id)), limit))
        ready = [run for run in found if still_ready(change, run)]
        self._passed_over |= len(ready) < len(found)
        return ready

    def _claim(self, change: Change, lanes: list[str], slots: int) -> Iterator[list[Attempt]]:
        ready = self._ready(change, lanes, slots)
        if len(ready) == slots:
            room = min(_MAX_CLAIM, sum(self._batch_size(change, run) for run in ready))
            ready = self._ready(change, lanes, room) if room > slots else ready
        at = 0
        while slots and at < len(ready):
            # Spread evenly, so that no slot idles while another has a row of runs.
            first, share = ready[at], -((at - len(ready)) // slots)
            batch = [first]
            for run in ready[at + 1 : at + min(share, self._batch_size(change, first))]:
                if (run.version, run.job) != (first.version, first.job) or _goes_alone(run):
                    break
                batch.append(run)
            for run in batch:
                run.ahead = int(len(batch) > 1)
                change.start(run, change.node)
            yield [self._bodies.attempt(change, run) for run in batch]
            at, slots = at + len(batch), slots - 1

    def _batch_size(self, change: Change, run: Record) -> int:
        seconds = self._seconds.get((run.version, run.job))
        if seconds is None or _goes_alone(run):
            return 1
        job = change.catalog.job_of(run).spec
        if job.call is None or job.on_crash != "retry":
            return 1
        return max(1, min(MAX_BATCH, int(BATCH_SECONDS / max(seconds, 1e-6))))


def _goes_alone(run: Record) -> bool:
    # A run that has been through a crash may be its cause.
    return "crashes" in run.state
