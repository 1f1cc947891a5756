"""The one entry point for a user's chart, Q table or policy, in a file or in memory.

`read_strategy` takes a source through these forms. The modules between need not be read to follow
a table's way from the user to its score.

1. `Grid`s of text cells, or arrays (`grid.py`, `containers.py`). A dict becomes the grid that its
   owner would have written as CSV, so that it is read exactly as that file would be.
2. For a chart, `Cell`s: a hand, an upcard and a code (`chart.py`). These make the `Chart`.
3. For a Q table or a policy, `Rows` whose columns have roles, and then a `Listing` of numbers that
   is still in its owner's conventions (`columns.py`).
4. A `QTable` in holecard's conventions, from the best candidate layout (`conventions.py`).

The result is a `Reading`. Later, `QTable.play` turns the table into a `Strategy` for one game.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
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
from holecard.readers.columns import Column, Listing, Rows, labelled_rows, listing_of, read_columns
from holecard.readers.containers import (
    DATA,
    Q_NAME,
    Member,
    NamedArray,
    NotAStrategy,
    about,
    flattened,
    is_data_file,
    is_pandas,
    members_of,
    read_data,
    to_builtin,
)
from holecard.readers.conventions import listings_of_array, table_by_observation, table_of
from holecard.readers.grid import TEXTS, WORKBOOKS, Grid, read_grids
from holecard.readers.labels import code_in, kind_in_name, observation_key
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable
from holecard.strategy.chart import Chart

SUFFIXES = (*DATA, *WORKBOOKS, *TEXTS)  # Of the files that may hold a strategy.

_POLICY_NAME = re.compile(r"(?i)pi|(basic|optimal|best)?[\W_]?(policy|strategy|chart)")
_PLAY_NAME = (
    r"(?i)(pairs?|splits?|doubles?|surrenders?)([\W_]|ting|$)"  # A chart needs such members.
)
_PROGRAMS = (".py", ".ipynb")
_OTHER_FORMATS = (
    ".yaml",
    ".yml",
    ".toml",
    ".html",
    ".htm",
    ".xml",
    ".pdf",
    ".docx",
    ".png",
    ".jpg",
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


def _as_array(member: Member) -> Member:
    """Return a grid of nothing but numbers as an array, unless its rows could name their states."""
    if isinstance(member, Grid) and not has_upcard_header(member.rows[:5]):
        rows = [*filter(any, member.rows)]
        is_long, width = len(rows) > 40, len(rows[0])
        # A long grid of two columns has no room for states, and a short wide one is a matrix.
        if (is_long and width < 3) or (not is_long and width > 9):
            with suppress(ValueError):
                return NamedArray(member.name, np.array(rows, float))
    return member


@dataclass
class _Reader:
    """Reads the grids and arrays of one source."""

    source: str
    layout: Layout
    foreign_parts: int  # If not 0, keys are a foreign observation, of this many parts.
    default: Any  # The entry for a state that the table lacks.
    training: bool
    settings: list[list[str]] = field(default_factory=list)  # Lines from beside the table.

    def read(self, given: Iterable[Member]) -> Reading:
        """Read the member called `q`, or else all together, or else the one called `policy`."""
        members = [
            _as_array(p) for p in given if isinstance(p, NamedArray) or any(map(any, p.rows))
        ]
        if len(members) < 2 or all(
            kind_in_name(p.name) or _POLICY_NAME.fullmatch(p.name) for p in members
        ):
            return self._read_together(members)
        if reading := self._read_named(members, Q_NAME):
            return reading
        try:
            return self._read_together(members)
        except InputError:
            if reading := self._read_named(members, _POLICY_NAME):
                return reading
            raise

    def _read_named(self, members: list[Member], name: re.Pattern[str]) -> Reading | None:
        """Read the first member that has such a name and holds a strategy."""
        for member in members:
            with suppress(NotAStrategy):
                if name.fullmatch(member.name):
                    return self._read_together([member], f"It is the part called {member.name!r}.")
        return None

    def _read_together(self, members: list[Member], *notes: str) -> Reading:
        """Read the one chart that these members make, or else the one table among them."""
        found = Findings(remarks=[(self.source, line) for line in self.settings], notes=[*notes])
        tables: list[Any] = self._tables_in([p for p in members if isinstance(p, Grid)], found)
        places = {cell.where for cell in found.cells}
        resolve_labels(found)
        if found.cells and not self._is_policy(found):
            for member in members:
                is_read = isinstance(member, Grid) and any(
                    at.startswith(member.source) for at in places
                )
                if re.match(_PLAY_NAME, member.name) and not is_read:
                    found.fault(
                        f"{self.source}: the part called {member.name!r} has no rows of actions by "
                        "upcard. Write it as the other parts are written, or remove it."
                    )
            chart = assemble_chart(found, self.layout, self.source)
            return Reading(chart, self.layout, tuple(dict.fromkeys(found.notes)))
        if cells := [cell for cell in found.cells if cell.text not in ("", "-")]:
            actions = Column("action", tuple(cell.text for cell in cells), "action")
            tables = [labelled_rows(cells, [actions], found)]
        found.raise_faults(NotAStrategy if 0 < len(cells) < 50 else InputError)

        results: list[Reading | InputError] = []  # Of the tables that are meant as strategies.
        cause = None
        for table in tables + [
            member.array for member in members if isinstance(member, NamedArray)
        ]:
            try:
                results.append(
                    self.read_table(table, Findings(remarks=found.remarks, notes=[*found.notes]))
                )
            except NotAStrategy as error:
                cause = cause or str(error)
            except InputError as error:
                results.append(error)
        match results:
            case [Reading() as reading]:
                return reading
            case [InputError() as fault]:
                raise fault
            case []:
                raise NotAStrategy(cause or _NOTHING)
        raise InputError("it holds several tables. Keep one, or call one of them q.")

    def _tables_in(self, grids: list[Grid], found: Findings) -> list[Rows]:
        """Read each grid in the way that its contents allow. A chart's cells go to the findings."""
        charts = [
            grid
            for grid in grids
            if len(grid.rows) < _LONGEST_CHART
            and len(grid.rows[0]) <= 100
            and not self.foreign_parts
        ]
        # A block of pairs reads both ways, so one sheet that is transposed turns them all.
        transposed = any(map(is_transposed, charts))
        lists = []
        for grid in grids:
            kind = kind_in_name(grid.name) if len(grids) > 1 else None
            if grid not in charts:  # It may have a column for each state.
                lists.append(
                    (grid.sideways() if len(grid.rows[0]) > 100 > len(grid.rows) else grid, kind)
                )
            elif has_upcard_header((turned := grid.sideways() if transposed else grid).rows, kind):
                find_cells(turned, kind, [], found)
            elif header := implied_header(grid, charts, self.layout, found):
                find_cells(grid, kind, header, found)
            else:
                lists.append((grid, kind))
        return [*read_columns(lists, self.foreign_parts, found)]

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
        declared = ("foreign",) * self.foreign_parts or (layout.part_names if layout.state else ())
        if isinstance(table, Rows):
            declared = () if table.had_labels else declared
            fill = default if isinstance(default, int | float) else 0
            listings = [listing_of(table, declared, fill, found)]
        else:
            listings = [table] if isinstance(table, Listing) else listings_of_array(table, declared)
        if self.foreign_parts:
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
    entry = to_builtin(factory())
    if hasattr(entry, "default_factory"):
        return _default_of(entry)
    is_fixed = all(str(to_builtin(factory())) == str(entry) for _ in range(30))
    return (entry if is_fixed else None), is_fixed


