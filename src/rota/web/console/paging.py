"""One page of a list that is short enough to be read whole."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

_T = TypeVar("_T")
SIZE = 100


class Page(NamedTuple):
    items: Sequence[Any]
    number: int
    pages: int
    total: int


def paged(
    items: Sequence[_T], words: str, number: int, text_of: Callable[[_T], str], size: int = SIZE
) -> Page:
    wanted = words.casefold().split()
    found = [each for each in items if all(word in text_of(each).casefold() for word in wanted)]
    pages = max(1, -(-len(found) // size))
    number = min(max(1, number), pages)
    return Page(found[(number - 1) * size : number * size], number, pages, len(found))
