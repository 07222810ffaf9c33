"""A crontab as jobs and schedules."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from rota.definitions.importers.commands import awaiting_background, literal, run_key
from rota.definitions.importers.cron import forms
from rota.definitions.importers.cron.lines import (
    Comment,
    Entry,
    Setting,
    is_entry,
    read_lines,
    split_input,
)
from rota.definitions.importers.cron.naming import Clues, names_for
from rota.definitions.importers.cron.settings import Settings
from rota.definitions.importers.cron.times import rule_for
from rota.definitions.importers.destinations import add_machine
from rota.definitions.importers.document import Document, JobKeys, Keys, Reason
from rota.definitions.importers.naming import Names
from rota.definitions.importers.source import File, Source
from rota.definitions.importers.writing import too_large
from rota.definitions.yaml_tree import MAX_VALUES

_OPTIONS = re.compile(r"(?:-[nqs]+\s+)+")


def import_crontab(
    source: Source,
    timezone: str,
    *,
    system: bool | None = None,
    user: str | None = None,
    prefix: str = "",
    machine: str = "",
    cron: str | None = None,
    zone_is_given: bool = True,
) -> Document:
    document, found = Document(timezone), list[tuple[JobKeys, Clues]]()
    document.prefix = f"{prefix or user}_" if prefix or user else ""
    variables = 0
    for file in source.files:
        settings = Settings(document, cron, zone_is_given)
        for job, clues in _read(source, file, document, settings, system, user):
            job.group = PurePath(file.name).stem if len(source.files) > 1 else ""
            add_machine(job, machine, 0)
            found.append((job, clues))
            source.check_count(len(found), clues.entry.line)
            if (variables := variables + len(job["env"])) > MAX_VALUES:
                raise too_large(source)
    names = Names()
    for (job, _), name in zip(found, names_for([clues for _, clues in found]), strict=True):
        document.jobs[names.take(prefix + name)] = job
    return document


def _read(
    source: Source,
    file: File,
    document: Document,
    settings: Settings,
    system: bool | None,
    user: str | None,
) -> Iterator[tuple[JobKeys, Clues]]:
    lines = list(read_lines(source, file))
    system = forms.is_system(source, file, lines) if system is None else system
    if system and user:
        raise source.refusal(None, "its entries name their own users, so --user cannot apply")
    if not system and not user:
        document.note(0, "the jobs will run as the node's own user, unless you give --user")
    comments = list[Comment]()
    for line in lines:
        if isinstance(line, Comment):
            comments.append(line)
        elif isinstance(line, Setting):
            settings.take(line)
            document.remarks += [comment.text for comment in comments]
            comments = []
        elif not isinstance(line, Entry):
            document.note(line.line, f"this is neither an entry nor a setting: {line.text}")
        elif (found := _parts(line, system, user)) is None:
            missing = "a user or a command" if system else "a command"
            document.note(line.line, f"{missing} is missing: {line.times} {line.rest}")
        else:
            job, comments = _described(comments, line.line), []
            _fill(job, line, settings, *found)
            yield job, Clues(line, split_input(found[2])[0])
    document.remarks += [comment.text for comment in comments]


def _parts(entry: Entry, system: bool, user: str | None) -> tuple[str | None, str, str] | None:
    """Its user, its options, and its command with the input."""
    rest = entry.rest
    if system:
        user, rest = [*rest.split(None, 1), ""][:2]
        if not forms.USER.fullmatch(user):
            return None
    options = found[0] if (found := _OPTIONS.match(rest)) else ""
    rest = rest[len(options) :]
    return (user, options.strip(), rest) if split_input(rest)[0].strip() else None


def _described(comments: list[Comment], line: int) -> JobKeys:
    """The comments right above an entry describe it. The others stay comments."""
    above: list[str] = []
    while comments and comments[-1].line == line - len(above) - 1:
        if is_entry(text := comments[-1].text) or forms.HEADER.match(text):
            break
        above.append(comments.pop().text)
    job = JobKeys()
    job.remarks += [comment.text for comment in comments]
    if words := [text for text in reversed(above) if re.search(r"\w", text)]:
        job["description"] = " ".join(words)
    return job


def _fill(
    job: JobKeys, entry: Entry, settings: Settings, user: str | None, options: str, text: str
) -> None:
    command, given = split_input(text)
    if re.match(r"[0-9*?/,-]*[0-9*?]\s", command):
        job.doubt(
            Reason.TIMES, entry.line, "cron has five fields, so the sixth is part of the command"
        )
    if given and (command.count("`") % 2 or command.count("(") > command.count(")")):
        job.note(entry.line, "a bare % cuts the command short, as it did under cron")
    if entry.unlogged or set(options) & {"n", "q"}:
        job.note(entry.line, "cron's options for logging and mail are left out: Rota logs all runs")
    command = awaiting_background(command, settings.program, job, entry.line)
    job.update(settings.keys, run=run_key(settings.shell, command))
    keys = {"stdin": literal(given), "user": user, "timezone": settings.timezone}
    job.update({key: value for key, value in keys.items() if value})
    if schedule := _start(entry, job):
        job.notes += settings.doubts.values()
        schedule |= {"overlap": "skip" if "s" in options else "allow", "missed": "skip"}
        job.schedules.append(schedule)


def _start(entry: Entry, job: Keys) -> dict[str, Any] | None:
    if entry.times.lower() == "@reboot":
        text = "Rota has no @reboot. Run `rota signal reboot` as the machine starts."
        job.doubt(Reason.TIMES, entry.line, text)
        return {"trigger": "reboot"}
    return {"when": rule} if (rule := rule_for(entry, job)) else None
