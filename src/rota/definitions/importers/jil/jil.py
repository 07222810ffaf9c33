"""JIL as jobs, chains, schedules and calendars."""

from rota.definitions.importers.document import Imported, Keys
from rota.definitions.importers.jil import work
from rota.definitions.importers.jil.boxes import Boxes
from rota.definitions.importers.jil.calendars import Calendars
from rota.definitions.importers.jil.catalog import Catalog, Job
from rota.definitions.importers.jil.locks import Locks
from rota.definitions.importers.jil.schedules import check_dates, schedule_for
from rota.definitions.importers.jil.signals import Starting
from rota.definitions.importers.jil.times import add_deadline, read_times
from rota.definitions.importers.jil.watchers import add_watch
from rota.definitions.importers.source import Source
from rota.definitions.importers.writing import write

_FIRST = ("description", "timezone", "schedule", "wait_for", "run", "steps")


def import_jil(source: Source, timezone: str) -> Imported:
    document = Keys(timezone=timezone)
    catalog = Catalog(source, document)
    calendars, jobs = Calendars(catalog.calendars, source, document), list(catalog.jobs.values())
    times = {}
    for job in jobs:
        _add_body(job, catalog)
        if found := read_times(job, calendars):
            times[job] = found._replace(timezone=found.timezone or timezone)
            job.keys.update({"timezone": found.timezone} if found.timezone else {})
    starts = {job: Starting(job, catalog.jobs) for job in jobs}
    for job in (job for job in jobs if job.box is None):
        if schedule := schedule_for(starts[job], times.get(job)):
            job.keys["schedule"] = schedule
        if "when" in schedule:
            add_deadline(job, times[job])
    Boxes(starts, times).add_steps()
    check_dates(starts, times)
    locks = Locks(catalog)
    locks.add(starts)
    for job in jobs:
        work.report_the_rest(job)
    _pause(jobs)
    if any("queue" in job.keys for job in jobs):
        text = "machines are now queues. Start each machine's node with --queue MACHINE, and one "
        document.note(0, text + "also with --queue default; a node with no --queue serves them all")
    calendars.add_unused()
    document.update({"calendars": calendars.written} if calendars.written else {})
    document.update({"locks": locks.units} if locks.units else {})
    document["jobs"] = {job.name: _in_order(job.keys) for job in jobs}
    return write(document, source)


def _add_body(job: Job, catalog: Catalog) -> None:
    if description := job.take("description"):
        job.keys["description"] = description.value
    work.add_limits(job)
    if job.kind == "cmd" and (command := job.take("command")):
        work.add_command(job, command, catalog.globals)
    elif job.kind in ("fw", "ft") and (file := job.take("watch_file")):
        add_watch(job, file)
    elif job.kind in ("cmd", "fw", "ft"):
        work.add_failure(job, f"it has no {'command' if job.kind == 'cmd' else 'watch_file'}")
    elif job.kind != "box":
        work.add_failure(job, f"Rota has no job of the type {job.kind.upper()}")
    elif not job.members:
        job.keys.doubt(job.line, "the file has no job of this box, so it succeeds at once")
        job.keys["run"] = "true"


def _pause(jobs: list[Job]) -> None:
    """A call has no schedule to pause, so that of its outermost box is."""
    for job in jobs:
        outermost = job.lineage[0]
        if job.keys.in_doubt and "schedule" in outermost.keys:
            outermost.keys["schedule"]["paused"] = True
            if job is not outermost:
                outermost.keys.remarks.append(f"Paused until {job.name} is reviewed.")


def _in_order(keys: Keys) -> Keys:
    for key in [*(key for key in _FIRST if key in keys), *(k for k in keys if k not in _FIRST)]:
        keys[key] = keys.pop(key)
    return keys
