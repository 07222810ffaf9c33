"""Drops the rules for a box's end that say only what its chain does in any case."""

from collections import Counter
from collections.abc import Mapping

from rota.definitions.importers.circles import in_order
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.conditions import Test, conjuncts, parse
from rota.definitions.importers.jil.starting import Starting
from rota.errors import InvalidError


def drop_idle_rules(box: Job, starts: Mapping[Job, Starting]) -> None:
    needs = {job: starts[job].needs for job in box.members}
    if any(starts[job].checks or set(each.values()) - {"succeeded"} for job, each in needs.items()):
        return
    for job in _running_alone(needs):
        job.take("box_terminator")  # When it fails, no other call is running or can start.
    last = needs.keys() - {other for each in needs.values() for other in each}
    if "box_failure" not in box.attributes and last <= _named_for_success(box, starts[box]):
        box.take("box_success")


def _running_alone(needs: Mapping[Job, Mapping[Job, str]]) -> list[Job]:
    """The jobs that every other job either comes before or comes after."""
    level: dict[Job, int] = {}
    needed_by: dict[Job, int] = {}  # the first level that waits for each
    for job in in_order(needs):
        level[job] = 1 + max((level[other] for other in needs[job]), default=0)
        for other in needs[job]:
            needed_by[other] = min(needed_by.get(other, level[job]), level[job])
    found, reach, widths = [], 0, Counter(level.values())
    for job in sorted(level, key=level.__getitem__):
        if widths[level[job]] == 1 and reach <= level[job]:
            found.append(job)
        reach = max(reach, needed_by.get(job, len(level) + 1))
    return found


def _named_for_success(box: Job, start: Starting) -> set[Job]:
    """The jobs whose success is all that its box_success asks for, or none."""
    given = box.attributes.get("box_success")
    try:
        parts = conjuncts(parse(given.value)) if given else []
    except InvalidError:
        return set()
    tests = [part for part in parts if isinstance(part, Test) and part.kind == "success"]
    named = [job for job in map(start.subject, tests) if job and job.box is box]
    return set(named) if len(named) == len(parts) else set()
