"""Places a map's boxes in columns, so that work flows from left to right."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from rota.web.console.map_folding import Box, Edge, levels

SIZE = 212, 46
_PITCH = 260, 58
_LANE = 0.2  # of a row, which a line takes up in a column that it only passes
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
    # Two groups can each need the other. The one with the earliest job goes left.
    ordered = sorted(boxes, key=lambda box: min(depth[job] for job in box.jobs))
    column = levels({box.key: box.needs for box in ordered if box.key in linked})
    _draw_in_sources(ordered, column)
    ways = {
        (key, box.key): [key, *_lanes(key, column[box.key], column), box.key]
        for box in ordered
        for key in box.needs
    }
    rows = _rows(column, {pair for way in ways.values() for pair in pairwise(way)}, linked)
    spots = {key: _spot(column[key], row) for key, row in rows.items()}
    across = max(_LOOSE_COLUMNS, 1 + max(column.values(), default=0))
    below = max(rows.values(), default=-1.5) + 1.5
    for number, box in enumerate(each for each in ordered if each.key not in linked):
        spots[box.key] = _spot(number % across, below + number // across)
    lines = [
        Line(_path([spots[each] for each in ways[key, box.key]]), edge)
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


def _lanes(source: str, end: int, column: dict[str, int]) -> list[str]:
    """Room for a line in the columns that it passes. All lines from one box share theirs."""
    lanes = {f"{number} {source}": number for number in range(column[source] + 1, end)}
    column |= lanes
    return list(lanes)


def _rows(
    column: Mapping[str, int], links: set[tuple[str, str]], boxes: Collection[str]
) -> dict[str, float]:
    """Each box or lane goes as near as it can to the middle of those that it is linked with."""
    columns, ties = defaultdict(list), defaultdict(list)
    for key, number in column.items():
        columns[number].append(key)
    for one, other in sorted(links):
        ties[one].append(other)
        ties[other].append(one)
    heights = {key: 1.0 if key in boxes else _LANE for key in column}
    rows = {key: float(n) for keys in columns.values() for n, key in enumerate(keys)}
    for sweep in range(_SWEEPS + 1):
        is_forward = sweep % 2 == 0
        for number in sorted(columns, reverse=not is_forward):
            wanted = {}
            for key in columns[number]:
                behind = [rows[e] for e in ties[key] if (column[e] < number) == is_forward]
                wanted[key] = fmean(behind or [rows[key]])
            rows |= _spread(wanted, heights)
    top = min(rows.values(), default=0.0)
    return {key: row - top for key, row in rows.items()}


@dataclass
class _Block:
    keys: list[str]
    height: float
    tops: float  # the sum, over its keys, of where each would have the block begin

    @property
    def top(self) -> float:
        return self.tops / len(self.keys)


def _spread(wanted: Mapping[str, float], heights: Mapping[str, float]) -> dict[str, float]:
    """Boxes that would overlap form a block, which is centred on where they wanted to be."""
    blocks: list[_Block] = []
    for key in sorted(wanted, key=wanted.__getitem__):
        block = _Block([key], heights[key], wanted[key] - heights[key] / 2)
        while blocks and blocks[-1].top + blocks[-1].height > block.top:
            above = blocks.pop()
            tops = above.tops + block.tops - above.height * len(block.keys)
            block = _Block(above.keys + block.keys, above.height + block.height, tops)
        blocks.append(block)
    middles = {}
    for block in blocks:
        edge = block.top
        for key in block.keys:
            middles[key], edge = edge + heights[key] / 2, edge + heights[key]
    return middles


def _path(spots: Sequence[tuple[int, int]]) -> str:
    """From the right of the first box, straight along each lane, to an arrow at the last box."""
    (x, y), *rest = [(x, y + SIZE[1] // 2) for x, y in spots]
    pieces = [f"M{x + SIZE[0]} {y}"]
    for to_x, to_y in rest:
        bend = (_PITCH[0] - SIZE[0]) // 2 if to_x > x else 44
        start = x + SIZE[0]
        pieces.append(f"H{start}C{start + bend} {y} {to_x - bend} {to_y} {to_x} {to_y}")
        x, y = to_x, to_y
    return "".join(pieces) + "m-6 -4l6 4l-6 4"
