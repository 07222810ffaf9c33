"""Walks a graph of what waits for what, which may have circles."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def components(graph: Mapping[Node, Iterable[Node]]) -> dict[Node, Node]:
    """For each node, one that stands for its circle. An edge within one circle closes it.

    This is Kosaraju's method. `graphlib` reports one circle a pass, which would be quadratic.
    """
    reverse: dict[Node, list[Node]] = defaultdict(list)
    for node, others in graph.items():
        for other in others:
            reverse[other].append(node)
    seen: set[Node] = set()
    finished = [node for start in graph for node in _walk(graph, start, seen)]
    seen.clear()
    return {node: root for root in finished[::-1] for node in _walk(reverse, root, seen)}


def _walk(graph: Mapping[Node, Iterable[Node]], start: Node, seen: set[Node]) -> Iterator[Node]:
    """Each node that is reached for the first time, after all that it leads to."""
    if start in seen:
        return
    seen.add(start)
    stack = [(start, iter(graph.get(start, ())))]
    while stack:
        node, others = stack[-1]
        if (other := next((each for each in others if each not in seen), None)) is None:
            stack.pop()
            yield node
        else:
            seen.add(other)
            stack.append((other, iter(graph.get(other, ()))))


def in_order(graph: Mapping[Node, Iterable[Node]]) -> list[Node]:
    """Each node after those that it leads to, as far as circles allow."""
    seen: set[Node] = set()
    return [node for start in graph for node in _walk(graph, start, seen)]


def reached(graph: Mapping[Node, Iterable[Node]], starts: Iterable[Node]) -> Iterator[Node]:
    """The starts and all that they lead to, the nearest first."""
    found = list(starts)
    seen = set(found)
    yield from found
    for node in found:
        for other in graph.get(node, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
                yield other
