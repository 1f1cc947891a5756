"""Tables that are not keyed by the observation: how to read them, or the line that would say."""

import math
from collections.abc import Mapping
from typing import Any

_SIZES = 32, 11, 2  # Of the total, the upcard and the usable ace.
_LOWEST_TOTAL = {18: 4, 10: 12}  # By the length of the axis.


def line_for(shape: tuple[int, ...], array: str) -> str | None:
    """The likeliest reading of an array of this shape, as code. `array` is code for the array."""
    if shape in ((math.prod(_SIZES),), (math.prod(_SIZES), 2)):
        return f"{array}.reshape{_SIZES + shape[1:]}"
    if len(shape) == 2 and shape[1] == len(_SIZES) + 2:
        return f"{{tuple(row[:3]): row[3:] for row in {array}}}"
    if len(shape) not in (3, 4):
        return None
    axes = sorted(range(len(shape)), key=lambda axis: -shape[axis])
    totals, upcards, *flags = (shape[axis] for axis in axes)
    if set(flags) != {2}:
        return None
    if axes != sorted(axes):
        array += f".transpose{tuple(axes)}"
    if totals > 21 and upcards == 11:
        return array
    if totals in _LOWEST_TOTAL and upcards == 10:
        lowest = _LOWEST_TOTAL[totals]
        line = f"lambda obs: {array}[obs[0] - {lowest}, obs[1] - 1, obs[2]]"
        return line if lowest == 4 else f"{line} if obs[0] >= {lowest} else 1"
    return None


def unnested(table: Mapping[Any, Any], parts: int) -> Mapping[Any, Any]:
    """`table[total][upcard][ace]` by the whole state. Any other table stays as it is."""
    entries: dict[tuple[Any, ...], Any] = {(): table}
    for _ in range(parts):
        levels = entries.values()
        if not all(isinstance(level, Mapping) for level in levels):
            return table
        if any(isinstance(part, tuple | str) for level in levels for part in level):
            return table
        entries = {(*key, part): entries[key][part] for key in entries for part in entries[key]}
    return entries or table
