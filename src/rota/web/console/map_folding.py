"""Chooses what a map draws: each job by itself, or folded into its group."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from rota.model.statuses import UNSUCCESSFUL
from rota.model.views.boards import Board
from rota.operations.definitions.places import NOWHERE, Place

MAX_BOXES = 70
_MAX_GROUPS = 24
_STAGES = 8  # into which a group is cut that has neither teams nor folders to part it
_MAX_PICKED = 12  # jobs of each kind that stay in view while their group is folded
_WORST_FIRST = (*UNSUCCESSFUL, "held", "running", "waiting", "queued", "scheduled", "expected")
_DONE = ("not_due", "skipped")


@dataclass
class Box:
    """A job, or a folded group of them."""

    key: str
    label: str
    jobs: list[str]
    opens: str | None  # the key of its group, if it is a pile
    status: str = "not_due"
    counts: list[tuple[str, int]] = field(default_factory=list)
    is_marked: bool = False  # it is on the way to a threatened deadline
    is_found: bool = False
    needs: dict[str, "Edge"] = field(default_factory=dict)  # by the key of the other box


@dataclass
class Edge:
    is_plain: bool = False
    is_marked: bool = False


def around(board: Board, job: str) -> dict[str, int]:
    """The jobs above and below one, each with its distance from it."""
    above = {name: [each.job for each in its] for name, its in board.needs.items()}
    below = defaultdict(list)
    for name, its in above.items():
        for each in its:
            below[each].append(name)
    found = _distances(job, below) | _distances(job, above)
    return dict(sorted(found.items(), key=lambda pair: pair[1]))


def _distances(start: str, links: Mapping[str, list[str]]) -> dict[str, int]:
    found, todo = {start: 0}, deque([start])
    while todo:
        for each in links.get(name := todo.popleft(), ()):
            if each not in found:
                found[each] = found[name] + 1
                todo.append(each)
    return found


def depths(board: Board, jobs: Collection[str]) -> dict[str, int]:
    needs = board.needs
    return levels(
        {job: {e.job for e in needs.get(job, ()) if e.job in jobs} for job in sorted(jobs)}
    )


def levels(above: Mapping[str, Collection[str]]) -> dict[str, int]:
    """How many lie above each on its longest way down. A circle is cut at its first key."""
    below = defaultdict(list)
    for key, its in above.items():
        for each in its:
            below[each].append(key)
    found: dict[str, int] = {}
    unmet = {key: len(its) for key, its in above.items()}
    todo, rest = deque(key for key in above if not unmet[key]), iter(above)
    while len(found) < len(above):
        key = todo.popleft() if todo else next(each for each in rest if each not in found)
        if key not in found:
            found[key] = max((found[each] + 1 for each in above[key] if each in found), default=0)
            for each in below[key]:
                unmet[each] -= 1
                if not unmet[each]:
                    todo.append(each)
    return found


class Folding:
    def __init__(self, board: Board, places: Mapping[str, Place], depth: Mapping[str, int]) -> None:
        """`depth` has the jobs to draw."""
        self._board, self._places, self._depth = board, places, depth
        self._marked = {job for link in board.threatening for job in link}
        self._marked |= {name for name, row in board.jobs.items() if row.is_threatened}

    def boxes(self, opened: Collection[str], near: Iterable[str], found: list[str]) -> list[Box]:
        """The groups in `opened` are parted further. The first jobs of `near` and `found` show."""
        jobs = sorted(self._depth, key=lambda job: (self._depth[job], job))
        picked = {*islice(near, _MAX_PICKED), *found[:_MAX_PICKED], *self._troubled(jobs)}
        boxes = self._parted("", jobs, opened, picked)
        box_of = {job: box for box in boxes for job in box.jobs}
        for job in found:
            box_of[job].is_found = True
        for job, box in box_of.items():
            box.is_marked |= job in self._marked
            for need in self._board.needs.get(job, ()):
                if (other := box_of.get(need.job)) and other is not box:
                    edge = box.needs.setdefault(other.key, Edge())
                    edge.is_plain |= need.is_plain
                    edge.is_marked |= (need.job, job) in self._board.threatening
        for box in boxes:
            counts = Counter(self._status(job) for job in box.jobs)
            box.status = next((e for e in (*_WORST_FIRST, "succeeded") if e in counts), min(counts))
            box.counts = counts.most_common()
        return boxes

    def _status(self, job: str) -> str:
        return self._board.jobs[job].view.status if job in self._board.jobs else "not_due"

    def _troubled(self, jobs: list[str]) -> list[str]:
        stopped = (job for job in jobs if self._status(job) in (*UNSUCCESSFUL, "held"))
        rows = (self._board.jobs.get(job) for job in jobs)
        threatened = (row.name for row in rows if row and row.is_threatened)
        way = (job for job in jobs if job in self._marked)
        return [job for each in (stopped, threatened, way) for job in islice(each, _MAX_PICKED)]

    def _parted(
        self, key: str, jobs: list[str], opened: Collection[str], picked: set[str]
    ) -> list[Box]:
        if len(jobs) <= MAX_BOXES:
            return [_alone(job) for job in jobs]
        boxes = []
        for label, members in self._groups(jobs).items():
            its_key = f"{key}>{label}"
            if its_key in opened:
                boxes += self._parted(its_key, members, opened, picked)
                continue
            # What is done is piled apart from what is to come, so that lines seldom run backwards.
            piles = defaultdict(list)
            for job in members:
                phase = "done" if self._status(job) in ("succeeded", *_DONE) else "to come"
                piles[job if job in picked else f"{its_key} {phase}"].append(job)
            boxes += [
                Box(name, label, pile, its_key) if pile[1:] else _alone(pile[0])
                for name, pile in piles.items()
            ]
        return boxes

    def _groups(self, jobs: list[str]) -> dict[str, list[str]]:
        """By the deepest folders that are few enough, or else by team, or by place in the flow."""
        ways: list[Callable[[Place], str]] = [partial(_folder_at, n) for n in range(5, 0, -1)]
        ways += [lambda place: place.team or "no team"]
        for name_of in ways:
            groups = defaultdict(list)
            for job in jobs:
                place = self._places.get(job)
                groups[name_of(place or NOWHERE) if place else "other teams"].append(job)
            if 1 < len(groups.keys() - {"other teams"}) <= _MAX_GROUPS:
                return groups
        size = max(MAX_BOXES // 2, -(-len(jobs) // _STAGES))
        stages = (jobs[at : at + size] for at in range(0, len(jobs), size))
        return {f"{each[0]} … {each[-1]}": each for each in stages}


def _alone(job: str) -> Box:
    return Box(job, job, [job], None)


def _folder_at(level: int, place: Place) -> str:
    return "/".join(place.folder.split("/")[:level]) or "no folder"
