"""Deploys releases and rolls them back. Nothing here runs a release's code or reads a path."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import msgspec

from rota.definitions.releases.portable import check_released
from rota.definitions.sending import received
from rota.engine.change import Change
from rota.engine.definitions.deployments import Placement
from rota.errors import InvalidError, NotFoundError, StateError, did_you_mean
from rota.model.bundle import Bundle
from rota.model.encoding import to_json
from rota.model.jobs import Job
from rota.model.releases import (
    MAX_LABEL,
    MAX_MEMBERS,
    PIECE,
    Member,
    digest_of,
    inflated,
    pieces_of,
    require_sound,
)
from rota.model.spec import check_name
from rota.model.views import Applied, Deployed, ReleaseView
from rota.operations.access import ADMINS, VIEWERS, allows
from rota.operations.arguments import printable
from rota.operations.definitions.sources import deployments
from rota.operations.definitions.storing import Leave, store
from rota.operations.session import Session, isolating
from rota.store import pieces, releases
from rota.store.pieces import Piece
from rota.store.releases import Deployment, ReleaseRow
from rota.store.run_views import utc
from rota.store.transactions import Transaction

_MAX_PIECES = 1000  # in one request
_ID_LENGTH = 16
_SHORTEST_ID = 4


@allows(VIEWERS)
def list_releases(session: Session, source: str | None = None) -> list[ReleaseView]:
    """The one that was last made current first."""
    with session.read() as tx:
        found = _views(tx)
    if source is not None:
        _require_source(source, found)
    return [each for each in found if source in (None, each.source)]


@allows(ADMINS)
def missing_pieces(session: Session, digests: list[str]) -> list[str]:
    """Those of a release's pieces that must be sent before it is deployed."""
    if len(digests) > 2 * MAX_MEMBERS:
        raise InvalidError("no release has so many pieces")
    if not session.database.exists():
        return digests
    with session.read() as tx:
        stored = pieces.sizes(tx, list(map(printable, digests)))
    return [each for each in digests if each not in stored]


@allows(ADMINS)
def add_pieces(session: Session, data: list[str]) -> None:
    """Each is compressed with zlib, and in base64. They go after a day if no release uses them."""
    if len(data) > _MAX_PIECES:
        raise InvalidError(f"send at most {_MAX_PIECES:,} pieces at once")
    offered = {each.digest: each for each in map(_piece, data)}
    session.database.create()
    with session.change() as change:
        pieces.add(change.tx, list(offered.values()))


@allows(ADMINS)
@isolating
def deploy(
    session: Session,
    definitions: dict[str, Any],
    members: list[dict[str, Any]],
    label: str = "",
    take_over: bool = False,
    switch_env: bool = False,
    dry_run: bool = False,
    reason: str | None = None,
) -> Deployed:
    """Store a release whose pieces have been sent, and make it current."""
    if len(label) > MAX_LABEL or not label.isprintable():
        raise InvalidError(f"a label is one line of at most {MAX_LABEL} characters")
    files, (source, bundle) = _members(members), _of_one_source(definitions)
    _require_folders(bundle, files)
    environment = bundle.roots[source].environment
    row = ReleaseRow(
        id=_named_by_content(source, environment, bundle, files),
        source=source,
        label=label,
        environment=environment,
        previous=None,
        files=sum(each.kind != "folder" for each in files),
        size=sum(each.size for each in files),
    )
    contents = releases.compressed(definitions), releases.compressed(files)
    before = deployments(session).get(source)

    def keep(change: Change) -> None:
        nonlocal before
        before = releases.current(change.tx).get(source)
        _keep(change, row._replace(previous=before and before.release), files, contents, reason)

    leave = Leave(take_over, switch_env)
    placed = {source: Placement(row.id, environment)}
    applied = store(session, bundle, placed, leave, dry_run=dry_run, also=keep)
    return _outcome(session, row, files, before, applied, dry_run)


@allows(ADMINS)
@isolating
def rollback(
    session: Session,
    source: str,
    to: str | None = None,
    take_over: bool = False,
    switch_env: bool = False,
    dry_run: bool = False,
    reason: str | None = None,
) -> Deployed:
    """`to` is an id or a label. By default it is the release that the current one replaced."""
    with session.read() as tx:
        before = releases.current(tx).get(source)
        row = _target(tx, source, to, before)
        definitions, files = releases.definitions_of(tx, row.id), releases.members_of(tx, row.id)

    def record(change: Change) -> None:
        if releases.current(change.tx).get(source) != before or not releases.get(change.tx, row.id):
            raise StateError(f"the releases of {source} have just changed; see `rota releases`")
        if not before or before.release != row.id:
            _audit(change, "rolled_back", row, before and before.release, reason)

    bundle = replace(_of_one_source(definitions)[1], warnings=[])
    leave = Leave(take_over, switch_env, past_times=True)
    placed = {source: Placement(row.id, row.environment)}
    applied = store(session, bundle, placed, leave, dry_run=dry_run, also=record)
    return _outcome(session, row, files, before, applied, dry_run)


def _piece(text: str) -> Piece:
    try:
        stored = base64.b64decode(text, validate=True)
    except ValueError:
        raise InvalidError("a piece of the release is not in base64") from None
    data = inflated(stored)
    return Piece(digest_of(data), len(data), stored)


def _members(sent: list[dict[str, Any]]) -> list[Member]:
    try:
        members = msgspec.convert(sent, list[Member])
    except msgspec.ValidationError as error:
        raise InvalidError(f"the release's list of files is damaged: {error}") from None
    require_sound(members)
    return members


