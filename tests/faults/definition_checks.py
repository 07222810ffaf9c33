"""Judges blackouts and edits by what the editor asked for. It imports nothing of Rota's."""

import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from faults import load


class Version(NamedTuple):
    number: int
    value: object  # as the editor asked; None once it is retired
    cursor: int
    time: float


def blackouts(seen):
    """Nothing starts inside a blackout that covers it, and it skips just the firings inside."""
    freezes = _versions(seen, "blackout", "freeze")

    def is_frozen(instant, cursor):
        version = _in_force(freezes, cursor)
        return bool(version and version.value and version.value[0] <= instant < version.value[1])

    for run in seen.named(*load.FROZEN, "backup"):
        for event in seen.of(run.id, "run.started"):
            at = event.time.timestamp()
            if _in_maintenance(at) if run.job == "backup" else is_frozen(at, event.cursor):
                yield f"run {run.id} of {run.job} started inside a blackout, at {event.time}"
        if run.cause == "schedule" and run.job in load.FROZEN and run.reason != "missed":
            made = seen.of(run.id, "run.created")[0].cursor
            for due in _firings_of(seen, run):
                if is_frozen(due, made) != (run.reason == "blackout"):
                    yield f"the firing of run {run.id} is {run.status}, against the blackout"


def deferrals(seen):
    """A blackout that defers loses no firing. One inside it may be merged into a waiting run."""
    added, *_, retired = _versions(seen, "schedule", "backup")
    recorded, merged = Counter(), 0
    for run in (run for run in seen.named("backup") if run.cause == "schedule"):
        if run.status != "skipped":
            recorded[run.due.timestamp()] += 1
            merged += run.count - 1
        elif run.reason == "missed":
            recorded.update(_firings_of(seen, run))
        else:
            yield f"run {run.id} was skipped for {run.reason}, not deferred"

    def firings_until(instant):
        first = [added.time] if added.time <= instant else []
        return Counter([*first, *_multiples(load.BACKUP_PERIOD, added.time, instant)])

    # The two differ if the clock has gone back.
    owed = firings_until(max([retired.time, *recorded])) - recorded
    allowed = firings_until(_latest_time(seen, retired.cursor))
    if extra := recorded - allowed:
        yield f"backup has the extra firings {_since(added, extra)}"
    if not all(map(_in_maintenance, owed)) or not len(owed) <= merged <= len(allowed - recorded):
        yield f"backup has no run for the firings {_since(added, owed)}, and has merged {merged}"


def edits(seen):
    """Up to an edit the old rule fires, and from then on the new one. Nothing fires twice."""
    for name in load.EDITED:
        versions = _versions(seen, "schedule", name)
        runs = [
            run for run in seen.runs.values() if (run.schedule, run.cause) == (name, "schedule")
        ]
        found = Counter(due for run in runs for due in _firings_of(seen, run))
        if twice := [due for due, count in found.items() if count > 1]:
            yield f"{name} fired twice at {_since(versions[0], twice)}"
        allowed = {versions[0].time}
        for version, following in pairwise(versions):
            # If the clock has gone back, a schedule waits until it is where it had been.
            reached = _latest_time(seen, version.cursor)
            owed = _multiples(version.value, reached, following.time)
            if lost := set(owed) - found.keys():
                yield f"{name} lacks the firings {_since(versions[0], lost)}"
            until = _latest_time(seen, following.cursor)
            allowed.update(_multiples(version.value, version.time, until))
        if extra := found.keys() - allowed:
            yield f"{name} fired at {_since(versions[0], extra)}, by no rule that was in force"


def versions(seen):
    """Every attempt of a run, and of its rerun, is of the version that the run was made with."""
    editions = _versions(seen, "job", "revised")
    for run in seen.named("revised"):
        original = run
        while original.rerun_of:
            original = seen.runs[original.rerun_of]
        version = _in_force(editions, seen.of(original.id, "run.created")[0].cursor)
        ran = {body.command for body in seen.bodies.get(run.id, [])}
        if run.version != version.number or ran - {("edition", str(version.value))}:
            yield f"run {run.id} of version {version.number} has {run.version}, and ran {ran}"


def _versions(seen, kind, name):
    found = []
    for verb in ("added", "changed", "retired"):
        for event in seen.of(None, f"{kind}.{verb}"):
            if name == (event.data["name"] if kind == "blackout" else getattr(event, kind)):
                asked = [e.value for e in seen.edits if e.name == name and e.after < event.cursor]
                value = asked[-1] if asked and verb != "retired" else None
                time = event.time.timestamp()
                found.append(Version(event.data["version"], value, event.cursor, time))
    return sorted(found, key=lambda version: version.cursor)


def _in_force(versions, cursor):
    return next((each for each in reversed(versions) if each.cursor < cursor), None)


def _firings_of(seen, run):
    """A skipped run is due with the last of the firings that it stands for."""
    made = seen.of(run.id, "run.created")[0].cursor
    period = _in_force(_versions(seen, "schedule", run.schedule), made).value or load.BACKUP_PERIOD
    return [run.due.timestamp() - earlier * period for earlier in range(run.count)]


def _multiples(period, after, until):
    return [
        n * period for n in range(math.floor(after / period) + 1, math.floor(until / period) + 1)
    ]


def _latest_time(seen, cursor):
    return max(event.time for event in seen.events if event.cursor <= cursor).timestamp()


def _in_maintenance(instant):
    start, end = load.MAINTENANCE
    return start <= instant % 10 < end


def _since(version, instants):
    return [round(each - version.time) for each in sorted(instants)]


CHECKS = [blackouts, deferrals, edits, versions]
