"""JIL as jobs, chains, schedules and calendars."""

from rota.definitions.importers.commands import add_failure
from rota.definitions.importers.destinations import Recipients
from rota.definitions.importers.document import Document, Reason
from rota.definitions.importers.jil import work
from rota.definitions.importers.jil.alarms import add_alarms
from rota.definitions.importers.jil.boxes import Boxes
from rota.definitions.importers.jil.calendars import Calendars
from rota.definitions.importers.jil.catalog import Catalog, Job
from rota.definitions.importers.jil.deadlocks import break_circles
from rota.definitions.importers.jil.dependencies import Dependencies
from rota.definitions.importers.jil.locks import Locks
from rota.definitions.importers.jil.nesting import open_boxes
from rota.definitions.importers.jil.starting import Starting
from rota.definitions.importers.jil.times import read_times
from rota.definitions.importers.jil.watchers import add_watch
from rota.definitions.importers.source import Source


def import_jil(source: Source, timezone: str) -> Document:
    document = Document(timezone)
    catalog = Catalog(source, document)
    calendars, recipients = Calendars(catalog.calendars, source, document), Recipients(document)
    times = {}
    for job in catalog.jobs.values():
        _add_body(job, catalog)
        if found := read_times(job, calendars, timezone):
            times[job] = found
        add_alarms(job, found, recipients)
    starts = {job: Starting(job, catalog.jobs) for job in catalog.jobs.values()}
    open_boxes(catalog, starts, times)
    boxes = Boxes(starts, times, Dependencies(starts, times))
    break_circles(starts)
    boxes.add_steps()
    Locks(catalog, document.locks).add(starts)
    calendars.add_unused()
    for job, start in starts.items():
        _add_waits(job, start)
        work.add_restarts(job)
        work.report_the_rest(job, document)
        job.keys.group = job.top.name if job.top.members else ""
        document.jobs[job.name] = job.keys
    return document


def _add_body(job: Job, catalog: Catalog) -> None:
    if description := job.take("description"):
        job.keys["description"] = description.value
    work.add_settings(job)
    if job.kind == "cmd" and (command := job.take("command")):
        work.add_command(job, command, catalog.globals)
    elif job.kind in ("fw", "ft") and (file := job.take("watch_file")):
        add_watch(job, file)
    elif job.kind in ("cmd", "fw", "ft"):
        missing = "command" if job.kind == "cmd" else "watch_file"
        add_failure(job.keys, job.line, f"it has no {missing}")
    elif job.kind != "box":
        add_failure(job.keys, job.line, f"Rota has no job of the type {job.kind.upper()}")
    elif not job.members:
        text = "the files have no job of this box, so it succeeds at once"
        job.keys.doubt(Reason.TYPE, job.line, text)
        job.keys["run"] = "true"


def _add_waits(job: Job, start: Starting) -> None:
    if waits := [{"signal": name} for name in dict.fromkeys(start.signals)]:
        job.keys["wait_for"] = [*waits, *job.keys.get("wait_for", ())]
    if start.after and not job.box:
        job.keys["after"] = start.after
