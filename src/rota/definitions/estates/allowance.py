"""Bounds what defaults, vars and matrices add, since a few lines of them can stand for millions."""

from rota.definitions.placed import Placed
from rota.errors import Problem

MAX_ADDED_VALUES = 2_000_000  # in all the files that are read together


class TooLargeError(Exception):
    """It ends the reading of all files, or each later definition would report it again."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Allowance:
    def __init__(self) -> None:
        self._left = MAX_ADDED_VALUES

    def spend(self, values: int, cause: Placed) -> None:
        self._left -= values
        if self._left < 0:
            text = f"defaults, vars and matrices can add at most {MAX_ADDED_VALUES:,} values"
            raise TooLargeError(cause.problem(f"{text}, and with this they add more"))
