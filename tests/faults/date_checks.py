"""Judges `after`, orders and backfills by the order of events. It imports nothing of Rota's."""

from collections import Counter, defaultdict
from itertools import pairwise

from faults import load


def needs(seen):
    """A run starts only while each job that it needs has succeeded for its date, and is at rest."""
    unfinished, status = defaultdict(set), {}
    for event, run in _events_of_runs(seen):
        key = run.job, run.date
        if event.type == "run.created":
            unfinished[key].add(run.id)
        elif event.type == "run.finished":
            unfinished[key].discard(run.id)
            if event.data["status"] != "skipped" and (run.started or run.status != "canceled"):
                status[key] = event.data["status"]
        elif event.type == "run.started" and event.data["attempt"] == 1:
            for needed in ((job, run.date) for job in load.NEEDS[run.job]):
                if unfinished[needed] or status.get(needed) != "succeeded":
                    yield f"run {run.id} of {run.job} started without {needed[0]}"


def dates(seen):
    """Each job date runs once, bar reruns, and does run if all that it needs has succeeded."""
    runs = [run for run in seen.named(*load.NEEDS) if run.status != "skipped"]
    made = Counter((run.job, str(run.date)) for run in runs if not run.rerun_of)
    yield from (f"{job}@{day} has run {n} times" for (job, day), n in made.items() if n > 1)
    orders = _orders(seen, seen.events[-1].cursor + 1)
    done = {(run.job, str(run.date)) for run in runs if run.status == "succeeded"}
    done -= {key for key, given in orders.items() if "skip" in given}
    for day in (*load.STEERED, *load.BACKFILLED):
        for job, needed in load.NEEDS.items():
            is_owed = needed and all((each, day) in done for each in needed)
            if is_owed and (job, day) not in done and "skip" not in orders[job, day]:
                yield f"{job}@{day} never ran, though all that it needs has succeeded"


def orders(seen):
    """Nothing starts that is skipped or held, and what was bypassed has no body."""
    for event, run in _events_of_runs(seen):
        given = (
            _orders(seen, event.cursor)[run.job, str(run.date)]
            if event.type == "run.started"
            else ()
        )
        if given and event.data["attempt"] == 1 and (against := given & {"skip", "hold"}):
            yield f"run {run.id} of {run.job} started against a {min(against)}"
    for run in seen.named(*load.NEEDS):
        if "bypassed" in (run.message or "") and seen.bodies.get(run.id):
            yield f"run {run.id} of {run.job} was bypassed, and did work"


def backfills(seen):
    """One date at a time, oldest first, and each only once the one before has succeeded."""
    runs = sorted((r for r in seen.named("open") if r.cause == "backfill"), key=lambda r: r.date)
    for earlier, later in pairwise(runs):
        successes = [
            event.cursor
            for run in seen.named("open")
            for event in seen.of(run.id, "run.finished")
            if run.date == earlier.date and event.data["status"] == "succeeded"
        ]
        for event in seen.of(later.id, "run.started")[:1]:
            if not any(cursor < event.cursor for cursor in successes):
                yield f"the backfill began {later.date} before {earlier.date} had succeeded"


def _events_of_runs(seen):
    for event in seen.events:
        if event.run and event.job in load.NEEDS:
            yield event, seen.runs[event.run]


def _orders(seen, cursor):
    """Those that stand just before this event, by job and date."""
    given = defaultdict(set)
    for event in seen.events:
        if event.cursor < cursor and event.type.startswith("date.") and "date" in event.data:
            its, verb = given[event.job, event.data["date"]], event.type.removeprefix("date.")
            if verb == "release":
                its.clear()
            elif verb == "bypass":
                its.discard("hold")
            else:
                its.add(verb)
    return given


CHECKS = [needs, dates, orders, backfills]
