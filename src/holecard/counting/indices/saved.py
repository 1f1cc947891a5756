"""What a folder records of its indices, beside their rows."""

from typing import Any, Literal

from holecard._util.validation import Checked, Real
from holecard.counting.betting import Spread
from holecard.counting.indices.choose import Top
from holecard.counting.indices.well_known import WELL_KNOWN
from holecard.readers.grid import grid_of
from holecard.readers.index_tables import indices_in, read_indices
from holecard.strategy.index_plays import INDEX_COLUMNS, Indices


class _Origin(Checked):
    name: Literal["best", "well-known"] | None
    top: Top | None
    spread: Spread
    worths: tuple[Real, ...]


def index_origin(indices: Indices) -> dict[str, Any]:
    return {field: getattr(indices, field) for field in _Origin.model_fields}


def saved_indices(rows: list[list[Any]], origin: dict[str, Any] | None) -> Indices:
    """Format 1 has no `origin`, and only the published rows went by a name."""
    indices = indices_in([grid_of([INDEX_COLUMNS, *rows], "", "indices")])
    if origin is None:
        is_published = bool(rows) and indices == read_indices(WELL_KNOWN)
        return indices._replace(name="well-known" if is_published else None)
    indices = indices._replace(**dict(_Origin(**origin)))
    if len(indices.worths) not in (0, len(rows)):
        raise ValueError("its indices and their worths do not match")
    return indices
