"""Control-M's folders as jobs that each have a schedule, and wait for each other with `after`."""

import re
from collections.abc import Mapping
from datetime import date

from rota.definitions.importers.controlm.actions import Actions
from rota.definitions.importers.controlm.calendars import Calendars
from rota.definitions.importers.controlm.catalog import Catalog, Item
from rota.definitions.importers.controlm.dependencies import add_after
from rota.definitions.importers.controlm.events import Events
from rota.definitions.importers.controlm.folders import add_markers, add_order
from rota.definitions.importers.controlm.leftovers import report_the_rest
from rota.definitions.importers.controlm.resources import add_locks
from rota.definitions.importers.controlm.site import read_site
from rota.definitions.importers.controlm.starts import Starts
from rota.definitions.importers.controlm.variables import variables_of
from rota.definitions.importers.controlm.work import Work
from rota.definitions.importers.destinations import Recipients
from rota.definitions.importers.document import Document
from rota.definitions.importers.naming import as_tags
from rota.definitions.importers.source import Source
from rota.definitions.importers.writing import too_large
from rota.definitions.yaml_tree import MAX_VALUES

_OF_THE_STEP = ("run", "exit_codes", "fail_on_output", "retries", "retry_delay", "locks")
_PRIORITIES = {"VERYLOW": "AA", "LOW": "0A", "MEDIUM": "5A", "HIGH": "9A", "VERYHIGH": "99"}
_RANKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"  # from the lowest


def import_controlm(
    source: Source,
    timezone: str,
    *,
    new_day: str,
    week_start: str = "mon",
    pools: Mapping[str, str] = {},
    zones: Mapping[str, str] = {},
    today: date | None = None,
) -> Document:
    site = read_site(new_day, week_start, pools, zones, today or date.today())
    document = Document(timezone)
    catalog = Catalog(source, document)
    calendars, recipients = Calendars(catalog.calendars, document, site.today), Recipients(document)
    starts = Starts(catalog, calendars, site)
    _add_bodies(catalog, calendars, source)
    jobs = [*catalog.jobs, *add_markers(catalog)]
    effects = {job: Actions(job, recipients).effects for job in jobs}
    events = Events(jobs, effects)
    add_order(catalog, events)
    add_after(events)
    starts.add(effects)
    add_locks(jobs, {**catalog.pools, **site.pools}, document.locks)
    for job in sorted(jobs, key=lambda job: job.element.line):
        _add_confirmation(job)
        _take_notes_of_folders(job)
        job.keys.group = job.top.old_name if job.top.is_folder else ""
        document.jobs[job.name] = job.keys
    return document


def _add_bodies(catalog: Catalog, calendars: Calendars, source: Source) -> None:
    of_folders: dict[Item, dict[str, str]] = {}
    count = 0
    for item in (*catalog.folders, *catalog.jobs):
        report_the_rest(item)
        variables = variables_of(item, of_folders[item.scopes[1]] if item.scopes[1:] else {})
        # Each job gets all of its folder's variables, so a small file can ask for very many.
        if (count := count + len(variables)) > MAX_VALUES:
            raise too_large(source)
        if item.is_folder:
            of_folders[item] = variables
        else:
            Work(item, variables, calendars).add()
            _add_labels(item)


def _add_labels(job: Item) -> None:
    element = job.element
    if element["DESCRIPTION"]:
        job.keys["description"] = element["DESCRIPTION"]
    if tags := as_tags(map(job.inherited, ("APPLICATION", "SUB_APPLICATION"))):
        job.keys["tags"] = tags
    priority = _PRIORITIES.get(element.word("PRIORITY"), element.word("PRIORITY"))
    if re.fullmatch("[A-Z0-9]{2}", priority) and priority != "AA":
        first, second = map(_RANKS.index, priority)
        job.keys["priority"] = first * len(_RANKS) + second


def _add_confirmation(job: Item) -> None:
    if job.element.is_on("CONFIRM"):
        work = {key: job.keys.pop(key) for key in _OF_THE_STEP if key in job.keys}
        ask = {"name": "confirm", "ask": f"Start {job.name}?"}
        job.keys["steps"] = [ask, {"name": "run", **work}]


def _take_notes_of_folders(job: Item) -> None:
    folder = job.stands_for or job.parent
    while folder:
        job.keys.notes += folder.keys.notes
        folder = folder.parent
