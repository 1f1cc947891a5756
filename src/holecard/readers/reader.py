"""The one entry point for a user's chart, Q table or policy, in a file or in memory.

The source becomes grids and arrays (`grid.py`, `containers.py`). A grid with upcards across or down
is read by `chart.py`, and one with a row for each state by `columns.py`. Cells of actions then make
a `Chart`, and anything else a `QTable` (`conventions.py`).
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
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
from holecard.readers.columns import Column, Listing, Rows, listing_of, read_columns, state_columns
from holecard.readers.containers import (
    DATA,
    NamedArray,
    NotAStrategy,
    Part,
    about,
    flattened,
    is_data_file,
    is_pandas,
    parts_of,
    plain,
    read_parts,
)
from holecard.readers.conventions import listings_of_array, table_by_observation, table_of
from holecard.readers.grid import TEXTS, WORKBOOKS, Grid, read_grids
from holecard.readers.labels import code_in, kind_in_name, own_key
from holecard.readers.layout import Layout
from holecard.readers.qtable import OBSERVATIONS, QTable
from holecard.strategy.chart import Chart

SUFFIXES = (*DATA, *WORKBOOKS, *TEXTS)  # Of the files that may hold a strategy.

_Q_NAME = r"(?i)q([\W_]?(table|values?|sa))?|(action[\W_]?)?values"
_POLICY_NAME = r"(?i)pi|(basic|optimal|best)?[\W_]?(policy|strategy|chart)"
_PLAY_NAME = (
    r"(?i)^(pairs?|splits?|doubles?|surrenders?)([\W_]|ting|$)"  # A chart needs such parts.
)
_LONGEST_CHART = 2000  # Lines. Only a table with a row for each state is longer.
_NOTHING = (
    "it holds no chart, and no Q table or policy. A chart needs a header row of upcards, 2 to 10 "
    "and A, above rows of actions that are labelled like 16, A7 or 88. A table needs states with "
    'an action or a value for each action, as in {"(12, 5, False)": [-0.2, 0.1]}.'
)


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


def is_table(given: object) -> bool:
    """Whether an object is a container that `read_strategy` reads from memory."""
    is_tensor = hasattr(given, "requires_grad") and not callable(given)
    return isinstance(given, Mapping | np.ndarray | list | tuple) or is_pandas(given) or is_tensor


def _as_array(part: Part) -> Part:
    """Return a grid of nothing but numbers as an array, unless its rows could name their states."""
    if isinstance(part, Grid) and not has_upcard_header(part._replace(rows=part.rows[:5])):
        rows = [row for row in part.rows if any(row)]
        if len(rows[0]) < 3 if len(rows) > 40 else len(rows[0]) > 9:
            with suppress(ValueError):
                return NamedArray(part.name, np.array(rows, float))
    return part


def _joined(tables: list[Rows]) -> Iterator[Rows]:
    """Join the tables whose hands had labels, such as sections for hard and for soft hands."""
    alike = defaultdict(list)
    for table in tables:
        if table.had_labels:
            alike[tuple(column.heading for column in table.columns)].append(table)
        else:
            yield table
    for same in alike.values():
        columns = [
            parts[0]._replace(cells=tuple(cell for part in parts for cell in part.cells))
            for parts in zip(*(table.columns for table in same), strict=True)
        ]
        used = [column for column in columns if {*column.cells} != {"False"}]
        yield Rows(used, [place for table in same for place in table.places], had_labels=True)


@dataclass
class _Reader:
    """Reads the grids and arrays of one source."""

    source: str
    layout: Layout
    own_parts: int  # If not 0, keys are an environment's own observations of this many parts.
    default: Any  # The entry for a state that the table lacks.
    training: bool
    settings: list[list[str]] = field(default_factory=list)  # Lines from beside the table.

    def read(self, parts: list[Part]) -> Reading:
        """Read the part called `q`, or else all parts together, or else the one called `policy`."""
        parts = [_as_array(p) for p in parts if isinstance(p, NamedArray) or any(map(any, p.rows))]
        q_tables, policies = (
            [[part] for part in parts if re.fullmatch(name, part.name)]
            for name in (_Q_NAME, _POLICY_NAME)
        )
        is_one_chart = all(
            kind_in_name(p.name) or re.fullmatch(_POLICY_NAME, p.name) for p in parts
        )
        errors: list[InputError] = []
        for attempt in [parts] if len(parts) < 2 or is_one_chart else [*q_tables, parts, *policies]:
            try:
                reading = self._read_together(attempt)
            except InputError as error:
                if attempt is not parts and not isinstance(error, NotAStrategy):
                    raise
                errors.append(error)
            else:
                note = () if attempt is parts else (f"It is the part called {attempt[0].name!r}.",)
                return reading._replace(notes=reading.notes + note)
        raise min(errors, key=lambda error: isinstance(error, NotAStrategy))

    def _read_together(self, parts: list[Part]) -> Reading:
        found = Findings(remarks=[(self.source, line) for line in self.settings])
        tables = [*self._tables_in([part for part in parts if isinstance(part, Grid)], found)]
        unread = [
            part.name
            for part in parts
            if re.search(_PLAY_NAME, part.name)
            and not any(cell.where.startswith(getattr(part, "source", "?")) for cell in found.cells)
        ]
        resolve_labels(found)
        if found.cells and not self._is_policy(found):
            for name in unread:
                found.fault(
                    f"{self.source}: the part called {name!r} has no rows of actions by upcard. "
                    "Write it as the other parts are written, or remove it."
                )
            chart = assemble_chart(found, self.layout, self.source)
            return Reading(chart, self.layout, tuple(dict.fromkeys(found.notes)))
        if cells := [cell for cell in found.cells if cell.text not in ("", "-")]:
            actions = Column("action", tuple(cell.text for cell in cells), "action")
            tables = [Rows([*state_columns(cells, found), actions], [c.where for c in cells], True)]
        found.raise_faults()

        readings: list[Reading] = []
        errors: list[InputError] = []
        for table in (*_joined(tables), *(p.array for p in parts if isinstance(p, NamedArray))):
            try:
                readings.append(self.read_table(table, Findings([], found.remarks, [*found.notes])))
            except InputError as error:
                errors.append(error)
        faulty = [error for error in errors if not isinstance(error, NotAStrategy)]
        if len(readings) + len(faulty) > 1:
            raise InputError("it holds several tables. Keep one, or call one of them q.")
        if not readings:
            raise next((error for error in faulty + errors if error.args), NotAStrategy(_NOTHING))
        return readings[0]

    def _tables_in(self, grids: list[Grid], found: Findings) -> Iterator[Rows]:
        """Read each grid in the way that its contents allow. A chart's cells go to the findings."""
        charts = [
            grid
            for grid in grids
            if len(grid.rows) < _LONGEST_CHART and len(grid.rows[0]) <= 100 and not self.own_parts
        ]
        # A block of pairs reads both ways, so one sheet that is transposed turns them all.
        transposed = any(is_transposed(grid) and not has_upcard_header(grid) for grid in charts)
        for grid in grids:
            kind = kind_in_name(grid.name) if len(grids) > 1 else None
            turned = (
                grid.sideways() if transposed or len(grid.rows[0]) > 100 > len(grid.rows) else grid
            )
            if grid in charts and has_upcard_header(turned, kind):
                find_cells(turned, kind, [], found)
            elif grid in charts and (header := implied_header(grid, charts, self.layout, found)):
                find_cells(grid, kind, header, found)
            else:
                yield from read_columns(
                    grid if grid in charts else turned, kind, self.own_parts, found
                )

    def _is_policy(self, found: Findings) -> bool:
        """Whether a chart's cells are rather a policy: numbered actions, or no soft hands."""
        texts = {cell.text.lower() for cell in found.cells} - {"", "-"}
        legend = found.legend(texts, self.layout)
        codes = {legend.get(text) or code_in(text) for text in texts}
        hands = {cell.rows for cell in found.cells}
        if not texts or any(rows is None or len(rows) > 1 for rows in hands):
            return False
        if all(re.fullmatch(r"-?\d+|true|false", text) for text in texts):
            return len(texts) <= len(ACTIONS) and (None in codes or codes <= {"H", "S"})
        return codes <= {"H", "S"} and {rows[0].kind for rows in hands if rows} == {"hard"}

    def read_table(self, table: Any, found: Findings) -> Reading:
        """Read a Q table or a policy from its columns, an array or a listing."""
        layout, default = self.layout, self.default
        declared = ("own",) * self.own_parts or (layout.part_names if layout.state else ())
        if isinstance(table, Rows):
            declared = () if table.had_labels else declared
            fill = default if isinstance(default, int | float) else 0
            listings = [listing_of(table, declared, fill, found)]
        else:
            listings = [table] if isinstance(table, Listing) else listings_of_array(table, declared)
        if self.own_parts:
            policy = table_by_observation(listings[0], layout, default, found)
        else:
            policy, layout = table_of(listings, layout, default, found, self.training)
        if "other" in declared:
            layout = layout.model_copy(update={"state": declared})
            found.notes.append("Entries that differ only in an ignored part are averaged.")
        policy.source, policy.training = self.source, self.training
        policy.default = "fixed" if listings[0].is_array or default is not None else "none"
        return Reading(policy, layout, tuple(found.notes))


