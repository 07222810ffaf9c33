"""Base classes for typed values that are stored as JSON.

A `Tracked` object reports each assignment to its fields, which is how a change knows what to write.
Its fields therefore hold only values that cannot be altered in place: tuples, read-only mappings,
`Frozen` structs, and other `Tracked` objects.
"""

import json
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import msgspec
from msgspec import Struct

from rota.model.encoding import plain_value

_T = TypeVar("_T")
_assign = Struct.__setattr__
_StructType = type(Struct)  # asking this first is far quicker than `isinstance` alone
# Users' values of these types are left for `to_json`, so that they are always written alike.
_LEFT_AS_THEY_ARE = (date, datetime, Decimal, UUID)


class Frozen(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Tracked(Struct, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """Its `__dict__` holds only where to note a change. An owner shares that with its parts."""

    def note_changes(self, changed: set[int], id: int) -> None:
        """From now on, each assignment to it or to one of its parts adds `id` to the set."""
        notes = self.__dict__
        notes["changed"], notes["as"] = changed, id

    def _adopt(self, parts: Iterable["Tracked | None"]) -> None:
        notes = self.__dict__
        for part in parts:
            if part is not None:
                _assign(part, "__dict__", notes)

    def __setattr__(self, name: str, value: Any) -> None:
        _assign(self, name, value)
        if notes := self.__dict__:
            notes["changed"].add(notes["as"])
        if type(type(value)) is _StructType and isinstance(value, Tracked):
            self._adopt([value])


def to_plain(value: object) -> Any:
    """The value as dictionaries and lists, without the fields that have their defaults."""
    return msgspec.to_builtins(value, builtin_types=_LEFT_AS_THEY_ARE, enc_hook=plain_value)


def from_plain(plain: object, kind: type[_T]) -> _T:
    """Raises `ValueError` if it does not have that type's shape."""
    return msgspec.convert(plain, kind, str_keys=True)


def from_json(text: str, kind: type[_T]) -> _T:
    # msgspec's own parser refuses lone surrogates, which file names and users' text can hold.
    return from_plain(json.loads(text), kind)