def _of_one_source(definitions: dict[str, Any]) -> tuple[str, Bundle]:
    """It can retire nothing but its own source's entries, whatever else it claims to cover."""
    bundle = received(definitions)
    sources = {each.source for each in bundle.entries.values()} | bundle.roots.keys()
    if len(sources) != 1 or not bundle.roots:
        raise InvalidError("a release has the definitions of exactly one source")
    source = check_name(min(sources))
    bundle.sources, bundle.folders = {source}, set()
    check_released(bundle, source)
    return source, bundle


def _require_folders(bundle: Bundle, members: Sequence[Member]) -> None:
    """What lies below a link is not listed, but every link stays within the release."""
    kinds = {each.path: each.kind for each in members} | {".": "folder"}
    for entry in bundle.entries.values():
        if not isinstance(entry.spec, Job) or kinds.get(entry.spec.folder) in ("folder", "link"):
            continue
        if not any(kinds.get(str(each)) == "link" for each in PurePath(entry.spec.folder).parents):
            bundle.problems.append(entry.problem("its folder is not in the release"))


def _named_by_content(
    source: str, environment: str | None, bundle: Bundle, members: Sequence[Member]
) -> str:
    specs = sorted([*key, entry.spec.stored()] for key, entry in bundle.entries.items())
    whole = to_json([source, environment, specs, msgspec.to_builtins(members)])
    return digest_of(whole.encode(errors="backslashreplace"))[:_ID_LENGTH]


def _keep(
    change: Change,
    row: ReleaseRow,
    members: Sequence[Member],
    contents: tuple[bytes, bytes],
    reason: str | None,
) -> None:
    tx, stored = change.tx, releases.get(change.tx, row.id)
    is_current = row.previous == row.id
    if stored is None:
        digests = list(map(printable, pieces_of(members)))
        _require_whole(members, pieces.sizes(tx, digests))
        pieces.count_use(tx, digests, 1)
        releases.insert(tx, row, *contents)
    else:
        previous = stored.previous if is_current else row.previous
        row = row._replace(label=row.label or stored.label, previous=previous)
        releases.update(tx, row)
    if row != stored or not is_current:
        _audit(change, "deployed", row, row.id if is_current else row.previous, reason)


def _require_whole(members: Sequence[Member], sizes: dict[str, int]) -> None:
    for member in members:
        for number, digest in enumerate(member.pieces):
            if sizes.get(digest) != min(PIECE, member.size - number * PIECE):
                raise StateError(f"{member.path} has not arrived whole, so nothing was deployed")


def _audit(
    change: Change, verb: str, row: ReleaseRow, replaces: str | None, reason: str | None
) -> None:
    change.audit(
        f"release.{verb}",
        note=reason,
        name=row.source,
        release=row.id,
        label=row.label,
        environment=row.environment,
        replaces=replaces,
    )


def _target(tx: Transaction, source: str, to: str | None, now: Deployment | None) -> ReleaseRow:
    _require_source(source, views := _views(tx))
    own = [each for each in views if each.source == source]
    if to is None:
        current = releases.get(tx, now.release) if now and now.release else None
        found = releases.get(tx, current.previous or "" if current else own[0].id)
        if found is None:
            raise StateError(
                f"{source} has no release from before its current one. Choose among those of "
                f"`rota releases {source}` with --to."
            )
        return found
    ids = [each.id for each in own if to and each.label == to]
    ids = ids or [each.id for each in own if len(to) >= _SHORTEST_ID and each.id.startswith(to)]
    if len(ids) > 1:
        raise InvalidError(f"{to!r:.60} could be any of {', '.join(ids[:10])}; give one of those")
    if not ids or (found := releases.get(tx, ids[0])) is None:
        raise NotFoundError(f"{source} has no release {to!r:.60}; see `rota releases {source}`")
    return found


def _require_source(source: str, views: Sequence[ReleaseView]) -> None:
    if source not in (known := {each.source for each in views}):
        raise NotFoundError(f'no release is of "{source:.200}".{did_you_mean(source, known)}')


def _views(tx: Transaction) -> list[ReleaseView]:
    rows, found = {each.id: each for each in releases.every(tx)}, []
    for each in releases.history(tx):
        if row := rows.pop(each.release or "", None):
            found.append(_view(row, each.until is None, each.at, each.actor))
    return found


def _view(row: ReleaseRow, is_current: bool, at: float, by: str) -> ReleaseView:
    return ReleaseView(
        id=row.id,
        source=row.source,
        label=row.label,
        current=is_current,
        environment=row.environment,
        deployed=utc(at),
        by=by,
        files=row.files,
        size=row.size,
    )


def _outcome(
    session: Session,
    row: ReleaseRow,
    members: Sequence[Member],
    before: Deployment | None,
    applied: Applied,
    dry_run: bool,
) -> Deployed:
    replaces = before.release if before else None
    view = _view(row, replaces == row.id, session.now, session.actor)
    if not dry_run:
        view = next(each for each in list_releases(session, row.source) if each.id == row.id)
    if replaces is None:
        return Deployed(view, None, applied, None, None, None)
    with session.read() as tx:
        earlier = releases.members_of(tx, replaces)
    old, new = ({e.path: e for e in each if e.kind != "folder"} for each in (earlier, members))
    return Deployed(
        release=view,
        replaces=replaces,
        definitions=applied,
        added_files=sorted(new.keys() - old.keys()),
        changed_files=sorted(path for path in new.keys() & old.keys() if new[path] != old[path]),
        removed_files=sorted(old.keys() - new.keys()),
    )
