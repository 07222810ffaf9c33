"""Base classes for typed values that are stored as JSON.

A `Tracked` object reports each assignment to its fields, which is how a change knows what to write.
Its fields therefore hold only values that cannot be altered in place: tuples, read-only mappings,
`Frozen` structs, and other `Tracked` objects.
"""

import json
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import msgspec
from msgspec import Struct

from rota.model.encoding import plain_value

_T = TypeVar("_T")
_assign = Struct.__setattr__
# Users' values of these types are left for `to_json`, so that they are always written alike.
_LEFT_AS_THEY_ARE = (date, datetime, Decimal, UUID)


class Frozen(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Tracked(Struct, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    def report_changes(self, to: Callable[[], None]) -> None:
        self.__dict__["_report"] = to

    def _report(self) -> None:
        """Nobody is told until `report_changes` has been called."""

    def __setattr__(self, name: str, value: Any) -> None:
        _assign(self, name, value)
        self._report()
        if isinstance(value, Tracked):
            value.report_changes(self._report)


def to_plain(value: object) -> Any:
    """The value as dictionaries and lists, without the fields that have their defaults."""
    return msgspec.to_builtins(value, builtin_types=_LEFT_AS_THEY_ARE, enc_hook=plain_value)


def from_plain(plain: object, kind: type[_T]) -> _T:
    """Raises `ValueError` if it does not have that type's shape."""
    return msgspec.convert(plain, kind, str_keys=True)


def from_json(text: str, kind: type[_T]) -> _T:
    # msgspec's own parser refuses lone surrogates, which file names and users' text can hold.
    return from_plain(json.loads(text), kind)
