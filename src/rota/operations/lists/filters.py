"""What every list can be narrowed by."""

import fnmatch
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rota.engine.site_view import SiteView
from rota.errors import InvalidError, NotFoundError, did_you_mean
from rota.operations.access import EVERYONE, allows
from rota.operations.arguments import business_date, printable
from rota.operations.definitions.places import Choices, Place, choices_among, places_of
from rota.operations.reach import may_start
from rota.operations.session import Session
from rota.store import teams
from rota.store.scope import Scope
from rota.store.transactions import Transaction

_MOST_WORDS = 20
_EARLIEST, _LATEST = "1900-01-01", "2999-12-31"


@dataclass(frozen=True)
class Filters:
    words: str = ""  # each must be found; in quotes they are one whole name
    team: str | None = None
    tag: str | None = None
    folder: str | None = None
    statuses: Sequence[str] = ()
    first: str | None = None  # These two business dates are both included.
    last: str | None = None

    @property
    def exact(self) -> str | None:
        """The name that was put in quotes."""
        found = re.fullmatch('["\u201c](.+)["\u201d]', self.words)
        return found and printable(found[1].strip())

    @property
    def each_word(self) -> list[str]:
        if len(found := self.words.split()) > _MOST_WORDS:
            raise InvalidError(f"a search has at most {_MOST_WORDS} words")
        return [printable(word) for word in found]

    def matcher(self) -> Callable[[Sequence[str], str], bool]:
        """Takes a thing's names and its description. A word with * or ? is for a whole name."""
        if exact := self.exact:
            return lambda names, _: any(name.casefold() == exact.casefold() for name in names)
        words = [word.casefold() for word in self.each_word]
        plain = [word for word in words if not set(word) & set("*?")]
        globs = [re.compile(fnmatch.translate(w), re.IGNORECASE) for w in words if w not in plain]

        def matches(names: Sequence[str], description: str) -> bool:
            text = f"{' '.join(names)} {description}".casefold()
            has_words = all(word in text for word in plain)
            return has_words and all(any(map(glob.match, names)) for glob in globs)

        return matches

    def statuses_among(self, known: Sequence[str]) -> list[str]:
        for status in self.statuses:
            if status not in known:
                hint = did_you_mean(status, known) or f" There are {', '.join(known)}."
                raise InvalidError(f"no status named {status!r:.60}.{hint}")
        return list(self.statuses)

    def dates(self) -> tuple[str, str] | None:
        if self.first is None and self.last is None:
            return None
        first, last = _date("From", self.first or _EARLIEST), _date("To", self.last or _LATEST)
        if first > last:
            raise InvalidError(f"From is {first}, which is after To, {last}")
        return first, last


class Found(NamedTuple):
    names: list[str]  # in order
    counts: list[tuple[str, int]]  # by status, whichever statuses are asked for


def _date(field: str, text: str) -> str:
    try:
        return business_date(text)
    except InvalidError as error:
        raise InvalidError(f"{field}: {error}") from None


def counted(statuses: Mapping[str, str], wanted: Filters, known: Sequence[str]) -> Found:
    """From the status of each thing that meets the other filters."""
    chosen, counts = wanted.statuses_among(known), dict.fromkeys(known, 0)
    for status in statuses.values():
        counts[status] += 1
    names = [name for name, status in statuses.items() if not chosen or status in chosen]
    return Found(sorted(names), [pair for pair in counts.items() if pair[1] or pair[0] in chosen])


@allows(EVERYONE)
def choices(session: Session) -> Choices:
    with session.read() as tx:
        return choices_among(places_in_reach(session, tx))


def places_in_reach(session: Session, tx: Transaction) -> dict[str, Place]:
    """A submitter is not told the folder of a job that it may start."""
    scope = session.scope(tx)
    own = places_of(SiteView(tx, session.cache, scope))
    if scope.owner is None:
        return own
    every = places_of(SiteView(tx, session.cache))
    others = (job for job in every if job not in own and may_start(session, tx, job))
    return own | {job: every[job]._replace(folder="") for job in others}


def narrowed_scope(session: Session, tx: Transaction, wanted: Filters) -> Scope:
    """The session's scope, with only the jobs of the team, tag and folder.

    One that is unknown is refused, so that a typing mistake does not look like a quiet night.
    """
    scope, team, tag, folder = session.scope(tx), wanted.team, wanted.tag, wanted.folder
    if not (team or tag or folder):
        return scope
    places = places_in_reach(session, tx)
    known = choices_among(places)
    own_teams = teams.names(tx) if scope.teams is None else scope.teams
    _require("team", team, {*known.teams, *own_teams})
    _require("tag", tag and tag.lower(), known.tags)
    if folder and not any(Place(None, e).matches(None, None, folder) for e in known.folders):
        _require("folder", folder, known.folders)
    jobs = frozenset(job for job, place in places.items() if place.matches(team, tag, folder))
    whole_teams = frozenset[str]()
    if team and not (tag or folder):  # A team also has its retired jobs, and events of its own.
        jobs |= teams.jobs_of(tx, [team])
        whole_teams = frozenset(filter(scope.has_team, [team]))
    own = frozenset(filter(scope.may_own, jobs))
    return Scope(whole_teams, frozenset(filter(scope.has_job, jobs)), scope.owner, own)


def _require(kind: str, name: str | None, known: Collection[str]) -> None:
    if name and name not in known:
        raise NotFoundError(f'no {kind} named "{name:.200}".{did_you_mean(name, known)}')
