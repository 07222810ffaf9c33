"""Tells whether some files are what the site once had, and has since gone on from."""

import json
from collections import Counter
from collections.abc import Collection, Iterable

from rota.engine.definitions.apply import digest_of, new_draft
from rota.model.bundle import Bundle
from rota.operations.definitions.comparing import drop_needless_followers
from rota.operations.definitions.coverage import Coverage
from rota.operations.session import Session
from rota.store import definitions
from rota.store.definitions import REMOVED, Version

_Mark = tuple[str, str, str]  # a kind, a name, and what stands for its content


def superseded_at(session: Session, bundle: Bundle) -> float | None:
    if not session.database.exists():
        return None
    covers = Coverage(bundle).covers
    with session.read() as tx:
        drop_needless_followers(bundle, definitions.current(tx))
        removed = {(each.kind, each.name) for each in definitions.current(tx, scope=REMOVED)}
        versions = definitions.ever_of(tx, list(filter(covers, definitions.sources(tx))))
    versions = [each for each in versions if (each.kind, each.name) not in removed]
    drafts = [new_draft(*key, e.spec) for key, e in bundle.entries.items() if key not in removed]
    exactly = _last_time_as(
        {(each.kind, each.name, each.digest) for each in drafts},
        (((each.kind, each.name, each.digest), each) for each in versions),
    )
    # An edit at run time keeps the digest of its file's entry, but not the text.
    texts = {each.digest: each.spec for each in versions if digest_of(each.spec) == each.digest}
    return exactly or _last_time_as(
        {(each.kind, each.name, _anywhere(each.text)) for each in drafts},
        (((e.kind, e.name, _anywhere(texts.get(e.digest, "{}"))), e) for e in versions),
    )


def _anywhere(spec: str) -> str:
    """A copy of old files at another path is no newer."""
    return json.dumps(json.loads(spec) | {"folder": None})


def _last_time_as(
    wanted: Collection[_Mark], versions: Iterable[tuple[_Mark, Version]]
) -> float | None:
    """When the current versions last ceased to be just those wanted, unless they are now."""
    matching: Counter[float] = Counter()
    others: Counter[float] = Counter()
    for mark, version in versions:
        changes = matching if mark in wanted else others
        changes[version.created] += 1
        if version.retired is not None:
            changes[version.retired] -= 1
    has, beside, ended = 0, 0, None
    for instant in sorted(matching.keys() | others.keys()):
        if has and (has, beside) == (len(wanted), 0):
            ended = instant
        has, beside = has + matching[instant], beside + others[instant]
    return None if (has, beside) == (len(wanted), 0) else ended
