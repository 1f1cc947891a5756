"""The one entry point for a user's chart, Q table or policy, in a file or in memory.

`read_strategy` converts its input in these steps:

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
    Collected,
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
from holecard.readers.values import V_NAME, Misfit, closest_table
from holecard.strategy.chart import Chart

SUFFIXES = (*DATA, *WORKBOOKS, *TEXTS)  # Of the files that may hold a strategy.

_POLICY_NAME = re.compile(r"(?i)pi|(basic|optimal|best)?[\W_]?(policy|strategy|chart)")
# A sheet or an entry with such a name belongs to the chart, so skipping it would be an error.
_PLAY_NAME = r"(?i)(pairs?|splits?|doubles?|surrenders?)([\W_]|ting|$)"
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
    """The result of reading a user's strategy: the chart or table, and how it was interpreted.

    Attributes:
        policy: The chart, or the `QTable` for a Q table or a learned policy.
        layout: The conventions that were used, whether declared or inferred, such as the order of
            the actions and of the fields in a state.
        notes: Sentences that tell the user what was inferred.
    """

    policy: Chart | QTable
    layout: Layout
    notes: tuple[str, ...]


def is_table(given: object) -> bool:
    """Return whether `given` is an in-memory container that `read_strategy` can try to read.

    That is a dict, a list, a tuple, an array, a tensor, a DataFrame or a Series.
    """
    is_tensor = hasattr(given, "requires_grad") and not callable(given)
    return isinstance(given, Mapping | np.ndarray | list | tuple) or is_pandas(given) or is_tensor


def _as_array(member: Member) -> Member:
    """Convert a grid of text cells to a numeric array, if it is a Q table saved as a bare matrix.

    In such a file, a state is given by a cell's position and is not written out. So the grid must
    hold only numbers, with no header of upcards, and have over 40 rows of at most 2 columns, or at
    most 40 rows of 10 or more columns. Otherwise `member` is returned unchanged.
    """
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
    """Turns the grids and arrays from one file, folder or Python object into a chart or Q table.

    Each grid or array is called a member: a sheet of a workbook, a file in a folder, or a named
    entry of a dict.
    """

    source: str
    layout: Layout
    foreign_parts: int  # If keys are an unknown environment's observations, their length. Else 0.
    default: Any  # The entry for a state that the table lacks.
    training: bool
    misfit: Misfit | None  # Given only if the table holds estimates of known values.
    settings: list[list[str]] = field(default_factory=list)  # Lines from beside the table.

    def read(self, given: Iterable[Member]) -> Reading:
        """Find the strategy among the grids and arrays (the members) of one file or container.

        A file may hold several things, such as a Q table, visit counts and a policy. A member with
        a name like `q` is preferred. Otherwise all are read together, as the sheets of one chart
        must be. If that fails, a member with a name like `policy` is read alone.
        """
        members = [
            _as_array(member)
            for member in given
            if isinstance(member, NamedArray) or any(map(any, member.rows))
        ]
        if len(members) < 2 or all(
            kind_in_name(member.name) or _POLICY_NAME.fullmatch(member.name) for member in members
        ):
            return self._read_together(members)
        if reading := self._read_named(members, Q_NAME):
            return reading
        if self.misfit and (reading := self._read_named(members, V_NAME)):
            return reading
        try:
            return self._read_together(members)
        except InputError:
            if reading := self._read_named(members, _POLICY_NAME):
                return reading
            raise

    def _read_named(self, members: list[Member], name: re.Pattern[str]) -> Reading | None:
        """Read the first table that has a matching name and holds a strategy, or return None.

        Args:
            members: The tables in one file or container, such as a workbook's sheets or a dict's
                named arrays.
            name: A regex for the whole name, such as one that matches `q` and `q_table`.
        """
        for member in members:
            with suppress(NotAStrategy):
                if name.fullmatch(member.name):
                    return self._read_together([member], f"It is the table called {member.name!r}.")
        return None

    def _read_together(self, members: list[Member], *notes: str) -> Reading:
        """Read grids and arrays as sections of one chart, or else find the one Q table among them.

        If the grids hold a chart's cells, those are assembled into a `Chart`. Otherwise each table
        and array is tried as a Q table or a policy, and exactly one must hold a strategy. An
        ordinary dict of Q values has no chart cells, so it takes this second branch, to
        `read_table`.

        Args:
            members: The grids of text cells and the arrays to read.
            notes: Sentences for the user, to include in the result's notes.
        """
        found = Collected(remarks=[(self.source, line) for line in self.settings], notes=[*notes])
        grids = [member for member in members if isinstance(member, Grid)]
        tables: list[Any] = self._tables_in(grids, found)
        places = {cell.where for cell in found.cells}
        resolve_labels(found)
        if found.cells and not (self.misfit or self._is_policy(found)):
            for member in members:
                is_read = isinstance(member, Grid) and any(
                    at.startswith(member.source) for at in places
                )
                if re.match(_PLAY_NAME, member.name) and not is_read:
                    found.fault(
                        f"{self.source}: the section {member.name!r} has no rows of actions by "
                        "upcard. Write it as the other sections are written, or remove it."
                    )
            chart = assemble_chart(found, self.layout, self.source)
            return Reading(chart, self.layout, tuple(dict.fromkeys(found.notes)))
        # Any cells that are left are a policy, laid out as a chart.
        if cells := [cell for cell in found.cells if cell.text not in ("", "-")]:
            actions = Column("action", tuple(cell.text for cell in cells), "action")
            tables = [labelled_rows(cells, [actions], found)]
        found.raise_faults(NotAStrategy if 0 < len(cells) < 50 else InputError)

        # Q tables and policies are read here. Tables that are no strategy at all are passed over.
        results: list[Reading | InputError] = []
        cause = None
        for table in tables + [
            member.array for member in members if isinstance(member, NamedArray)
        ]:
            try:
                results.append(
                    self.read_table(table, Collected(remarks=found.remarks, notes=[*found.notes]))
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

    def _tables_in(self, grids: list[Grid], found: Collected) -> list[Rows]:
        """Separate strategy charts from tables that have a row per state, and return the tables.

        Args:
            grids: The text cells of each sheet or file. A grid with a header of upcards, or whose
                rows end in ten actions, is a chart. Any other goes to `read_columns`, as does the
                grid of an ordinary dict of Q values, and any with 2,000 rows or more.
            found: Receives the cells of the charts.
        """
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
            if grid not in charts:  # A very wide grid has a column for each state.
                lists.append(
                    (grid.sideways() if len(grid.rows[0]) > 100 > len(grid.rows) else grid, kind)
                )
            elif has_upcard_header((turned := grid.sideways() if transposed else grid).rows, kind):
                find_cells(turned, kind, [], found)
            elif header := implied_header(grid, charts, self.layout, found):
                find_cells(grid, kind, header, found)
            else:  # A row for each state, as from an ordinary dict of Q values.
                lists.append((grid, kind))
        return [*read_columns(lists, self.foreign_parts, found)]

    def _is_policy(self, found: Collected) -> bool:
        """Return whether a grid of hands by upcards is an RL agent's policy, and not a full chart.

        `found` holds the grid's cells. A policy has one row for each hand, with no ranges such as
        13-16. Its cells are either up to five numbers, unless a legend gives them a chart's other
        actions, or only hit and stand on hard totals. The distinction matters because a strategy
        chart is refused if it lacks soft hands, and a policy need not be.
        """
        texts = {cell.text.lower() for cell in found.cells} - {"", "-"}
        legend = found.legend(texts, self.layout)
        codes = {legend.get(text) or code_in(text) for text in texts}
        hands = {cell.rows for cell in found.cells}
        if not texts or any(rows is None or len(rows) > 1 for rows in hands):
            return False
        if all(re.fullmatch(r"-?\d+|true|false", text) for text in texts):
            return len(texts) <= len(ACTIONS) and (None in codes or codes <= {"H", "S"})
        return codes <= {"H", "S"} and {rows[0].kind for rows in hands if rows} == {"hard"}

    def read_table(self, table: Any, found: Collected) -> Reading:
        """Read one Q table or policy, and infer the conventions that the user has not declared.

        Args:
            table: Columns of text (`Rows`), an array with an axis for each field of the state, or
                keys and values that are already parsed (`Listing`).
            found: The text around the table, which may hold a legend. It receives faults and notes.
        """
        layout, default = self.layout, self.default
        declared = ("foreign",) * self.foreign_parts or (layout.part_names if layout.state else ())
        if isinstance(table, Rows) and table.had_labels:
            declared = ()
        if "other" in declared:
            found.notes.append("Entries that differ only in an ignored part are averaged.")
        if self.misfit:
            policy, layout = closest_table(table, declared, layout, default, found, self.misfit)
            return Reading(policy, layout, tuple(found.notes))
        if isinstance(table, Rows):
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
        policy.source, policy.training = self.source, self.training
        policy.default = "fixed" if listings[0].is_array or default is not None else "none"
        return Reading(policy, layout, tuple(found.notes))


def _default_of(table: Any) -> tuple[Any, bool]:
    """Find what a `defaultdict` gives for a missing state, without adding a key to it.

    Returns:
        The default entry, or None if there is none or it varies; and whether a missing state always
        gets the same treatment. That is false for a random factory or a custom `__missing__`, and
        true for an ordinary dict.
    """
    factory = getattr(table, "default_factory", None)
    if not factory:
        return None, isinstance(table, defaultdict) or not hasattr(table, "__missing__")
    entry = to_builtin(factory())
    if hasattr(entry, "default_factory"):
        return _default_of(entry)
    is_fixed = all(str(to_builtin(factory())) == str(entry) for _ in range(30))
    return (entry if is_fixed else None), is_fixed


def _blank_listing(default: Any) -> Listing:
    """Return a placeholder table for an empty dict, such as a Q table before training begins.

    The later steps need at least one row, so the placeholder has a row for a total of 22, which is
    never looked up. `default`, the dict's entry for a missing state, shows the number of actions,
    and whether the dict holds actions or values.
    """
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
    """Decode a table's keys with the function that the user gave as `layout.state`.

    Args:
        table: A dict, or an array whose indices serve as its keys.
        layout: Its `state` maps a key to named fields, such as `total` and `upcard`.

    Returns:
        A dict keyed by tuples of those fields, and a layout that lists the fields' names.
    """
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
    """Load a file or a folder as grids of text cells and arrays, or refuse an unsupported format.

    Args:
        path: A text file, a workbook, a JSON or NumPy file, or a folder of texts and workbooks.
        settings: Receives, as lines of text, what a JSON or NumPy file holds beside its tables.
            Those lines may state the order of the actions.
    """
    suffix = path.suffix.lower()
    if suffix in _PROGRAMS:
        raise NotAStrategy("it is a program, which is not run. Save its table as JSON or CSV.")
    if is_data_file(path):
        return read_data(path, lambda data: members_of(data, settings, str(path)))
    if suffix in _OTHER_FORMATS:
        raise NotAStrategy(f"{suffix} files are not read. Save its table as CSV, .xlsx or JSON.")
    return read_grids(path)


def read_strategy(
    source: Any,
    layout: Layout | None = None,
    observation: Any = None,
    training: bool = False,
    misfit: Misfit | None = None,
) -> Reading:
    """Read a user's chart, Q table or policy from a file or a Python object, without changing it.

    Args:
        source: The path of a file, or of a folder that holds one chart in several files; or a dict,
            an array, a tensor, a nested list, a DataFrame or a Series.
        layout: Conventions, such as the order of the actions, to use in place of inferred ones.
        observation: A sample observation, if the table is for an environment whose observations are
            not holecard's or Gymnasium's. Keys are then matched with such observations as they are,
            and are not decoded into a total, an upcard and so on.
        training: Whether the table is still being learned, so that gaps and poor play are normal.
        misfit: For a table of V or Q that estimates known values, a function that gives a
            `QTable`'s error against them. The conventions are then inferred from that error.

    Raises:
        NotAStrategy: If the source holds no strategy at all.
        InputError: If it holds one with faults, or one whose layout is ambiguous.
    """
    layout = layout or Layout()
    path = Path(source) if isinstance(source, str | Path) else None
    foreign_parts = 0 if observation is None else len(observation_key(flattened(observation)))
    default, is_fixed = _default_of(source)
    reader = _Reader(str(path or "The table"), layout, foreign_parts, default, training, misfit)
    try:
        if callable(layout.state) and not foreign_parts:
            source, reader.layout = _rekeyed(source, layout)
        if path:
            reading = reader.read(_members_of_file(path, reader.settings))
        elif (
            not misfit
            and isinstance(source, Mapping)
            and all(isinstance(entry, Mapping) and not entry for entry in source.values())
        ):
            # The dict has no entries yet. Read a placeholder row, and then remove it.
            reader.layout = Layout()
            reading = reader.read_table(_blank_listing(default), Collected())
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
