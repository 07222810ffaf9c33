"""Opens up inner boxes whose jobs are named from outside them.

`needs` joins the calls of one step, and `after` names at most CHAIN/STEP/CALL. So the jobs of such
a box become calls of the box around it, between a job for its start and one for its end.
"""

from rota.definitions.importers.document import JobKeys
from rota.definitions.importers.jil.catalog import Catalog, Job
from rota.definitions.importers.jil.conditions import Test
from rota.definitions.importers.jil.starting import Starting
from rota.definitions.importers.jil.times import Times

STEP = "jobs"


def call_of(job: Job) -> str:
    """How an expression names it."""
    return f"steps.{STEP}.calls['{job.name}']"


def open_boxes(catalog: Catalog, starts: dict[Job, Starting], times: dict[Job, Times]) -> None:
    crossed, watched = set[Job](), set[Job]()
    for start in starts.values():
        for test in start.tests:
            if other := start.subject(test):
                crossed.update(_between(start.job, other))
                if test.kind != "success":
                    watched.add(other)
    opened = [box for box in crossed if box not in watched and _ends_with_its_jobs(box)]
    opened.sort(key=lambda box: (len(box.lineage), box.line, box.name))
    for box in opened:
        box.name = catalog.names.take(f"{box.old_name}.end")
    for box in opened:
        _open(box, catalog, starts, times)
    for box in {box.box for box in opened if box.box}:
        box.members = [job for job in box.members if job.box is box]


def _between(job: Job, other: Job) -> list[Job]:
    own, theirs = job.lineage[:-1], other.lineage[:-1]
    if job.top is not other.top:
        return theirs[1:]
    if other in own or job in theirs:
        return []
    return [box for box in (*own, *theirs) if (box in own) != (box in theirs)]


def _ends_with_its_jobs(box: Job) -> bool:
    return "timeout" not in box.keys and not box.attributes.keys() & {"box_success", "box_failure"}


def _open(box: Job, catalog: Catalog, starts: dict[Job, Starting], times: dict[Job, Times]) -> None:
    assert box.box is not None
    outer, members, box.members = box.box, box.members, []
    if starts[box].waits or starts[box].avoids or box in times:
        keys = JobKeys(description=f"The start of the box {box.old_name}", run="true")
        name = catalog.names.take(f"{box.old_name}.start")
        gate = Job(name, box.line, keys, name=name, kind="box", box=outer)
        keys.is_added = True
        outer.members.append(gate)
        starts[gate], starts[box] = starts[box], Starting(box, catalog.jobs)
        starts[gate].job = gate
        if box in times:
            times[gate] = times.pop(box)
        for job in (*members, box):
            starts[job].needs[gate] = "succeeded"
    for job in members:
        job.box = outer
        outer.members.append(job)
        _await(starts[box], job, is_sure=job not in times and _only_on_success(starts[job], times))
    box.keys["run"] = "true"
    box.keys.note(
        box.line,
        "a condition crosses the border of this box, so its jobs are now calls of the box around "
        "it, and this marks their end",
    )


def _only_on_success(start: Starting, times: dict[Job, Times]) -> bool:
    return all(
        isinstance(part, Test) and part.kind == "success" and start.subject(part) not in times
        for part in start.parts
    )


def _await(end: Starting, job: Job, is_sure: bool) -> None:
    """A job that is passed over on some nights must not keep the box from ending."""
    end.needs[job] = "succeeded" if is_sure else "done"
    if not is_sure:
        end.checks.append(f"{call_of(job)}.status in ('succeeded', 'skipped')")
