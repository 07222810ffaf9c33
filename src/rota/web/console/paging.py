"""One page of a list that is short enough to be read whole."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

_T = TypeVar("_T")
SIZE = 100
PAGE = 50  # rows of a list that has filters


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
    return page_of(found, number, size)


def page_of(found: Sequence[Any], number: int, size: int = SIZE) -> Page:
    pages = max(1, -(-len(found) // size))
    number = min(max(1, number), pages)
    return Page(found[(number - 1) * size : number * size], number, pages, len(found))
