"""A run's state as the JSON of its `state` column, and back. Nothing else reads that column.

The keys are the names of the parts and of their fields, so renaming one takes a migration.
"""

import json
from itertools import compress
from operator import attrgetter, ne
from typing import Any, get_type_hints

import msgspec
from msgspec.structs import asdict

from rota.model.encoding import plain_value, to_json
from rota.model.run_state import Damage
from rota.model.runs import RunRow
from rota.model.structs import Frozen, from_plain, to_plain

_FIELDS = RunRow.__struct_fields__
PARTS = _FIELDS[_FIELDS.index("origin") :]
_TYPES = {name: kind for name, kind in get_type_hints(RunRow).items() if name in PARTS}
_Stored = msgspec.defstruct(
    "State",
    [(name, kind, msgspec.UNSET) for name, kind in _TYPES.items()],
    bases=(Frozen,),
    frozen=True,
)
_decoder = msgspec.json.Decoder(_Stored)
_encoder = msgspec.json.Encoder(enc_hook=plain_value)
_parts_of = attrgetter(*PARTS)
_BLANK = _parts_of(RunRow(*[None] * _FIELDS.index("schedule")))  # type: ignore[arg-type]


def is_plain(run: RunRow) -> bool:
    """Whether it has no state at all."""
    return bool(_parts_of(run) == _BLANK)


def encode(run: RunRow) -> str | None:
    parts = _parts_of(run)
    if parts == _BLANK:
        return None
    used = dict(compress(zip(PARTS, parts, strict=True), map(ne, parts, _BLANK)))
    try:
        return _encoder.encode(used).decode()
    except UnicodeEncodeError:  # msgspec refuses lone surrogates, which file names can hold.
        return to_json(to_plain(used))


def decode(text: str) -> dict[str, Any]:
    """The parts, by name. It never raises: one damaged row must not fail a query for many."""
    try:
        stored = _decoder.decode(text)
    except msgspec.DecodeError:
        return _decode_part_by_part(text)
    return {name: part for name, part in asdict(stored).items() if part is not msgspec.UNSET}


def _decode_part_by_part(text: str) -> dict[str, Any]:
    """Keeps the parts that are sound. It also reads lone surrogates, which msgspec refuses."""
    try:
        stored = json.loads(text)
    except ValueError:
        stored = None
    if not isinstance(stored, dict):
        return {"damage": Damage("its stored state is not a JSON object", text)}
    parts: dict[str, Any] = {}
    for name, plain in stored.items():
        try:
            parts[name] = from_plain(plain, _TYPES[name])
        except KeyError:
            parts["damage"] = Damage(f"its stored state has an unknown part, {name:.60}", text)
        except ValueError as error:
            why = f"the part {name} of its stored state has the wrong shape: {error}"
            parts["damage"] = Damage(why, text)
    return parts
