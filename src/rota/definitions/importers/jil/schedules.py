"""When a job that is in no box starts."""

from collections.abc import Mapping
from typing import Any

from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.conditions import spell
from rota.definitions.importers.jil.signals import Starting
from rota.definitions.importers.jil.times import EVERY_DAY, Times
from rota.model.triggers import MAX_LENGTH, TIME


def schedule_for(start: Starting, times: Times | None) -> dict[str, Any]:
    schedule: dict[str, Any] = {}
    parts = [spell(part, start.signal, "&&", "||") for part in start.parts]
    parts += [start.by_hand(start.unreadable)] if start.unreadable else []
    if sum(len(part) + 4 for part in parts) > MAX_LENGTH - 10:
        parts = [start.by_hand("its condition is too long for a trigger")]
    if times and times.minutes:
        schedule["when"] = rules[0] if len(rules := times.rules) == 1 else rules
        parts = parts and [TIME, *parts]
    elif times and (not parts or times.weekdays != EVERY_DAY):
        days = times._replace(minutes=(0,)).rules[0].split()[-1]
        start.job.keys.doubt(times.line, f"it has no start time, so its days ({days}) are lost")
    if parts:
        trigger = " && ".join(dict.fromkeys(parts))
        schedule["trigger"] = trigger[1:-1] if parts == [trigger] and trigger[0] == "(" else trigger
    if schedule and times and times.calendar:
        # With a calendar, Rota would queue firings up. AutoSys starts no job that is running.
        schedule |= {"calendar": times.calendar, "overlap": "skip", "missed": "latest"}
    return schedule


def check_dates(starts: Mapping[Job, Starting], times: Mapping[Job, Times]) -> None:
    """A job with no times of its own has the business dates of the job that triggers it."""
    clocks: dict[Job, Times | None] = {
        job: each for job, each in times.items() if each.minutes and not job.box
    }

    def clock(job: Job) -> Times | None:
        path: list[Job] = []
        while job not in clocks:
            clocks[job] = None  # which also ends a circle
            path.append(job)
            job = next(iter(starts[job].senders), job)
        clocks.update(dict.fromkeys(path, clocks[job]))
        return clocks[job]

    for job, start in starts.items():
        theirs = [(sender, found) for sender in start.senders if (found := clock(sender))]
        own = times.get(job) if job.box is None else clock(job.lineage[0])
        if (own and own.minutes) or start.needs_several:
            start.check_dates(own if own and own.minutes else None, theirs)
