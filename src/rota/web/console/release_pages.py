"""Releases, and what each changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from fastapi import APIRouter, Request, Response

from rota.model.views import ReleaseView
from rota.model.views.releases import Alteration
from rota.operations.access import may
from rota.operations.definitions import release_changes, releases, rollbacks
from rota.operations.session import Session
from rota.web.console import differences
from rota.web.console.paging import page_of, paged
from rota.web.console.rendering import render
from rota.web.console.visits import Visitor

_SOURCES = 20  # on a page of them all
_OF_A_SOURCE = 5  # the releases that each has there
_ALTERATIONS = 50

router = APIRouter()


@router.get("/releases")
def releases_page(
    request: Request, session: Visitor, source: str = "", q: str = "", page: int = 1
) -> Response:
    """With a `source` it turns the pages of that one's releases, and else those of the sources."""
    every = releases.list_releases(session, source or None)
    matching = paged(every, q, 1, _words_of, size=len(every) + 1).items
    by_source: dict[str, list[ReleaseView]] = defaultdict(list)
    for each in matching:
        by_source[each.source].append(each)
    if source:
        pages = paged(matching, "", page, _words_of)
        shown = {source: pages.items} if matching else {}
    else:
        pages = page_of(sorted(by_source), page, _SOURCES)
        shown = {name: by_source[name][:_OF_A_SOURCE] for name in pages.items}
    return render(
        request,
        "releases",
        source=source,
        shown=shown,
        totals={name: len(by_source[name]) for name in shown},
        pages=pages,
        ways_back=_ways_back(session),
    )


@router.get("/releases/{release}")
def release_page(
    request: Request,
    session: Visitor,
    release: str,
    against: str = "",
    kind: str = "",
    how: str = "",
    name: str = "",
    q: str = "",
    page: int = 1,
) -> Response:
    """`name` picks out one definition, whose differences are then shown whole."""
    found = release_changes.compare(session, release, against or None)
    chosen = [
        each
        for each in found.alterations or ()
        if kind in ("", each.kind) and how in ("", each.how) and name in ("", each.name)
    ]
    pages = paged(chosen, q, page, lambda each: each.name, _ALTERATIONS)
    return render(
        request,
        "release",
        found=found,
        counts=_counted(found.alterations or ()),
        pages=pages,
        groups=[(its, list(each)) for its, each in groupby(pages.items, lambda each: each.kind)],
        differences=differences,
        whole=bool(name),
        ways_back=_ways_back(session),
    )


def _words_of(release: ReleaseView) -> str:
    return f"{release.source} {release.id} {release.label} {release.by}"


def _counted(alterations: Sequence[Alteration]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in alterations:
        counts[each.kind][each.how] += 1
    return counts


def _ways_back(session: Session) -> dict[str, str | None]:
    return rollbacks.ways_back(session) if may(session, rollbacks.ways_back) else {}
