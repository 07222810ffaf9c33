"""Lays imported definitions out as one file, or as an estate of several."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rota.definitions.importers.document import Document, JobKeys, Keys, Note
from rota.definitions.importers.naming import Names, as_name
from rota.definitions.importers.secrets import Secrets
from rota.definitions.importers.source import Source
from rota.definitions.importers.summary import Summary, pause_and_count
from rota.definitions.importers.writing import Shared, size_of, write
from rota.errors import DefinitionError

_WHEN = ("timezone", "schedule", "after", "paused", "not_before", "wait_for")
_FIRST = ("description", "<<", *_WHEN, "run", "steps")
_SETTINGS = ("shell", "user", "queue", "dedicated", "priority", "tags", "notify", "env", "secrets")
_BY_ENTRY = ("env", "secrets")  # Defaults merge these entry by entry.
_WORTH_AN_ANCHOR = 6  # values
_Setting = tuple[str, str | None]  # a key, and an entry of it


class Imported(NamedTuple):
    files: dict[str, str]  # by their paths in the estate; the one file has the path ""
    notes: list[tuple[str, Note]]  # each with the name of its job, if it has one
    summary: Summary
    queues: list[str]  # those that a node has to name
    variables: dict[str, str]  # to set on the nodes, each with what it must hold


def lay_out(document: Document, source: Source, estate: str | None = None) -> Imported:
    """With the name of an estate it makes that, and otherwise one file."""
    jobs = document.jobs
    Secrets(document).add()
    if not jobs:
        # `jobs: {}` would retire whatever an earlier import of the file had made.
        found = [source.problem(note.line, note.text) for note in document.notes if note.line]
        raise DefinitionError([*found[:20], source.problem(None, "there is no job in it")])
    summary = pause_and_count(jobs)
    queues = sorted({job["queue"] for job in jobs.values() if "queue" in job})
    notes = [("", note) for keys in (document, *document.calendars.values()) for note in keys.notes]
    notes += [(name, note) for name, job in jobs.items() for note in job.notes]
    document.remarks.insert(0, f"Imported from {source.name}.")
    if document.variables:
        document.remarks.append("Set these variables on the nodes:")
        document.remarks += [f"  {name}: {what}" for name, what in document.variables.items()]
    files = {"": _one_file(document)} if estate is None else _estate(document, estate)
    texts = {path: write(keys, source) for path, keys in files.items()}
    in_order = sorted(dict.fromkeys(notes), key=lambda each: each[1].line)
    return Imported(texts, in_order, summary, queues, document.variables)


def _one_file(document: Document) -> Keys:
    _add_anchors(document)
    document.update(_sections(calendars=document.calendars, locks=document.locks))
    document.update(_jobs(document.jobs, _schedule_names(document)))
    return document


def _estate(document: Document, name: str) -> dict[str, Keys]:
    document["source"] = as_name(name)
    if defaults := _take_defaults(list(document.jobs.values())):
        document["defaults"] = Keys(**defaults)
    files: dict[str, Keys] = {"_rota.yaml": document}
    for key, found in _sections(calendars=document.calendars, locks=document.locks).items():
        files[f"{key}.yaml"] = Keys(**{key: found})
    groups: dict[str, dict[str, JobKeys]] = defaultdict(dict)
    for job_name, job in document.jobs.items():
        groups[job.group][job_name] = job
    # Some file systems take no notice of letter case, and a name may not begin with _.
    paths = Names(lambda text: re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("_-")[:80] or "jobs")
    for taken in ("calendars", "locks"):
        paths.take(taken)
    schedule_names = _schedule_names(document)
    for group, jobs in groups.items():
        files[f"{paths.take(group)}.yaml"] = Keys(**_jobs(jobs, schedule_names))
    return files


def _sections(**sections: Any) -> dict[str, Any]:
    return {key: value for key, value in sections.items() if value}


def _schedule_names(document: Document) -> Names:
    """A job's first schedule has the job's name."""
    names = Names(str)
    for name in document.jobs:
        names.take(name)
    return names


def _jobs(jobs: dict[str, JobKeys], schedule_names: Names) -> dict[str, Any]:
    further = {}
    for name, job in jobs.items():
        if job.schedules:
            job["schedule"] = job.schedules[0]
        for schedule in job.schedules[1:]:
            zone = _sections(timezone=job.get("timezone"))
            further[schedule_names.take(name)] = {"job": name, **zone, **schedule}
        for key in [*(key for key in _FIRST if key in job), *(k for k in job if k not in _FIRST)]:
            job[key] = job.pop(key)
    return _sections(jobs=jobs, schedules=further)


def _add_anchors(document: Document) -> None:
    """One file has no defaults, so settings that several jobs share get an anchor."""
    spelt = {
        name: [(key, repr(job[key])) for key in _SETTINGS if key in job]
        for name, job in document.jobs.items()
    }
    uses = Counter(setting for settings in spelt.values() for setting in settings)
    alike: dict[tuple[tuple[str, str], ...], list[JobKeys]] = defaultdict(list)
    for name, settings in spelt.items():
        alike[tuple(each for each in settings if uses[each] > 1)].append(document.jobs[name])
    anchors = Names()
    for common, jobs in alike.items():
        keys = {key: jobs[0][key] for key, _ in common}
        if len(jobs) > 1 and size_of(keys) >= _WORTH_AN_ANCHOR:
            shared = Shared(anchors.take("settings"), keys)
            document[f"x-{shared.anchor}"] = shared
            for job in jobs:
                job["<<"] = shared
                for key in keys:
                    del job[key]


def _settings(job: Mapping[str, Any]) -> Iterator[tuple[_Setting, Any]]:
    for key in (key for key in _SETTINGS if key in job):
        if key in _BY_ENTRY:
            yield from (((key, entry), value) for entry, value in job[key].items())
        else:
            yield (key, None), job[key]


def _take_defaults(jobs: list[JobKeys]) -> dict[str, Any]:
    """Moves out each setting that most jobs have. A job that has none opts out with null."""
    uses = Counter((setting, repr(value)) for job in jobs for setting, value in _settings(job))
    usual = {
        setting: value
        for job in jobs
        for setting, value in _settings(job)
        if uses[setting, repr(value)] > max(len(jobs) / 2, 1)
    }
    defaults: dict[str, Any] = {}
    for (key, entry), value in usual.items():
        for keys in (defaults, *jobs):
            holder, name = (keys, key) if entry is None else (keys.setdefault(key, {}), entry)
            if keys is defaults:
                holder[name] = value
            elif holder.setdefault(name, None) == value:
                del holder[name]
            if keys.get(key) == {}:
                del keys[key]
    if "notify" in defaults:
        # Unlike a job's own, a default is silent when a chain calls the job.
        defaults["notify"] = [each | {"as_child": True} for each in defaults["notify"]]
    return defaults
