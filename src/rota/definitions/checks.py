"""Checks definitions against each other."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from rota.definitions import schedule_checks as timed
from rota.definitions.job_checks import job_faults
from rota.definitions.known import Known
from rota.definitions.lock_checks import deadly_order
from rota.definitions.validation import Fault
from rota.errors import Problem
from rota.model.blackouts import Blackout, InForce
from rota.model.bundle import Bundle
from rota.model.jobs import Job
from rota.model.schedules import Schedule
from rota.model.spec import Spec

Standing = Mapping[tuple[str, str], Spec]


def check(
    bundle: Bundle, standing: Standing, now: float | None = None, *, check_standing: bool = True
) -> list[Problem]:
    """Every problem of the bundle, given the definitions that would stand beside it."""
    now = time.time() if now is None else now
    specs = dict(standing) | {key: entry.spec for key, entry in bundle.entries.items()}
    known = known_in(specs, lambda kind, name: bundle.partial or (kind, name) in bundle.broken)
    problems = list(bundle.problems)
    for entry in bundle.entries.values():
        problems += [entry.problem(f.text, *f.path) for f in faults(entry.spec, known, now)]
    for key in standing if check_standing and not bundle.partial else ():
        place = f"{key[0]} {key[1]}, which is applied already, would break"
        problems += [Problem(place, None, f.text) for f in faults(standing[key], known, now)]
    problems += _endless_chains(bundle, specs) + _deadlocks(bundle, specs)
    return sorted(set(problems), key=lambda p: (p.file, p.line or 0, p.text))


def known_in(
    specs: Standing, excused: Callable[[str, str], bool] = lambda kind, name: False
) -> Known:
    return Known(
        lambda kind, name: specs.get((kind, name)),
        lambda kind: (name for each, name in specs if each == kind),
        excused,
    )


def blackouts_in(specs: Standing, anchor: float) -> list[InForce]:
    known = known_in(specs)
    return [
        InForce(name, spec, spec.windows(anchor, known.days(spec.calendar)))
        for (_, name), spec in specs.items()
        if isinstance(spec, Blackout)
    ]


def check_as_new(
    spec: Spec, old: Spec | None, known: Known, blackouts: Sequence[InForce], now: float
) -> tuple[list[Fault], list[str]]:
    """Faults and warnings that depend on today's date, for a sound definition that has changed."""
    if isinstance(spec, Schedule) and not (isinstance(old, Schedule) and old.timing == spec.timing):
        return timed.new_schedule_faults(spec, known, blackouts, now)
    if isinstance(spec, Blackout):
        return list(timed.new_blackout_faults(spec, known, now)), []
    return [], []


def faults(spec: Spec, known: Known, now: float) -> Iterator[Fault]:
    if isinstance(spec, Job):
        yield from job_faults(spec, known)
    elif isinstance(spec, Schedule):
        yield from timed.schedule_faults(spec, known, now)
    elif isinstance(spec, Blackout):
        yield from timed.blackout_faults(spec, known, now)


def _deadlocks(bundle: Bundle, specs: Standing) -> list[Problem]:
    found = deadly_order({name: job for (_, name), job in specs.items() if isinstance(job, Job)})
    names, story = found or ([], "")
    text = f"these could deadlock: {story}. Let one of the chains take both locks itself."
    entries = [bundle.entries[key] for name in names if (key := ("job", name)) in bundle.entries]
    return [entry.problem(text, "locks") for entry in entries[:1]]


def _endless_chains(bundle: Bundle, specs: Standing) -> list[Problem]:
    graph = {
        name: _always_called(spec)
        for (_, name), spec in specs.items()
        if isinstance(spec, Job) and spec.steps
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        entries = [
            bundle.entries[key] for name in circle if (key := ("job", name)) in bundle.entries
        ]
        text = f"it calls itself without end: {' -> '.join(circle)}"
        return [entry.problem(text, "steps") for entry in entries[:1]]
    return []


def _always_called(chain: Job) -> set[str]:
    called = set()
    for step in chain.steps:
        certain = step.if_ is None and not (step.for_each and step.for_each.allow_empty)
        for call in step.all_calls if certain else ():
            if call.if_ is None and not call.needs:
                called |= (
                    {call.job} if call.job else _always_called(chain.in_place[step.path(call)])
                )
        if any(each.goto or each.complete for each in (*step.on.values(), *chain.on.values())):
            break  # what follows may be passed over
    return called
