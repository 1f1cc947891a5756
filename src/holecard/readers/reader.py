"""The one entry point for a user's chart, Q table or policy, in a file or in memory.

The source becomes grids and arrays (`grid.py`, `containers.py`). A grid with upcards across or down
is read by `chart.py`, and one with a row for each state by `columns.py`. Cells of actions then make
a `Chart`, and anything else a `QTable` (`conventions.py`).
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from holecard._util.errors import InputError
from holecard.game.actions import ACTIONS
from holecard.readers.chart import (
    Findings,
    assemble_chart,
    find_cells,
    has_upcard_header,
    implied_header,
    is_transposed,
    resolve_labels,
)
from holecard.readers.columns import (
    Column,
    Listing,
    NotAStrategy,
    listing_of,
    own_key,
    read_columns,
    state_columns,
)
from holecard.readers.containers import (
    DATA,
    NamedArray,
    Part,
    flattened,
    is_data_file,
    is_pandas,
    parts_of,
    plain,
    read_parts,
)
from holecard.readers.conventions import listings_of_array, table_by_observation, table_of
from holecard.readers.grid import TEXTS, WORKBOOKS, Grid, read_grids
from holecard.readers.labels import code_in, kind_in_name, number_in
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable
from holecard.strategy.chart import Chart

SUFFIXES = (*DATA, *WORKBOOKS, *TEXTS)  # Of the files that may hold a strategy.

_Q_NAME = r"(?i)q([\W_]?(table|values?|sa))?"
_POLICY_NAME = r"(?i)pi|(basic|optimal|best)?[\W_]?(policy|strategy|chart)"
_LONGEST_CHART = 2000  # Lines. Only a table with a row for each state is longer.


class Reading(NamedTuple):
    """A strategy as it was understood.

    Attributes:
        policy: The chart or table.
        layout: The conventions that were used, whether declared or inferred.
        notes: Sentences that say how it was read.
    """

    policy: Chart | QTable
    layout: Layout
    notes: tuple[str, ...]


class _Request(NamedTuple):
    """What is to be read, apart from the grids themselves."""

    source: str
    layout: Layout
    settings: list[list[str]]  # Lines of text from beside the table.
    own_parts: int  # If not 0, keys are an environment's own observations of this many parts.
    default: Any
    training: bool


def is_table(given: object) -> bool:
    """Whether an object is a container that `read_strategy` reads from memory."""
    is_tensor = hasattr(given, "requires_grad") and not callable(given)
    return isinstance(given, Mapping | np.ndarray | list | tuple) or is_pandas(given) or is_tensor


@contextmanager
def _naming(source: str) -> Iterator[None]:
    """Make sure that a refusal names its source."""
    try:
        yield
    except InputError as error:
        raise (
            error if str(error).startswith(source) else type(error)(f"{source}: {error}")
        ) from None


def _as_array(grid: Grid) -> Part:
    """Return a grid of nothing but numbers as an array, unless its rows could name their states."""
    rows = [row for row in grid.rows if any(row)]
    is_matrix = len(rows) <= 40 and len(grid.rows[0]) >= 10 and not has_upcard_header(grid)
    if is_matrix or (len(grid.rows[0]) < 3 and len(rows) > 100):
        numbers = [[*map(number_in, row)] for row in rows]
        if not any(None in row for row in numbers):
            return NamedArray(grid.name, grid.source, np.array(numbers))
    return grid


def _listings_in(grids: list[Grid], request: _Request, found: Findings) -> list[Listing]:
    """Read each grid in the way that its contents allow. Cells of charts go to the findings."""
    short = [grid for grid in grids if len(grid.rows) < _LONGEST_CHART and not request.own_parts]
    # A block of pairs reads both ways, so one sheet that is transposed turns them all.
    transposed = any(is_transposed(grid) and not has_upcard_header(grid) for grid in short)
    listings: list[Listing] = []
    for grid in grids:
        kind = kind_in_name(grid.name) if len(grids) > 1 else None
        is_wide = len(grid.rows[0]) > 100 > len(grid.rows)
        across = grid.sideways() if transposed or is_wide else grid
        if grid in short and not is_wide and has_upcard_header(across):
            find_cells(across, kind, [], found)
        elif (
            grid in short
            and not is_wide
            and (header := implied_header(grid, request.layout, found))
        ):
            find_cells(grid, kind, header, found)
        else:
            long = across if is_wide else grid
            before = len(found.cells), len(listings)
            listings += read_columns(long, kind, request.layout, request.own_parts, found)
            if grid in short and kind in ("surrender", "doubled") and before[0] == len(found.cells):
                find_cells(grid, kind, [], found)
    return listings


def _is_policy(found: Findings, layout: Layout) -> bool:
    """Whether chart cells are better read as a policy: numbered actions, or no soft hands."""
    texts = {cell.text.lower() for cell in found.cells} - {"", "-"}
    legend = found.legend(texts, layout)
    codes = {legend.get(text) or code_in(text) for text in texts}
    rows = {cell.rows for cell in found.cells}
    if not all(row is not None and len(row) < 2 for row in rows):
        return False
    if all(map(str.isdecimal, texts)):
        return None in codes or codes <= {"H", "S"}
    return codes <= {"H", "S"} and {row[0].kind for row in rows if row} == {"hard"}


def _read_together(parts: list[Part], request: _Request) -> Reading:
    """Read the one strategy that these grids and arrays hold."""
    source, layout = request.source, request.layout
    found = Findings(remarks=[(source, line) for line in request.settings])
    parts = [part if isinstance(part, NamedArray) else _as_array(part) for part in parts]
    listings = _listings_in([part for part in parts if isinstance(part, Grid)], request, found)
    resolve_labels(found)
    if found.cells and not _is_policy(found, layout):
        return Reading(assemble_chart(found, layout, source), layout, tuple(found.notes))
    if cells := [cell for cell in found.cells if cell.text not in ("", "-")]:
        states = [column for column in state_columns(cells, found) if {*column.cells} != {"0"}]
        columns = [*states, Column("action", [cell.text for cell in cells], "choice")]
        listings = [
            *filter(None, [listing_of(columns, [c.where for c in cells], Layout(), 0, found)])
        ]
    found.raise_faults()

    alike = defaultdict(list)  # Sections for hard and for soft hands are one table.
    for listing in listings:
        alike[listing.roles, listing.actions].append(listing)
    tables: list[Any] = [
        [
            same[0]._replace(
                keys=np.concatenate([one.keys for one in same]),
                values=np.concatenate([one.values for one in same]),
            )
        ]
        for same in alike.values()
    ]
    readings, refusal = (
        [],
        NotAStrategy(
            f"{source} holds no chart, and no Q table or policy. A chart needs a header row of upcards, "
            "2 to 10 and A, above rows of actions that are labelled like 16, A7 or 88. A table needs "
            'states with an action or a value for each action, as in {"(12, 5, False)": [-0.2, 0.1]}.'
        ),
    )
    for table in tables + [part for part in parts if isinstance(part, NamedArray)]:
        try:
            readings.append(_read_table(table, request, found))
        except NotAStrategy as error:
            refusal = error
    if len(readings) > 1:
        raise InputError(f"{source} holds several tables. Keep one, or call one of them q.")
    if not readings:
        raise refusal
    return readings[0]


def _read_table(table: list[Listing] | NamedArray, request: _Request, found: Findings) -> Reading:
    layout, rest = request.layout, (request.source, request.default, request.training)
    if isinstance(table, NamedArray):
        table = listings_of_array(table.array, layout, request.own_parts)
    if request.own_parts:
        policy = table_by_observation(table[0], layout, found, *rest)
    else:
        policy, layout = table_of(table, layout, found, *rest)
    return Reading(policy, layout, tuple(found.notes))


def _read_parts(parts: list[Part], request: _Request) -> Reading:
    """Read the part called `q`, or else all together, or else the one called `policy`."""
    parts = [part for part in parts if isinstance(part, NamedArray) or any(map(any, part.rows))]
    attempts = [
        *([part] for part in parts if re.fullmatch(_Q_NAME, part.name)),
        parts,
        *([part] for part in parts if re.fullmatch(_POLICY_NAME, part.name)),
    ]
    is_one_chart = all(kind_in_name(p.name) or re.fullmatch(_POLICY_NAME, p.name) for p in parts)
    errors: list[InputError] = []
    for attempt in attempts if len(parts) > 1 and not is_one_chart else [parts]:
        try:
            reading = _read_together(attempt, request)
        except InputError as error:
            errors.append(error)
            if attempt is not parts and not isinstance(error, NotAStrategy):
                raise
        else:
            note = () if attempt is parts else (f"It is the part called {attempt[0].name!r}.",)
            return reading._replace(notes=reading.notes + note)
    raise max(errors, key=lambda error: not isinstance(error, NotAStrategy))


def _default_of(table: Any) -> tuple[Any, bool]:
    """Return a `defaultdict`'s entry for a state that it lacks, and whether that is fixed."""
    factory = getattr(table, "default_factory", None)
    if not factory:
        return None, not hasattr(table, "__missing__") or isinstance(table, defaultdict)
    entry = plain(factory())
    if hasattr(entry, "default_factory"):
        return _default_of(entry)
    is_fixed = all(str(plain(factory())) == str(entry) for _ in range(30))
    return (entry if is_fixed else None), is_fixed


