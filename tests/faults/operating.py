"""Submits the load, follows the events and repairs what is in doubt, through a client."""

from contextlib import suppress

import rota

from faults import load


class Operator:
    """Any call may raise `DatabaseError`, and is then safe to make again."""

    def __init__(self, client, chance, is_over, jobs=load.SUBMITTED):
        """`is_over` says whether nothing of a run is still at work, as a person would check."""
        self._client, self._chance, self._is_over = client, chance, is_over
        self.acknowledged, self.followed = {}, []
        self.doubted = set()  # the runs that it has been told are in doubt
        self._jobs, self._number, self._job = jobs, 1, chance.choice(jobs)
        self._doubts = set()

    def submit(self):
        """Until it is acknowledged it is the same submission, under the same key."""
        run = self._client.submit(self._job, {"n": self._number}, key=str(self._number))
        self.acknowledged[run.id] = self._job
        self._number, self._job = self._number + 1, self._chance.choice(self._jobs)

    def submit_quick(self, count):
        made = self._client.submit_many("quick", [{}] * count)
        self.acknowledged |= {run.id: "quick" for run in made}

    def kill_one(self):
        if ids := [n for n, job in self.acknowledged.items() if job not in ("close", "quick")]:
            with suppress(rota.StateError):
                self._client.kill(self._chance.choice(ids[-8:]))

    def end_schedules(self):
        for schedule in self._client.schedules():
            if "trigger" not in schedule.definition and schedule.job not in load.NEEDS:
                self._client.remove_schedule(schedule.name)

    def follow(self):
        for event in self._client.events(self.followed[-1].cursor if self.followed else 0):
            self.followed.append(event)
            if event.data.get("status") == "unknown":
                self._doubts.add(event.run)
            elif event.type == "run.finished" and event.job in load.EXTERNAL:
                self._doubts.add(event.run)  # one that failed can be in doubt too
            elif event.type == "run.rerun" and event.job == "part":
                self._doubts.add(event.data["rerun"])  # no handler fires for it, should it fail

    def repair(self):
        self.follow()
        for doubted in sorted(self._doubts):
            with suppress(rota.StateError):  # a late report came first
                if self._is_over(doubted) and self._mend(self._client.get(doubted)):
                    self._doubts.discard(doubted)

    def is_done(self):
        self.repair()
        return not self._doubts and not self._client.status().unfinished

    def _mend(self, run):
        if run.status == "unknown" or run.in_doubt:
            self.doubted.add(run.id)
        elif (run.job, run.status) != ("part", "failed"):
            return run.ended
        if run.parent and (chain := self._client.get(run.parent)).job == "close":
            step = [each for each in chain.steps if each.calls][-1]
            if run.id not in [call.run for call in step.calls + step.undo]:
                return True
            if chain.reason == "question" and all(self._is_over(c.run) for c in step.calls):
                self._client.answer(chain, True)
            if chain.status != "failed":
                return False
        if any(event.type == "run.rerun" for event in self._client.history(run)):
            return True
        if self._chance.random() < 0.5:
            self._client.rerun(run)
        else:
            self._client.set_ok(run, "checked")
        return True
