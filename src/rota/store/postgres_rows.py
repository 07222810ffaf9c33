"""Any number of rows as one statement for PostgreSQL."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from rota.store.connection import Row, alike

Statement = tuple[str, dict[str, Any]]

_TYPES = {float: "float8", int: "bigint", bytes: "bytea"}
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def insertion(table: str, columns: Sequence[str], rows: Sequence[Row], conflict: str) -> Statement:
    values, source, args = _given(rows)
    given = [(name, value) for name, value in zip(columns, values, strict=True) if value != "NULL"]
    names, chosen = (",".join(each) for each in zip(*given, strict=True))
    return f"INSERT INTO {table} ({names}) SELECT {chosen} FROM {source} {conflict}", args


def change(
    table: str, columns: Sequence[str], keys: Sequence[str], rows: Sequence[Row]
) -> Statement:
    values, source, args = _given(rows)
    pairs = [f"{name}={value}" for name, value in zip([*columns, *keys], values, strict=True)]
    changes, match = ",".join(pairs[: len(columns)]), " AND ".join(pairs[len(columns) :])
    if "given." in pairs[len(columns)]:
        # This keeps the planner from reading a whole table to change a few rows.
        firsts = {row[len(columns)] for row in rows}
        match += f" AND {keys[0]} = ANY(%(firsts)s::{_type(firsts)}[])"
        args["firsts"] = array(firsts)
    return f"UPDATE {table} SET {changes} FROM {source} WHERE {match}", args


def array(values: Collection[Any]) -> Any:
    """The driver is slow to write a long list, and numbers need no quoting."""
    return f"{{{','.join(map(str, values))}}}" if set(map(type, values)) == {int} else list(values)


def _given(rows: Sequence[Row]) -> tuple[list[str], str, dict[str, Any]]:
    """Each column's value, what to take it from, and the parameters.

    A value that all rows share travels once, and any other column as an array.
    """
    shared, values, arrays, args = alike(rows, len(rows[0])), [], {}, {}
    for n, column in enumerate(zip(*rows, strict=True)):
        if n in shared and shared[n] is None:
            values.append("NULL")
        elif n in shared:
            values.append(f"%(c{n})s")
            args[f"c{n}"] = shared[n]
        elif (kind := _type(column)) == "bytea":  # As text, bytes would take twice the room.
            values.append(f"given.c{n}")
            arrays[f"c{n}"], args[f"c{n}"] = f"unnest(%(c{n})b::bytea[])", list(column)
        else:
            values.append(f"given.c{n}::{kind}")
            arrays[f"c{n}"] = f"json_array_elements_text(%(c{n})s)"
            args[f"c{n}"] = _to_json(column)
    source = f"ROWS FROM ({','.join(arrays.values())}) AS given({','.join(arrays)})"
    return values, source if arrays else f"generate_series(1, {len(rows)})", args


def _type(column: Collection[Any]) -> str:
    kinds = set(map(type, column))
    return next((name for kind, name in _TYPES.items() if kind in kinds), "text")
