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
_MAX_GROUPS = 30
_STAGES = 8  # into which a group is cut that has neither teams nor folders to part it
_MAX_PICKED = 12  # jobs of each kind that stay in view while their group is folded
_WORST_FIRST = (*UNSUCCESSFUL, "held", "running", "waiting", "queued", "scheduled", "expected")


@dataclass
class Box:
    """A job, or a folded group of them."""

    key: str
    label: str
    jobs: list[str]
    is_group: bool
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
    """How many jobs lie above each on its longest way down. A circle is cut at its first name."""
    above = {job: {e.job for e in board.needs.get(job, ()) if e.job in jobs} for job in jobs}
    below = defaultdict(list)
    for job, its in above.items():
        for each in its:
            below[each].append(job)
    found: dict[str, int] = {}
    unmet = {job: len(its) for job, its in above.items()}
    todo, rest = deque(job for job in jobs if not unmet[job]), iter(sorted(jobs))
    while len(found) < len(jobs):
        job = todo.popleft() if todo else next(each for each in rest if each not in found)
        if job not in found:
            found[job] = max((found[each] + 1 for each in above[job] if each in found), default=0)
            for each in below[job]:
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
            box.status = next((each for each in _WORST_FIRST if each in counts), min(counts))
            box.status = (
                "succeeded" if box.status in _DONE and "succeeded" in counts else box.status
            )
            box.counts = counts.most_common()
        return boxes

    def _status(self, job: str) -> str:
        return self._board.jobs[job].view.status if job in self._board.jobs else "not_due"

    def _troubled(self, jobs: list[str]) -> list[str]:
        stopped = (job for job in jobs if self._status(job) in (*UNSUCCESSFUL, "held"))
        rows = (self._board.jobs.get(job) for job in jobs)
        threatened = (row.name for row in rows if row and row.is_threatened)
        return [*islice(stopped, _MAX_PICKED), *islice(threatened, _MAX_PICKED // 2)]

    def _parted(
        self, key: str, jobs: list[str], opened: Collection[str], picked: set[str]
    ) -> list[Box]:
        if len(jobs) <= MAX_BOXES:
            return [Box(job, job, [job], False) for job in jobs]
        boxes = []
        for label, members in self._groups(jobs).items():
            its_key = f"{key}>{label}"
            folded = [job for job in members if job not in picked]
            if its_key in opened:
                boxes += self._parted(its_key, members, opened, picked)
                continue
            alone = members if len(folded) < 2 else [job for job in members if job in picked]
            boxes += [Box(job, job, [job], False) for job in alone]
            boxes += [Box(its_key, label, folded, True)] if len(folded) > 1 else []
        return boxes

    def _groups(self, jobs: list[str]) -> dict[str, list[str]]:
        """By the first of these that parts them: team, each level of folders, place in the flow."""
        ways: list[Callable[[Place], str]] = [lambda place: place.team or "no team"]
        ways += [partial(_folder_at, level) for level in range(1, 6)]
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


_DONE = ("not_due", "skipped")


def _folder_at(level: int, place: Place) -> str:
    return "/".join(place.folder.split("/")[:level]) or "no folder"
