"""The map: how jobs depend on each other, coloured by their status on one date."""

from fastapi import APIRouter, Request, Response

from rota.errors import NotFoundError, did_you_mean
from rota.model.views.boards import Board
from rota.operations.definitions import places
from rota.operations.definitions.places import Place
from rota.web.console import map_folding, map_layout
from rota.web.console.day_pages import around, board_for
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
    depth = map_folding.depths(board, near.keys() or _flow(visit, board, every))
    found = [name for name in depth if words and all(w in name.casefold() for w in words)]
    opened = (visit.given("open") or "").split("\n")[-_MAX_OPENED:]
    boxes = map_folding.Folding(board, every, depth).boxes(opened, near, found)
    return render(
        request,
        "map",
        board=board,
        dates=around(board),
        choices=places.choices_among(every),
        job=job,
        total=len(depth),
        found=len(found) if words else None,
        opened=[each for each in opened if each],
        drawing=map_layout.lay_out(boxes, depth),
        size=map_layout.SIZE,
    )


def _flow(visit: Visit, board: Board, every: dict[str, Place]) -> set[str]:
    """The date's jobs that match, and those next to them."""
    team, tag, folder = (visit.given(key) for key in ("team", "tag", "folder"))
    chosen = {job for job in board.jobs if job in every and every[job].matches(team, tag, folder)}
    beside = set()
    for job, needs in board.needs.items():
        for need in needs:
            if (job in chosen) != (need.job in chosen):
                beside |= {job, need.job}
    return chosen | (beside & board.jobs.keys())