def _blank_listing(default: Any) -> Listing:
    """Stand in for a dict that has no entries yet, with one for a hand that is bust."""
    is_policy = isinstance(default, int | str)
    actions = tuple(map(str, range(len(default) if np.ndim(default) else len(ACTIONS))))
    values = np.zeros((1, len(actions)))
    return Listing(
        np.array([[22, 1, 0, 1]]),
        ("total", "upcard", "soft", "may_hit"),
        values,
        actions,
        is_policy,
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


def _members_of_file(path: Path, settings: list[list[str]]) -> Iterable[Member]:
    """Open a file or a folder. `settings` receives what nested data holds beside its tables."""
    suffix = path.suffix.lower()
    if suffix in _PROGRAMS:
        raise NotAStrategy("it is a program, which is not run. Save its table as JSON or CSV.")
    if is_data_file(path):
        return read_data(path, lambda data: members_of(data, settings, str(path)))
    if suffix in _OTHER_FORMATS:
        raise NotAStrategy(f"{suffix} files are not read. Save its table as CSV, .xlsx or JSON.")
    return read_grids(path)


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
    foreign_parts = 0 if observation is None else len(observation_key(flattened(observation)))
    default, is_fixed = _default_of(source)
    reader = _Reader(str(path or "The table"), layout, foreign_parts, default, training)
    try:
        if callable(layout.state) and not foreign_parts:
            source, reader.layout = _rekeyed(source, layout)
        if path:
            reading = reader.read(_members_of_file(path, reader.settings))
        elif isinstance(source, Mapping) and all(
            isinstance(entry, Mapping) and not entry for entry in source.values()
        ):
            reader.layout = Layout()
            reading = reader.read_table(_blank_listing(default), Findings())
            reading.policy.rows.clear()  # type: ignore[union-attr]
        else:
            reading = reader.read(members_of(source, reader.settings, reader.source))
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
