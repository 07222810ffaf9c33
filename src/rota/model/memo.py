"""Remembers answers that depend on each other, to a depth that Python's stack could not hold."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_V = TypeVar("_V")

_MAX_NESTED = 20


class _TooDeep(BaseException):
    """Unwinds the stack, so that the innermost question can be asked again from the top."""


class Memo(Generic[_V]):
    """A question may be begun several times, so working one out must change nothing."""

    def __init__(self) -> None:
        self.known: dict[Hashable, _V] = {}
        self._open: dict[Hashable, Callable[[], _V]] = {}  # the outermost first
        self._nested = 0

    def get(self, key: Hashable, work_out: Callable[[], _V], in_a_circle: _V) -> _V:
        """`in_a_circle` is the answer for a question that is asked while it is being answered."""
        if key in self.known:
            return self.known[key]
        if key in self._open:
            return in_a_circle
        self._open[key] = work_out
        if self._nested >= _MAX_NESTED:
            raise _TooDeep
        if self._nested:
            return self._answer_innermost()
        try:
            while self._open:
                try:
                    self._answer_innermost()
                except _TooDeep:
                    continue
        finally:
            self._open.clear()
        return self.known[key]

    def _answer_innermost(self) -> _V:
        key = next(reversed(self._open))
        self._nested += 1
        try:
            answer = self.known[key] = self._open[key]()
        except Exception:
            del self._open[key]
            raise
        finally:
            self._nested -= 1
        del self._open[key]
        return answer