def _default_of(table: Any) -> tuple[Any, bool]:
    """Return a `defaultdict`'s entry for a state that it lacks, and whether that is fixed."""
    factory = getattr(table, "default_factory", None)
    if not factory:
        return None, isinstance(table, defaultdict) or not hasattr(table, "__missing__")
    entry = plain(factory())
    if hasattr(entry, "default_factory"):
        return _default_of(entry)
    is_fixed = all(str(plain(factory())) == str(entry) for _ in range(30))
    return (entry if is_fixed else None), is_fixed


def _blank_listing(default: Any) -> Listing:
    """Stand in for a dict that has no entries yet, with one for a hand that is bust."""
    is_policy = isinstance(default, int | str)
    actions = tuple(map(str, range(len(default) if np.ndim(default) else len(ACTIONS))))
    values = np.zeros((1, len(actions)))
    return Listing(
        np.array([[22, 1, 0, 1]]), (*OBSERVATIONS[3], "may_hit"), values, actions, is_policy
    )


def _rekeyed(table: Any, layout: Layout) -> tuple[dict[Any, Any], Layout]:
    """Apply a layout's function to each key of a dict, or to each index of an array."""
    if isinstance(table, np.ndarray):
        shape = table.shape[: -1 if table.shape[-1] <= len(ACTIONS) else None]
        table = {at if len(at) > 1 else at[0]: table[at] for at in np.ndindex(shape)}
    if not isinstance(table, Mapping):
        raise InputError("a state that is a function needs a dict or an array. List the parts.")
    # Several keys may have the same parts, so each gets a number of its own as a part to ignore.
    entries = {(*layout.parts(key).values(), at): table[key] for at, key in enumerate(table)}
    state = (*layout.parts(next(iter(table))), "other") if table else None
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
    layout = layout or Layout()
    path = Path(source) if isinstance(source, str | Path) else None
    own_parts = 0 if observation is None else len(own_key(flattened(observation)))
    default, is_fixed = _default_of(source)
    reader = _Reader(str(path or "The table"), layout, own_parts, default, training)
    try:
        if callable(layout.state) and not own_parts:
            source, reader.layout = _rekeyed(source, layout)
        if path and path.suffix.lower() in (".py", ".ipynb"):
            raise NotAStrategy("it is a program, which is not run. Save its Q table as JSON.")
        if path and is_data_file(path):
            reading = reader.read(read_parts(path, reader.settings))
        elif path:
            reading = reader.read([*read_grids(path)])
        elif isinstance(source, Mapping) and all(
            isinstance(entry, Mapping) and not entry for entry in source.values()
        ):
            reader.layout = Layout()
            reading = reader.read_table(_blank_listing(default), Findings())
            reading.policy.rows.clear()  # type: ignore[union-attr]
        else:
            reading = reader.read(parts_of(source, "", reader.source, reader.settings))
    except InputError as error:
        if str(error).startswith(reader.source):
            raise
        raise type(error)(about(reader.source, str(error))) from None
    if isinstance(reading.policy, QTable) and not is_fixed:
        reading.policy.default = "random"
    if callable(layout.state):
        return reading._replace(layout=reading.layout.model_copy(update={"state": layout.state}))
    return reading


def read_chart(path: Path) -> Chart:
    """Read a file that must hold a chart, and not a Q table."""
    policy = read_strategy(path).policy
    if not isinstance(policy, Chart):
        raise InputError(f"{path} holds a Q table or a policy. Give a chart here.")
    return policy
