"""Jobs that would wait for each other on one date wait for a person instead."""

from collections.abc import Iterator, Mapping
from typing import Any

from rota.definitions.importers.circles import components
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.dependencies import path_of
from rota.definitions.importers.jil.starting import Starting
from rota.model.after import After, leaves


def break_circles(starts: Mapping[Job, Starting]) -> None:
    named = {path_of(job): job for job in starts if len(job.lineage) < 3}

    def awaited(entry: Any) -> Iterator[Job]:
        return (named[each.job] for each in leaves([After.model_validate(entry)]) if not each.date)

    graph: dict[tuple[Job, str], list[tuple[Job, str]]] = {}
    for job, start in starts.items():
        others = [*start.needs, *(other for entry in start.after for other in awaited(entry))]
        graph[job, "end"] = [(job, "start"), *((member, "end") for member in job.members)]
        graph[job, "start"] = [(other, "end") for other in others]
        if job.box:
            graph[job, "start"].append((job.box, "start"))
    circle = components(graph)
    for job, start in starts.items():
        own = circle[job, "start"]
        closing = [
            other for other, at in graph[job, "start"] if at == "end" and circle[other, at] == own
        ]
        if not closing:
            continue
        start.by_hand(f"it and {closing[0].name} wait for each other")
        start.checks = [each for each in start.checks if not each.lstrip("(").startswith("steps.")]
        start.needs = {other: need for other, need in start.needs.items() if other not in closing}
        start.after = [entry for entry in start.after if set(awaited(entry)).isdisjoint(closing)]
        if not job.box and not job.keys.schedules:
            job.keys.schedules.append({"trigger": start.signals.pop()})