def _rekeyed(table: Any, layout: Layout) -> tuple[dict[Any, Any], Layout]:
    """Apply a layout's function to each key of a dict, or to each index of an array."""
    if isinstance(table, np.ndarray):
        shape = table.shape[: -1 if table.shape[-1] <= len(ACTIONS) else None]
        table = {at if len(at) > 1 else at[0]: table[at] for at in np.ndindex(shape)}
    if not isinstance(table, Mapping):
        raise InputError("a state that is a function needs a dict or an array. List the parts.")
    parts = [layout.parts(key) for key in table]
    entries = {
        (*key.values(), at): table[own]
        for at, (key, own) in enumerate(zip(parts, table, strict=True))
    }
    state = (*parts[0], "other") if parts else None
    return entries, layout.model_copy(update={"state": state, "ace": None})


def read_strategy(
    source: Any, layout: Layout | None = None, observation: Any = None, training: bool = False
) -> Reading:
    """Read a chart, a Q table or a policy. The source is left as it is.

    Args:
        source: The path of a file, or of a folder that holds one chart in several files; or a dict,
            an array, a tensor, a nested list, a DataFrame or a Series.
        layout: Conventions to use in place of those that would be inferred.
        observation: One observation of an environment whose observations are not holecard's or
            Gymnasium's. The keys are then taken to be those, and no parts are inferred.
        training: Whether the table is still being learned, so that gaps and poor play are normal.

    Raises:
        NotAStrategy: If the source holds no strategy at all.
        InputError: If it holds one with faults, or one whose layout is ambiguous.
    """
    declared = used = layout or Layout()
    is_file = isinstance(source, str | Path)
    name = str(source) if is_file else "The table"
    own_parts = 0 if observation is None else len(own_key(flattened(observation)))
    default, is_fixed = _default_of(source)
    settings: list[list[str]] = []
    with _naming(name):
        if callable(declared.state) and not own_parts:
            source, used = _rekeyed(source, declared)
        request = _Request(name, used, settings, own_parts, default, training)
        if is_file and Path(name).suffix.lower() in (".py", ".ipynb"):
            raise NotAStrategy(f"{name} is a program, which is not run. Save its Q table as JSON.")
        if is_file:
            path = Path(name)
            parts = read_parts(path, settings) if is_data_file(path) else [*read_grids(path)]
        else:
            parts = parts_of(source, "", name, settings)
        if isinstance(source, Mapping) and not any(
            source.values() if isinstance(next(iter(source.values()), {}), Mapping) else [1]
        ):
            actions = tuple(map(str, range(np.size(default) if np.ndim(default) else len(ACTIONS))))
            keys, values = np.array([[22, 1, 0]]), np.zeros((1, len(actions)))
            empty = Listing(
                keys, ("total", "upcard", "soft"), values, actions, isinstance(default, int | str)
            )
            reading = _read_table([empty], request._replace(training=True), Findings())
        else:
            reading = _read_parts(parts, request)
    if isinstance(reading.policy, QTable):
        reading.policy.training = training
        if not is_fixed:
            reading.policy.default = "random"
    if callable(declared.state):
        return reading._replace(layout=reading.layout.model_copy(update={"state": declared.state}))
    return reading


def read_chart(path: Path) -> Chart:
    """Read a file that must hold a chart, and not a Q table."""
    policy = read_strategy(path).policy
    if not isinstance(policy, Chart):
        raise InputError(f"{path} holds a Q table or a policy. Give a chart here.")
    return policy
