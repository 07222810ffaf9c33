"""Control-M's folders as jobs that each have a schedule, and wait for each other with `after`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from rota.definitions.importers.controlm.actions import Actions, Effect
from rota.definitions.importers.controlm.calendars import Calendars
from rota.definitions.importers.controlm.catalog import Catalog, Item
from rota.definitions.importers.controlm.day_plans import Plans
from rota.definitions.importers.controlm.day_rules import Rules
from rota.definitions.importers.controlm.events import Events
from rota.definitions.importers.controlm.folders import add_markers, add_order, order_method
from rota.definitions.importers.controlm.leftovers import report_the_rest
from rota.definitions.importers.controlm.resources import add_locks
from rota.definitions.importers.controlm.schedules import active_period, add_schedules
from rota.definitions.importers.controlm.windows import clock, window_of
from rota.definitions.importers.controlm.work import Work
from rota.definitions.importers.days import EVERY_DAY, LAST, between, covers
from rota.definitions.importers.destinations import Recipients
from rota.definitions.importers.document import Document, Reason
from rota.definitions.importers.naming import as_tags
from rota.definitions.importers.rules import DAY, DAY_NAMES, clock_time
from rota.definitions.importers.source import Source
from rota.errors import InvalidError
from rota.model.triggers import MAX_LENGTH
from rota.timing.zones import zone

_OF_THE_STEP = ("run", "exit_codes", "fail_on_output", "retries", "retry_delay", "locks")
_PRIORITIES = {"VERYLOW": "AA", "LOW": "0A", "MEDIUM": "5A", "HIGH": "9A", "VERYHIGH": "99"}
_RANKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"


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
    if (begins := clock(new_day)) is None or begins >= DAY:
        raise InvalidError(f"--new-day must be a time such as 07:00, not {new_day!r:.40}")
    for name, size in pools.items():
        if not re.fullmatch("[1-9][0-9]{0,5}", size):
            raise InvalidError(
                f"--pool {name:.60} needs a size from 1 to 999,999, not {size!r:.20}"
            )
    known_zones = {name.upper(): zone(value).key for name, value in zones.items()}
    document = Document(timezone)
    catalog = Catalog(source, document)
    translation = _Translation(catalog, document, begins, DAY_NAMES.index(week_start), known_zones)
    jobs = translation.jobs(between((today or date.today()) + timedelta(1), LAST))
    add_locks(jobs, {**catalog.pools, **pools}, document.locks)
    for job in sorted(jobs, key=lambda job: job.element.line):
        _add_confirmation(job)
        job.keys.group = job.top.old_name if job.top.is_folder else ""
        document.jobs[job.name] = job.keys
    return document


class _Translation:
    def __init__(
        self,
        catalog: Catalog,
        document: Document,
        new_day: int,
        week_start: int,
        zones: Mapping[str, str],
    ) -> None:
        self._catalog, self._new_day, self._zones = catalog, new_day, zones
        self._calendars = Calendars(catalog.calendars, document)
        self._rules, self._plans = Rules(catalog.rules), Plans(self._calendars, week_start)
        self._recipients = Recipients(document)
        self._by_hand: set[Item] = set()
        self._variables: dict[Item, dict[str, str]] = {}

    def jobs(self, coming: int) -> list[Item]:
        catalog = self._catalog
        for item in (*catalog.folders, *catalog.jobs):
            self._decide_days(item, coming)
            report_the_rest(item)
        for job in catalog.jobs:
            self._add_body(job)
        jobs = [*catalog.jobs, *add_markers(catalog)]
        effects = {job: Actions(job, self._recipients).effects for job in jobs}
        events = Events(jobs, effects)
        add_order(catalog, events)
        events.write()
        forced = self._forced(effects)
        for job in jobs:
            self._add_starts(job, forced.get(job, []))
            folder = job.stands_for or job.parent
            while folder:
                job.keys.notes += folder.keys.notes
                folder = folder.parent
        return jobs

    def _decide_days(self, item: Item, coming: int) -> None:
        rule, method = self._rules.of(item), order_method(item)
        ordered = self._plans.of(rule)
        item.cycles = item.element.is_on("CYCLIC") and not item.is_folder
        is_silent = rule.says_nothing
        if not item.parent and not method and not self._has_days(item):
            self._by_hand.add(item)  # That holds whatever a missing order method means.
        if method == "MANUAL" or item.top in self._by_hand:
            item.days = EVERY_DAY if is_silent else ordered.days
            item.is_with_its_folder = item.days != 0
            if item.days and not covers(item.days, EVERY_DAY) and not item.is_folder:
                item.doubt(
                    Reason.TIMES, "its folder is started by hand, and its days no longer count"
                )
        else:
            item.days = ordered.days
            item.is_automatic = bool(item.days & coming & active_period(item).days)
        if item.is_folder and item.element.is_on("CYCLIC"):
            item.doubt(Reason.TIMES, "its folder is cyclic, but now runs once a day")
        if item.is_folder or item.is_with_its_folder:
            return
        for text, reason in ordered.doubts.items():
            item.doubt(reason, text)
        if is_silent:
            item.doubt(
                Reason.UNCONFIRMED, "it names no days and no calendar, so it has no schedule"
            )
        elif not item.is_automatic:
            item.keys.note(
                item.element.line,
                "no day is still to come on which it is ordered, so it has no schedule",
            )
        elif not method and item.parent:
            text = "its folder has no order method, which may mean that it was ordered by hand"
            item.doubt(Reason.UNCONFIRMED, text, item.top.element)
        elif method not in ("SYSTEM", ""):
            text = f"the user daily {method:.40} ordered its folder, which now comes at New Day"
            item.doubt(Reason.TIMES, text, item.top.element)

    def _has_days(self, top: Item) -> bool:
        jobs = top.jobs if top.is_folder else [top]
        return not all(self._rules.of(job).says_nothing for job in jobs)

    def _add_body(self, job: Item) -> None:
        element = job.element
        if element["DESCRIPTION"]:
            job.keys["description"] = element["DESCRIPTION"]
        Work(job, self._variables_of(job), self._calendar_for_dates).add()
        if tags := as_tags(map(job.inherited, ("APPLICATION", "SUB_APPLICATION"))):
            job.keys["tags"] = tags
        priority = _PRIORITIES.get(element.word("PRIORITY"), element.word("PRIORITY"))
        if re.fullmatch("[A-Z0-9]{2}", priority) and priority != "AA":
            job.keys["priority"] = _RANKS.index(priority[0]) * len(_RANKS) + _RANKS.index(
                priority[1]
            )

    def _variables_of(self, item: Item) -> dict[str, str]:
        """The narrowest scope wins."""
        if item in self._variables:
            return self._variables[item]
        found = dict(self._variables_of(item.scopes[1])) if item.scopes[1:] else {}
        for each in item.element.all("VARIABLE"):
            name = each["NAME"].removeprefix("%%")
            found[name] = each.attributes.get("VALUE", "")
            if "\\" in name or name == "LIBMEMSYM":
                text = f"%%{name} is shared with other jobs or read from a file, and is left out"
                item.doubt(Reason.VARIABLE, text, each)
        if item.is_folder:
            self._variables[item] = found
        return found

    def _calendar_for_dates(self, name: str) -> str:
        if (calendar := self._calendars[name]).fault:
            raise InvalidError(f"the calendar {name} {calendar.fault}")
        return self._calendars.name_for(calendar)

    def _forced(self, effects: Mapping[Item, list[Effect]]) -> dict[Item, list[str]]:
        """For each job that others force, the signals that stand for that."""
        named: dict[tuple[str, str], Item] = {}
        for job in self._catalog.jobs:
            named.setdefault((job.top.old_name, job.old_name), job)
            if job.is_with_its_folder and not job.top.gate:
                named[job.top.old_name, ""] = job
        for folder in self._catalog.folders:
            if folder.gate and folder.is_with_its_folder and not folder.parent:
                named[folder.old_name, ""] = folder.gate
        found: dict[Item, list[str]] = defaultdict(list)
        for job, listed in effects.items():
            for action, status in (each for each in listed if each.action.tag == "DOFORCEJOB"):
                target = named.get((action["FOLDER_NAME"], action["NAME"].strip("*")))
                is_plain = action.word("ODATE") in ("", "ODAT") and not action.children
                if target and target is not job and status and is_plain:
                    found[target].append(f"{job.name}:{status}")
                else:
                    job.doubt(Reason.ACTION, f"`{action}` is not translated", action)
        return found

    def _add_starts(self, job: Item, forced: list[str]) -> None:
        self._add_zone(job)
        window = window_of(job, self._new_day)
        signals = [" && ".join(job.triggers)] if job.triggers else []
        if job.is_automatic and not signals:
            plan = self._plans.of(self._rules.of(job.stands_for or job)).plan
            add_schedules(job, plan, window, self._new_day, self._calendars)
        elif job.is_with_its_folder and not signals:
            if gate := job.top.gate:
                signals.append(f"{gate.name}:succeeded")
            if job.cycles:
                job.doubt(Reason.TIMES, "its folder is started by hand, and it now runs only once")
            elif window.has_time:
                job.keys["not_before"] = clock_time(self._new_day + window.starts[0])
        trigger = " || ".join(dict.fromkeys([*signals, *forced]))
        if len(trigger) > MAX_LENGTH:
            job.doubt(Reason.ACTION, "too many jobs force it for one trigger")
            trigger = f"{job.name}.forced"
        if not trigger and not job.keys.schedules and "after" in job.keys:
            trigger = f"{job.name}.order"  # With `after` and no schedule, it would start by itself.
        if trigger:
            job.keys.schedules.append({"trigger": trigger, "overlap": "queue"})

    def _add_zone(self, job: Item) -> None:
        if not (name := job.inherited("TIMEZONE")):
            return
        if found := self._zones.get(name.upper(), "UTC" if name.upper() in ("GMT", "UTC") else ""):
            job.keys["timezone"] = found
        else:
            job.doubt(
                Reason.TIMES, f"say which time zone {name:.20} is, with --zone {name:.20}=ZONE"
            )


def _add_confirmation(job: Item) -> None:
    if job.element.is_on("CONFIRM"):
        keys = job.keys
        work: dict[str, Any] = {key: keys.pop(key) for key in _OF_THE_STEP if key in keys}
        keys["steps"] = [{"name": "confirm", "ask": f"Start {job.name}?"}, {"name": "run", **work}]
