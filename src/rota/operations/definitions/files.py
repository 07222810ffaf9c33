"""Checks definition files against a site, and applies them."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date as Date
from typing import NamedTuple

from rota.definitions.checks import all_checks
from rota.definitions.checks.dates import far_date_faults
from rota.definitions.checks.dependencies import dependency_warnings
from rota.definitions.checks.slips import warnings_of
from rota.definitions.loading import load
from rota.engine.definitions.apply import Draft, new_draft, store_drafts, store_private
from rota.engine.definitions.catalog import parse
from rota.engine.definitions.reschedule import notes_of, reschedule
from rota.engine.site_view import SiteView
from rota.errors import (
    DefinitionError,
    NotFoundError,
    Problem,
    StateError,
    UnreadableError,
    did_you_mean,
)
from rota.model.bundle import Bundle
from rota.model.listing import some_of
from rota.model.spec import Spec
from rota.model.views import Applied, Run
from rota.operations.access import ADMINS, allows
from rota.operations.definitions.views import keys_of, why_unreadable
from rota.operations.runs.submission import Params, start
from rota.operations.runs.views import detailed
from rota.operations.session import Session, isolating
from rota.store import definitions
from rota.store.definitions import LIVE, REMOVED, Version

Paths = Sequence[str | os.PathLike[str]]
_TRIES = 5
_STAYS_REMOVED = (
    "it was removed by hand, and stays removed. Delete this entry, or change it to bring it back."
)


class _Difference(NamedTuple):
    drafts: list[Draft]
    replaced: list[Version]
    moved: dict[int, str]
    forgotten: list[int]  # removals that have lapsed, since the file's entry has changed or gone
    summary: Applied


@allows(ADMINS)
def check(session: Session, paths: Paths, take_over: bool = True) -> Applied:
    """What `apply` would do. It writes nothing, and needs no database."""
    difference = _compare(session, load(paths), stored_definitions(session), take_over)
    if not session.database.exists():
        return difference.summary
    with session.read() as tx:
        site, new = SiteView(tx, session.cache), {each[:2]: each.spec for each in difference.drafts}
        gone = {(each.kind, each.name) for each in difference.replaced} - new.keys()
        return _noted(difference.summary, notes_of(site, reschedule(site, new, gone), gone))


def _noted(summary: Applied, notes: list[str]) -> Applied:
    return replace(summary, warnings=[*summary.warnings, *notes])


@allows(ADMINS)
@isolating
def apply(session: Session, paths: Paths, take_over: bool = False) -> Applied:
    bundle = load(paths)
    # The slow part is done without the write lock, so it is done again if another apply won.
    for _ in range(_TRIES):
        current = stored_definitions(session)
        drafts, replaced, moved, forgotten, summary = _compare(session, bundle, current, take_over)
        session.database.create()
        if not (drafts or replaced or moved or forgotten):
            return summary
        with session.change() as change:
            if definitions.current_ids(change.tx) == {version.id for version in current}:
                definitions.move(change.tx, moved)
                definitions.delete(change.tx, forgotten)
                return _noted(summary, store_drafts(change, drafts, replaced))
    raise StateError("the site's definitions keep changing; try again")


def sound_definitions(session: Session, paths: Paths) -> tuple[Bundle, all_checks.Specs]:
    """The files' definitions, and the same with the live ones that they leave standing."""
    bundle, current = load(paths), stored_definitions(session)
    _drop_needless_followers(bundle, current)
    return bundle, _require_sound(session, bundle, current, [], beside=False)


def after_applying(session: Session, paths: Paths) -> all_checks.Specs:
    """The site's readable definitions as `apply` would leave them, with their edits at run time."""
    current = stored_definitions(session)
    specs = _readable(current)
    if paths:
        bundle = load(paths)
        difference = _compare(session, bundle, current, True)
        for gone in difference.replaced:
            specs.pop((gone.kind, gone.name), None)
        specs |= {(each.kind, each.name): each.spec for each in difference.drafts}
    return specs


@allows(ADMINS)
def prepare_private(session: Session, paths: Paths, job: str) -> list[Draft]:
    """The checked definitions for `start_private`. They may name live ones."""
    bundle, _ = sound_definitions(session, paths)
    if ("job", job) not in bundle.entries:
        names = [name for kind, name in bundle.entries if kind == "job"]
        hint = did_you_mean(job, names) or f" It has {some_of(names)}."
        raise NotFoundError(f'{os.fspath(paths[0])} has no job named "{job}".{hint}')
    entries = (entry for entry in bundle.entries.values() if entry.kind != "schedule")
    return [new_draft(each.kind, each.name, each.spec, each.source) for each in entries]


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
        found = change.catalog.job(job, store_private(change, drafts))
        return detailed(change.tx, [start(change, found, params, date, pin=node, force=force)])[0]


def stored_definitions(session: Session, scope: int = LIVE) -> list[Version]:
    if not session.database.exists():
        return []
    with session.read() as tx:
        return definitions.current(tx, scope=scope)


def _readable(versions: Iterable[Version]) -> dict[tuple[str, str], Spec]:
    specs = {}
    for each in versions:
        with suppress(UnreadableError):
            specs[each.kind, each.name] = parse(each)
    return specs


