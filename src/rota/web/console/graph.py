"""Lays a chain out: its steps from top to bottom, each with its passes, and its handlers' arcs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from rota.model.handlers import Handler
from rota.model.statuses import UNREMARKABLE, UNSUCCESSFUL
from rota.model.views import CallView, Run, StepView

MAX_STEPS = 300
MAX_PASSES = 6  # the latest of a step
MAX_CALLS = 40  # of a pass; those that need a look come first
_MAX_LANES = 4
BOX = 170, 34
_PITCH = 208, 44


class Edge(NamedTuple):
    path: str
    need: str


class Drawing(NamedTuple):
    """Calls that need each other, from left to right."""

    width: int
    height: int
    boxes: list[tuple[CallView, int, int]]
    edges: list[Edge]


class Pass(NamedTuple):
    number: int
    view: StepView
    calls: list[CallView]
    rest: str  # of the calls that are not shown
    drawing: Drawing | None


@dataclass
class Box:
    name: str
    spec: Mapping[str, Any]
    passes: list[Pass]
    handlers: list[tuple[str, Handler]]
    arcs: list[str] = field(default_factory=list)  # style classes of the pieces beside it

    @property
    def last(self) -> StepView:
        return self.passes[-1].view

    def sole_call(self, of: Pass) -> CallView | None:
        """The call of a step that is nothing but that call, and so needs no name of its own."""
        is_sole = len(of.calls) == 1 and of.calls[0].name == self.name
        return of.calls[0] if is_sole and not self.spec.get("for_each") else None


class Graph(NamedTuple):
    boxes: list[Box]
    handlers: list[tuple[str, Handler]]  # the chain's own
    earlier: int  # steps that are not drawn
    later: int

    @property
    def previous_page(self) -> int:
        return max(0, self.earlier - MAX_STEPS)

    @property
    def in_focus(self) -> CallView | None:
        """The call whose log is most worth reading."""
        calls = [call for box in self.boxes for call in box.passes[-1].calls if call.run]
        running = (call for call in calls if call.status == "running")
        return next(running, None) or max(
            calls[::-1], key=lambda c: c.status in UNSUCCESSFUL, default=None
        )

    @property
    def runs(self) -> list[int]:
        passes = (each for box in self.boxes for each in box.passes)
        return [c.run for p in passes for c in (*p.calls, *p.view.undo[:MAX_CALLS]) if c.run]


def lay_out(run: Run, definition: Mapping[str, Any], first: int | None = None) -> Graph:
    """With an empty definition, it shows only what happened.

    Of a long chain it draws the steps from the index `first`, or else those around the present.
    """
    specs = {step["name"]: step for step in definition.get("steps", ())}
    views: dict[str, list[StepView]] = {name: [] for name in specs}
    for view in run.steps or ():
        # After a restart, a step that is yet to come again has a blank view.
        if view.started or view.finished or not views.get(view.name):
            views.setdefault(view.name, []).append(view)
    steps = list(views.items())
    first = max(0, min(_centred(steps) if first is None else first, len(steps) - 1))
    boxes = [
        _box(
            name,
            specs.get(name, {}),
            its or [StepView(name, "skipped" if run.ended else "pending")],
        )
        for name, its in steps[first : first + MAX_STEPS]
    ]
    _add_arcs(boxes, next(iter(views), ""))
    return Graph(boxes, _handlers(definition), first, len(steps) - first - len(boxes))


def _centred(steps: list[tuple[str, list[StepView]]]) -> int:
    reached = max((n for n, (_, its) in enumerate(steps) if its and its[-1].started), default=0)
    return min(reached - MAX_STEPS // 2, len(steps) - MAX_STEPS)


def _handlers(spec: Mapping[str, Any]) -> list[tuple[str, Handler]]:
    return [(on, Handler.model_validate(each)) for on, each in spec.get("on", {}).items()]


def _box(name: str, spec: Mapping[str, Any], views: list[StepView]) -> Box:
    numbered = list(enumerate(views, 1))[-MAX_PASSES:]
    return Box(name, spec, [_pass(*each, spec) for each in numbered], _handlers(spec))


def _pass(number: int, view: StepView, spec: Mapping[str, Any]) -> Pass:
    declared = spec.get("calls", ())
    calls = view.calls or [CallView(each["name"], view.status, None) for each in declared]
    needs = {each["name"]: each.get("needs", {}) for each in declared}
    if len(calls) <= MAX_CALLS:
        return Pass(number, view, calls, "", _draw(calls, needs) if any(needs.values()) else None)
    ranked = sorted(calls, key=lambda call: call.status in UNREMARKABLE)
    counts = Counter(call.status for call in ranked[MAX_CALLS:])
    rest = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return Pass(number, view, ranked[:MAX_CALLS], rest, None)


def _draw(calls: Sequence[CallView], needs: Mapping[str, Mapping[str, str]]) -> Drawing:
    depth: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        depth[name] = max((depth[each] + 1 for each in needs[name]), default=0)
    heights, used, places = Counter(depth.get(c.name, 0) for c in calls), Counter[int](), {}
    tallest = max(heights.values())
    for call in calls:
        column = depth.get(call.name, 0)
        row = used[column] + (tallest - heights[column]) / 2
        places[call.name] = column * _PITCH[0] + 1, int(row * _PITCH[1]) + 1
        used[column] += 1
    edges = [
        Edge(_curve(places[source], places[name]), need)
        for name in places
        for source, need in needs.get(name, {}).items()
        if source in places
    ]
    size = max(heights) * _PITCH[0] + BOX[0] + 2, (tallest - 1) * _PITCH[1] + BOX[1] + 2
    return Drawing(*size, [(call, *places[call.name]) for call in calls], edges)


def _curve(source: tuple[int, int], target: tuple[int, int]) -> str:
    x, y, to_x, to_y = (
        source[0] + BOX[0],
        source[1] + BOX[1] // 2,
        target[0],
        target[1] + BOX[1] // 2,
    )
    return f"M{x} {y}C{x + 24} {y} {to_x - 24} {to_y} {to_x} {to_y}m-6 -4l6 4l-6 4"


def _leads_to(handler: Handler, own: str, first: str) -> str:
    return handler.goto or (
        "" if not handler.restart else first if handler.restart == "chain" else own
    )


def _add_arcs(boxes: list[Box], first: str) -> None:
    """Each arc keeps to one lane in the margin. One that finds none is told only in words."""
    rows, taken = {box.name: n for n, box in enumerate(boxes)}, set[tuple[int, int]]()
    ends = {
        (rows[box.name], rows[name])
        for box in boxes
        for _, handler in box.handlers
        if (name := _leads_to(handler, box.name, first)) in rows
    }
    for source, target in sorted(ends, key=lambda pair: (abs(pair[0] - pair[1]), pair)):
        span = range(min(source, target), max(source, target) + 1)
        free = (n for n in range(_MAX_LANES) if not any((row, n) in taken for row in span))
        if (lane := next(free, None)) is None:
            continue
        for row in span:
            taken.add((row, lane))
            piece = {span[0]: "top", span[-1]: "bottom"}.get(row, "through")
            piece = "self" if source == target else piece
            head = " head" if row == target else ""
            boxes[row].arcs.append(f"{piece} lane-{lane}{head}")
