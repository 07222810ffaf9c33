"""Places a map's boxes in columns, so that work flows from left to right."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from rota.web.console.map_folding import Box, Edge

SIZE = 184, 46
_PITCH = 236, 58
_MARGIN = 16
_SWEEPS = 4
_LOOSE_COLUMNS = 5  # at least, for the boxes that have no link


class Line(NamedTuple):
    path: str
    edge: Edge


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[tuple[Box, int, int]]
    lines: list[Line]  # the marked ones last, so that they lie on top


def lay_out(boxes: Sequence[Box], depth: Mapping[str, int]) -> Drawing:
    linked = {key for box in boxes if box.needs for key in (box.key, *box.needs)}
    # Two groups can each need the other. The one whose jobs come earlier on the whole goes left.
    ordered = sorted(boxes, key=lambda box: fmean(depth[job] for job in box.jobs))
    column: dict[str, int] = {}
    for box in (each for each in ordered if each.key in linked):
        column[box.key] = max((column[key] + 1 for key in box.needs if key in column), default=0)
    _draw_in_sources(ordered, column)
    rows = _rows([each for each in ordered if each.key in linked], column)
    spots = {key: _spot(column[key], row) for key, row in rows.items()}
    across = max(_LOOSE_COLUMNS, 1 + max(column.values(), default=0))
    below = max(rows.values(), default=-1.5) + 1.5
    for number, box in enumerate(each for each in ordered if each.key not in linked):
        spots[box.key] = _spot(number % across, below + number // across)
    lines = [
        Line(_curve(spots[key], spots[box.key]), edge)
        for box in boxes
        for key, edge in box.needs.items()
    ]
    return Drawing(
        width=max((x for x, _ in spots.values()), default=0) + SIZE[0] + 3 * _MARGIN,
        height=max((y for _, y in spots.values()), default=0) + SIZE[1] + _MARGIN,
        boxes=sorted(((box, *spots[box.key]) for box in boxes), key=lambda each: each[1:]),
        lines=sorted(lines, key=lambda line: line.edge.is_marked),
    )


def _spot(column: int, row: float) -> tuple[int, int]:
    return _MARGIN + column * _PITCH[0], _MARGIN + round(row * _PITCH[1])


def _draw_in_sources(boxes: Sequence[Box], column: dict[str, int]) -> None:
    """A box that needs nothing goes just left of the first that needs it, for shorter lines."""
    first_use: dict[str, int] = {}
    for box in boxes:
        for key in box.needs:
            first_use[key] = min(first_use.get(key, column[box.key]), column[box.key])
    for box in boxes:
        if not box.needs and box.key in first_use:
            column[box.key] = max(0, first_use[box.key] - 1)


def _rows(boxes: Sequence[Box], column: Mapping[str, int]) -> dict[str, float]:
    """Each box goes as near as it can to the middle of those that it is linked with."""
    columns, ties = defaultdict(list), defaultdict(list)
    for box in boxes:
        columns[column[box.key]].append(box.key)
        for key in box.needs:
            ties[box.key].append(key)
            ties[key].append(box.key)
    rows = {key: float(n) for keys in columns.values() for n, key in enumerate(keys)}
    for sweep in range(_SWEEPS + 1):
        is_forward = sweep % 2 == 0
        for number in sorted(columns, reverse=not is_forward):
            wanted = {}
            for key in columns[number]:
                behind = [rows[e] for e in ties[key] if (column[e] < number) == is_forward]
                wanted[key] = fmean(behind or [rows[key]])
            rows |= _spread(wanted)
    top = min(rows.values(), default=0.0)
    return {key: row - top for key, row in rows.items()}


def _spread(wanted: Mapping[str, float]) -> dict[str, float]:
    """Boxes that would overlap form a block, which is centred on where they wanted to be."""
    blocks: list[tuple[float, list[str]]] = []
    for key in sorted(wanted, key=wanted.__getitem__):
        start, keys = wanted[key], [key]
        while blocks and blocks[-1][0] + len(blocks[-1][1]) > start:
            keys = blocks.pop()[1] + keys
            start = fmean(wanted[each] - n for n, each in enumerate(keys))
        blocks.append((start, keys))
    return {key: start + n for start, keys in blocks for n, key in enumerate(keys)}


def _curve(source: tuple[int, int], target: tuple[int, int]) -> str:
    x, y = source[0] + SIZE[0], source[1] + SIZE[1] // 2
    to_x, to_y = target[0], target[1] + SIZE[1] // 2
    bend = max(30, (to_x - x) // 2) if to_x > x else 44
    return f"M{x} {y}C{x + bend} {y} {to_x - bend} {to_y} {to_x} {to_y}m-6 -4l6 4l-6 4"