def _require_sound(
    session: Session,
    bundle: Bundle,
    current: list[Version],
    problems: list[Problem],
    *,
    beside: bool = True,
) -> all_checks.Specs:
    if far := _far_dates(bundle, current):  # the other checks would have to reckon with them
        raise DefinitionError([*bundle.problems, *problems, *far])
    staying = {
        (each.kind, each.name): each
        for each in current
        if (each.kind, each.name) not in bundle.entries and not _covers(bundle, each.source)
    }
    standing = _readable(staying.values())
    # Whatever names an unreadable definition is not at fault for that.
    bundle = replace(bundle, broken=bundle.broken | (staying.keys() - standing.keys()))
    if problems := problems + all_checks.check(
        bundle, standing, session.now, check_standing=beside
    ):
        raise DefinitionError(problems)
    return standing | {key: entry.spec for key, entry in bundle.entries.items()}


def _far_dates(bundle: Bundle, current: list[Version]) -> list[Problem]:
    far = {key: each for key, each in bundle.entries.items() if far_date_faults(each.spec, None)}
    stored = _readable(each for each in current if (each.kind, each.name) in far)
    return [
        entry.problem(fault.text, *fault.path)
        for key, entry in far.items()
        for fault in far_date_faults(entry.spec, stored.get(key))
    ]


def _check_as_new(
    bundle: Bundle,
    specs: all_checks.Specs,
    drafts: list[Draft],
    replaced: list[Version],
    now: float,
) -> list[str]:
    known, blackouts = all_checks.known_in(specs), all_checks.blackouts_in(specs, now)
    old = _readable(each for each in replaced if each.kind == "schedule")
    problems, warnings = [], []
    for key in (each[:2] for each in drafts):
        entry = bundle.entries[key]
        faults, doubts = all_checks.check_as_new(entry.spec, old.get(key), known, blackouts, now)
        problems += [entry.problem(fault.text, *fault.path) for fault in faults]
        warnings += [str(entry.problem(text)) for text in doubts]
    if problems:
        raise DefinitionError(problems)
    return [*warnings, *warnings_of(bundle, now), *dependency_warnings(bundle, specs, known, now)]


def _compare(
    session: Session, bundle: Bundle, current: list[Version], take_over: bool
) -> _Difference:
    _drop_needless_followers(bundle, current)
    old = {(each.kind, each.name): each for each in current}
    removed = {(each.kind, each.name): each for each in stored_definitions(session, REMOVED)}
    moved: dict[int, str] = {}
    drafts, replaced, forgotten, problems, notes = [], [], [], [], []
    added, changed, unchanged, keys = [], [], 0, {}
    for key, entry in bundle.entries.items():
        new, version = new_draft(*key, entry.spec, entry.source), old.pop(key, None)
        removal = removed.pop(key, None)
        if removal and removal.digest == new.digest:
            unchanged += 1
            moved |= {removal.id: new.source} if removal.source != new.source else {}
            notes.append(str(entry.problem(_STAYS_REMOVED)))
            continue
        forgotten += [removal.id] if removal else []
        # One that was added in the place of a removed one counts as an edit of it.
        holder = removal or version
        if version and holder and not (take_over or _covers(bundle, holder.source)):
            source = holder.source or "a program or a person that added it at run time"
            advice = "`rota apply --take-over` moves it."
            problems.append(entry.problem(f"the name belongs to {source}. {advice}"))
        if version is None:
            drafts.append(new)
            added.append(" ".join(key))
        elif _differs(version, new):
            drafts.append(new)
            replaced.append(version)
            changed.append(" ".join(key))
            was, now = keys_of(version), json.loads(new.text)
            keys[changed[-1]] = [name for name in was | now if was.get(name) != now.get(name)]
        else:
            unchanged += 1
            moved |= {version.id: new.source} if version.source != new.source else {}
    specs = _require_sound(session, bundle, current, problems)
    warnings = notes + _check_as_new(bundle, specs, drafts, replaced, session.now)
    forgotten += [each.id for each in removed.values() if _covers(bundle, each.source)]
    gone = [each for each in old.values() if _covers(bundle, each.source)]
    retired = [f"{each.kind} {each.name}" for each in gone]
    summary = Applied(added, changed, retired, unchanged, warnings, keys)
    return _Difference(drafts, replaced + gone, moved, forgotten, summary)


def _drop_needless_followers(bundle: Bundle, current: list[Version]) -> None:
    """A job that has its schedule from another source does not follow others."""
    for each in current if bundle.implied else ():
        if each.kind == "schedule" and each.source and not _covers(bundle, each.source):
            keys = keys_of(each)
            if keys.get("job") in bundle.implied and (keys.get("when") or keys.get("trigger")):
                bundle.entries.pop(("schedule", keys["job"]), None)


def _differs(version: Version, new: Draft) -> bool:
    """An edit at run time keeps the file's digest, and stands as long as it can be read."""
    if version.digest != new.digest:
        return True
    return version.spec != new.text and why_unreadable(version) is not None


def _covers(bundle: Bundle, source: str) -> bool:
    """Whether the bundle holds all that the source now defines."""
    inside = (source.startswith(folder.rstrip("/") + "/") for folder in bundle.folders)
    return source in bundle.sources or (any(inside) and not os.path.exists(source))
