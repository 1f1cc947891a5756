"""A Q table or a policy in dicts, lists and arrays, as JSON and NumPy files hold them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.readers.table_cells import (
    FEWEST_PARTS,
    Key,
    SavedTable,
    by_state,
    entry_in,
    gathered,
    key_in,
)
from holecard.readers.table_columns import Column, table_in_columns, table_in_rows

MAX_COLUMNS = 50
_LIKELY_NAMES = r"(?i)q([\W_]?(table|values?))?", r"(?i)policy|pi"  # The first is preferred.


def _in_array(array: Array) -> SavedTable | None:
    if array.dtype.names:
        return table_in_rows(array.dtype.names, array.tolist())
    if array.ndim == 2 and array.shape[1] <= MAX_COLUMNS:
        rows = array.tolist()
        if table := table_in_rows([""] * array.shape[1], rows):
            return table
    return SavedTable(array.astype(float)) if array.dtype.kind in "biuf" and array.ndim else None


def _in_records(records: list[dict[str, Any]]) -> SavedTable | None:
    header = [*dict.fromkeys(name for record in records for name in record)]
    if len(header) > MAX_COLUMNS:
        return None
    return table_in_rows(header, [[*map(record.get, header)] for record in records])


def _in_list(items: list[Any]) -> SavedTable | None:
    if all(isinstance(item, dict) for item in items):
        return _in_records(items)
    try:
        array = np.array(items, float)
    except (ValueError, TypeError):
        pass  # Rows with text or lists in them.
    else:
        return _in_array(array)
    if not all(isinstance(item, list) for item in items):
        return None
    first, *rest = items
    if all(isinstance(cell, str) and not key_in(cell) for cell in first[:1]):
        return table_in_rows(first, rest)
    return table_in_rows([""] * len(first), items)


def _leaves(data: dict[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """A state is one key, or a path of them."""
    for name, inner in data.items():
        if not (part := key_in(name)):
            raise InputError(f"the key {short_repr(name)} is not a state such as (12, 5, False).")
        if isinstance(inner, dict) and len(part) < FEWEST_PARTS:
            yield from _leaves(inner, above + part)
        else:
            yield above + part, entry_in(inner)


def _in_columns(data: dict[str, Any]) -> SavedTable | None:
    """Each value is a column: a list, or a dict by the name of the row."""
    first = next(iter(data.values()))
    if len(data) > MAX_COLUMNS or not isinstance(first, dict | list):
        return None
    if any(type(inner) is not type(first) or len(inner) != len(first) for inner in data.values()):
        return None
    if isinstance(first, list):
        return table_in_columns([*map(Column, data, data.values())])
    if any(inner.keys() != first.keys() for inner in data.values()):
        return None
    columns = [Column(name, [inner[row] for row in first]) for name, inner in data.items()]
    return table_in_columns([Column("", [*first]), *columns])


def _among(data: dict[str, Any]) -> SavedTable | None:
    """The table that was saved beside other things, such as settings or counts of visits."""
    for pattern in (*_LIKELY_NAMES, ".*"):
        names = [name for name in data if re.fullmatch(pattern, name)]
        tables = {name: table for name in names if (table := table_in(data[name]))}
        if len(tables) > 1:
            raise InputError(
                f"it holds several tables, {short_repr([*tables])}. Call one of them q."
            )
        for name, table in tables.items():
            note = (f"It is the part called {short_repr(name)}.",) if len(data) > 1 else ()
            return table._replace(notes=table.notes + note)
    return None


def _in_dict(data: dict[str, Any]) -> SavedTable | None:
    if {"columns", "data"} <= data.keys():  # What pandas calls split.
        index = data.get("index", range(len(data["data"])))
        rows = [[name, *row] for name, row in zip(index, data["data"], strict=True)]
        if any(len(key_in(name)) >= FEWEST_PARTS for name in data["columns"]):
            return table_in(dict(zip(map(str, data["columns"]), _across(rows), strict=True)))
        return table_in_rows(["", *data["columns"]], rows)
    if {"schema", "data"} <= data.keys():
        return table_in(data["data"])
    lengths = [len(key_in(name)) for name in data]
    if max(lengths) < FEWEST_PARTS:
        listed = {name: _listed(inner) for name, inner in data.items()}
        by_row = all(lengths) and all(isinstance(inner, dict) for inner in data.values())
        if table := (by_row and _in_records([*data.values()])) or _in_columns(listed):
            return table
        if not all(lengths):
            return _among(data)
    leaves = _leaves({name: _listed(inner) for name, inner in data.items()})
    return SavedTable(by_state(gathered(leaves)))


def _across(rows: list[list[Any]]) -> list[dict[str, Any]]:
    """Each column, by the names that the rows start with."""
    names, *columns = zip(*rows, strict=True)
    return [dict(zip(map(str, names), column, strict=True)) for column in columns]


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) and value.ndim <= 2 else value


def table_in(data: object) -> SavedTable | None:
    if isinstance(data, np.ndarray):
        return _in_array(data)
    if isinstance(data, list) and data:
        return _in_list(data)
    return _in_dict(data) if isinstance(data, dict) and data else None
