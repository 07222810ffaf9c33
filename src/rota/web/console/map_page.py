"""The map: how jobs depend on each other, coloured by their status on one date."""

from collections.abc import Set

from fastapi import APIRouter, Request, Response

from rota.errors import NotFoundError, did_you_mean
from rota.model.views.boards import Board
from rota.operations.definitions import places
from rota.web.console import map_folding, map_layout
from rota.web.console.day_pages import board_for, dated
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_MAX_OPENED = 6  # groups; opening one more folds the first again

router = APIRouter()


@router.get("/map")
def map_page(request: Request, session: Visitor) -> Response:
    visit, board, every = Visit(request), board_for(request, session), places.every(session)
    job, words = visit.given("job"), (visit.given("q") or "").casefold().split()
    if job and job not in every:
        raise NotFoundError(f'no job named "{job:.200}".{did_you_mean(job, every)}')
    near = map_folding.around(board, job) if job else {}
    team, tag, folder = (visit.given(key) for key in ("team", "tag", "folder"))
    chosen = near.keys() or {
        name for name in board.jobs if name in every and every[name].matches(team, tag, folder)
    }
    depth = map_folding.depths(board, chosen if job else _with_neighbours(board, chosen))
    found = [name for name in depth if words and all(w in name.casefold() for w in words)]
    opened = (visit.given("open") or "").split("\n")[-_MAX_OPENED:]
    boxes = map_folding.Folding(board, every, depth).boxes(opened, near, found)
    return render(
        request,
        "map",
        **dated(board, visit),
        choices=places.choices_among(every),
        job=job,
        chosen=chosen,
        beside=len(depth) - len(chosen),
        found=len(found) if words else None,
        opened=[each for each in opened if each],
        drawing=map_layout.lay_out(boxes, depth),
        size=map_layout.SIZE,
    )


def _with_neighbours(board: Board, chosen: Set[str]) -> Set[str]:
    beside = set()
    for job, needs in board.needs.items():
        for need in needs:
            if (job in chosen) != (need.job in chosen):
                beside |= {job, need.job}
    return chosen | (beside & board.jobs.keys())
