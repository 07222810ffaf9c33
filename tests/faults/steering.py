"""Starts, steers and backfills past dates of a small night while the simulation runs."""

from contextlib import suppress

import rota

from faults import load


class Steerer:
    """An order that is refused, or whose reply is lost, is simply not given again."""

    def __init__(self, client, chance):
        self._client, self._chance = client, chance

    def acts(self):
        orders = [self.skip, self.hold, self.hold, self.bypass, self.release, self.release]
        return [*[self.start] * 4, *orders, self.cascade, self.cascade, self.backfill]

    def start(self):
        self._do(self._client.start, self._job_date(["open"]))

    def skip(self):
        self._do(self._client.skip, self._job_date(load.NEEDS), "not today")

    def hold(self):
        self._do(self._client.hold, self._job_date(load.NEEDS))

    def bypass(self):
        self._do(self._client.bypass, self._job_date(["book", "match"]), "done by hand")

    def release(self):
        self._do(self._client.release, self._job_date(load.NEEDS))

    def cascade(self):
        self._do(self._client.rerun, self._job_date(["open", "book"]), cascade=True)

    def backfill(self):
        first, *_, last = load.BACKFILLED
        self._do(self._client.backfill, "open", first, last, cascade=True)

    def release_every_hold(self):
        for day in load.STEERED:
            for each in self._client.day(day):
                if any("holds" in order for order in each.orders):
                    self._client.release(f"{each.job}@{day}")
            self._cancel_reruns_below_a_skip(day)

    def _cancel_reruns_below_a_skip(self, day):
        """A run made by hand waits for a job that is not due, until a person decides."""
        if any("skipped" in order for each in self._client.day(day) for order in each.orders):
            for run in list(self._client.runs(date=day, status="waiting")):
                if (run.cause, run.reason) == ("rerun", "after"):
                    self._do(self._client.cancel, run)

    def _job_date(self, jobs):
        return f"{self._chance.choice(list(jobs))}@{self._chance.choice(load.STEERED)}"

    def _do(self, order, *args, **keys):
        with suppress(rota.StateError, rota.NotFoundError):
            order(*args, **keys)
