"""Checks definition files against a site, and applies them."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import date as Date
from typing import NamedTuple

from rota.definitions import checks
from rota.definitions.call_checks import call_warnings
from rota.definitions.loading import load
from rota.definitions.schedule_checks import calendar_warnings, recalculation_warnings
from rota.engine import applying
from rota.engine.applying import Draft
from rota.engine.catalog import parse
from rota.errors import DefinitionError, NotFoundError, Problem, StateError, did_you_mean
from rota.model.bundle import Bundle
from rota.model.calendars import Calendar
from rota.model.schedules import Schedule
from rota.model.views import Applied, Run
from rota.operations.access import ADMINS, allows
from rota.operations.session import Session
from rota.operations.submitting import Params, start
from rota.operations.viewing import detailed
from rota.store import definitions
from rota.store.definitions import Version

Paths = Sequence[str | os.PathLike[str]]
_TRIES = 5


class _Difference(NamedTuple):
    drafts: list[Draft]
    replaced: list[Version]
    moved: dict[int, str]
    summary: Applied


@allows(ADMINS)
def check(session: Session, paths: Paths, take_over: bool = True) -> Applied:
    """What `apply` would do. It writes nothing, and needs no database."""
    return _compare(session, load(paths), _current(session), take_over).summary


@allows(ADMINS)
def apply(session: Session, paths: Paths, take_over: bool = False) -> Applied:
    bundle = load(paths)
    # The slow part is done without the write lock, so it is done again if another apply won.
    for _ in range(_TRIES):
        current = _current(session)
        difference = _compare(session, bundle, current, take_over)
        session.database.create()
        if not (difference.drafts or difference.replaced or difference.moved):
            return difference.summary
        with session.change() as change:
            if definitions.current_ids(change.tx) == {version.id for version in current}:
                definitions.move(change.tx, difference.moved)
                applying.store(change, difference.drafts, difference.replaced)
                return difference.summary
    raise StateError("the site's definitions keep changing; try again")


def sound_definitions(session: Session, paths: Paths) -> tuple[Bundle, checks.Specs]:
    """The files' definitions, and the same with the live ones that they leave standing."""
    bundle = load(paths)
    return bundle, _require_sound(session, bundle, _current(session), [], beside=False)


def after_applying(session: Session, paths: Paths) -> checks.Specs:
    """The site's definitions as `apply` would leave them, with their edits at run time."""
    current = _current(session)
    specs = {(each.kind, each.name): parse(each) for each in current}
    if paths:
        bundle = load(paths)
        difference = _compare(session, bundle, current, True)
        for gone in difference.replaced:
            del specs[gone.kind, gone.name]
        specs |= {(each.kind, each.name): each.spec for each in difference.drafts}
    return specs


@allows(ADMINS)
def prepare_private(session: Session, paths: Paths, job: str) -> list[Draft]:
    """The checked definitions for `start_private`. They may name live ones."""
    bundle, _ = sound_definitions(session, paths)
    if ("job", job) not in bundle.entries:
        names = [name for kind, name in bundle.entries if kind == "job"]
        hint = did_you_mean(job, names) or f" It has {', '.join(names[:20]) or 'none'}."
        raise NotFoundError(f'{os.fspath(paths[0])} has no job named "{job}".{hint}')
    entries = (entry for entry in bundle.entries.values() if entry.kind != "schedule")
    return [applying.draft(each.kind, each.name, each.spec, each.source) for each in entries]


@allows(ADMINS)
def start_private(
    session: Session,
    drafts: Sequence[Draft],
    job: str,
    params: Params,
    date: Date | str | None,
    node: int | None,
    force: str | None,
) -> Run:
    """Submit to one node alone, leaving the live definitions as they are."""
    with session.change() as change:
        found = change.catalog.job(job, applying.store_private(change, drafts))
        return detailed(change.tx, [start(change, found, params, date, pin=node, force=force)])[0]


def _current(session: Session) -> list[Version]:
    if not session.database.exists():
        return []
    with session.read() as tx:
        return definitions.current(tx)


def _require_sound(
    session: Session,
    bundle: Bundle,
    current: list[Version],
    problems: list[Problem],
    *,
    beside: bool = True,
) -> checks.Specs:
    standing = {
        (each.kind, each.name): parse(each)
        for each in current
        if (each.kind, each.name) not in bundle.entries and not bundle.covers(each.source)
    }
    if problems := problems + checks.check(bundle, standing, session.now, check_standing=beside):
        raise DefinitionError(problems)
    return standing | {key: entry.spec for key, entry in bundle.entries.items()}


def _check_as_new(
    bundle: Bundle, specs: checks.Specs, drafts: list[Draft], replaced: list[Version], now: float
) -> list[str]:
    known, blackouts = checks.known_in(specs), checks.blackouts_in(specs, now)
    old = {(each.kind, each.name): parse(each) for each in replaced if each.kind == "schedule"}
    problems, warnings = [], []
    for key in (each[:2] for each in drafts):
        entry = bundle.entries[key]
        faults, doubts = checks.check_as_new(entry.spec, old.get(key), known, blackouts, now)
        problems += [entry.problem(fault.text, *fault.path) for fault in faults]
        warnings += [str(entry.problem(text)) for text in doubts]
    if problems:
        raise DefinitionError(problems)
    for entry in bundle.entries.values():
        if isinstance(entry.spec, Calendar):
            warnings += [
                str(entry.problem(text)) for text in calendar_warnings(entry.spec.days, now)
            ]
    return [*warnings, *call_warnings(bundle), *_recalculations(specs, replaced, now)]


def _recalculations(specs: checks.Specs, replaced: list[Version], now: float) -> Iterator[str]:
    for version in (each for each in replaced if each.kind == "calendar"):
        old, new = parse(version), specs.get(("calendar", version.name))
        if not (isinstance(old, Calendar) and isinstance(new, Calendar)):
            continue
        for (_, name), spec in specs.items():
            if isinstance(spec, Schedule) and spec.calendar == version.name:
                for text in recalculation_warnings(spec, old.days, new.days, now):
                    yield f"schedule {name}: under the new calendar {version.name} {text}"


def _compare(
    session: Session, bundle: Bundle, current: list[Version], take_over: bool
) -> _Difference:
    old = {(each.kind, each.name): each for each in current}
    moved: dict[int, str] = {}
    drafts, replaced, problems = [], [], []
    added, changed, unchanged, keys = [], [], 0, {}
    for key, entry in bundle.entries.items():
        new, version = applying.draft(*key, entry.spec, entry.source), old.pop(key, None)
        if (
            version
            and version.source != new.source
            and not (take_over or bundle.covers(version.source))
        ):
            holder = version.source or "a program that added it at run time"
            problems.append(
                entry.problem(f"the name belongs to {holder}. Use --take-over to move it.")
            )
        if version is None:
            drafts.append(new)
            added.append(" ".join(key))
        elif version.digest != new.digest:
            drafts.append(new)
            replaced.append(version)
            changed.append(" ".join(key))
            was, now = json.loads(version.spec), json.loads(new.text)
            keys[changed[-1]] = [name for name in was | now if was.get(name) != now.get(name)]
        else:
            unchanged += 1
            moved |= {version.id: new.source} if version.source != new.source else {}
    specs = _require_sound(session, bundle, current, problems)
    warnings = _check_as_new(bundle, specs, drafts, replaced, session.now)
    gone = [each for each in old.values() if bundle.covers(each.source)]
    retired = [f"{each.kind} {each.name}" for each in gone]
    return _Difference(
        drafts, replaced + gone, moved, Applied(added, changed, retired, unchanged, warnings, keys)
    )
