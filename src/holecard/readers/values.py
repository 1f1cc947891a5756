"""Reading a table of state values (V) or action values (Q) that estimates known exact values.

Such a table comes from policy evaluation, so it need not play well, and `conventions` cannot judge
its layout by basic strategy. Instead it is read in every way that fits its keys, as V and as Q, and
the readings are compared with the exact values. The usual one is kept unless another is clearly
closer.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from holecard._util.errors import InputError
from holecard.readers.chart import Collected
from holecard.readers.columns import Column, Listing, Rows, listing_of
from holecard.readers.containers import NotAStrategy
from holecard.readers.conventions import listings_of_array, possible_tables, table_by_observation
from holecard.readers.labels import number_in
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable

Misfit = Callable[[QTable], float]  # A table's error against the values that it estimates.

CLEARLY_CLOSER = 0.8  # Noise alone does not bring one fit's error below this share of another's.
V_NAME = re.compile(r"(?i)v[\W_]?(s|pi|star|table)?|(state[\W_]?)?values?|estimate|entry")
_NO_VALUES = (
    "it holds no table of V or Q. Give a value for each state, as in {(13, 2, True): -0.28}, or "
    "for each state and action. Declare unusual keys with layout=holecard.Layout(state=...)."
)


def _as_state_values(table: Any, declared: Sequence[str], found: Collected) -> list[Listing]:
    """Parse a table as one value for each state, or return no listing if it has several.

    The parsers expect a value for each of several actions, so a second action with zeros is added.

    Args:
        table: Columns of text (`Rows`), or an array with an axis for each field of the state.
        declared: The names of the state's fields, if they are known.
        found: Receives faults and notes.
    """
    if "action" in declared:
        return []
    if isinstance(table, Rows):
        if sum(column.role == "action values" for column in table.columns) > 1:
            return []
        named = [column for column in table.columns if V_NAME.fullmatch(column.bare)]
        values = (named or table.columns)[-1]
        if not values.mostly(number_in):
            return []
        # What was taken for an action, as in the key ((12, 5), False), may be the usable ace.
        columns = [
            Column("", column.cells) if column.role == "action" else column
            for column in table.columns
            if column is not values
        ]
        columns.append(values._replace(role="action values"))
        columns.append(Column("", ("0",) * len(values.cells), "action values"))
        listing = listing_of(table._replace(columns=columns), declared, 0, found)
    else:
        listing = listings_of_array(np.stack([table, 0 * table], axis=-1), declared)[0]
    return [replace(listing, actions=("stand", "hit"), has_state_values=True)]


def _as_action_values(
    table: Any, declared: Sequence[str], fill: float, found: Collected
) -> list[Listing]:
    """Parse a table as a value for each state and action, in each way that its shape allows.

    Args:
        table: Columns of text (`Rows`), or an array with axes for the state and the action.
        declared: The names of the state's fields, if they are known.
        fill: The value of an action that has no entry.
        found: Receives faults and notes.
    """
    if isinstance(table, Rows):
        listings = [listing_of(table, declared, fill, found)]
    else:
        listings = listings_of_array(table, declared)
    return [listing for listing in listings if not listing.is_policy]


def _readings(
    listing: Listing, is_foreign: bool, layout: Layout, default: Any, found: Collected
) -> Iterator[tuple[QTable, Layout, list[str]]]:
    """Yield a parsed table under each guess at its conventions, with that layout and its notes.

    Args:
        listing: The table's keys and values.
        is_foreign: Whether the keys are observations to match as they are, with no guessing.
        layout: The conventions that the user has declared.
        default: The entry for a state that the table lacks, or None.
        found: The text around the table, which may state the order of the actions.
    """
    if is_foreign:
        yield table_by_observation(listing, layout, default, found), layout, []
    else:
        yield from possible_tables(listing, layout, default, found)


def closest_table(
    table: Any,
    declared: Sequence[str],
    layout: Layout,
    default: Any,
    found: Collected,
    misfit: Misfit,
) -> tuple[QTable, Layout]:
    """Read a table of V or Q in the most usual layout that is close to the exact values.

    Args:
        table: Columns of text (`Rows`), or an array.
        declared: The names of the state's fields, if they are known. Each is "foreign" if the keys
            are the observations of an environment that holecard does not know.
        layout: The conventions that the user has declared.
        default: The entry for a state that the table lacks, or None.
        found: The text around the table. It receives notes on what was inferred.
        misfit: Gives the error of one reading against the exact values.

    Returns:
        The table, and the layout that was used.
    """
    if not isinstance(table, Rows):  # NaN marks a state that was never visited.
        table = np.where(np.isnan(table), 0, table)
    fits, refusals = [], []
    fill = default if isinstance(default, int | float) else 0
    for parse in (_as_state_values, partial(_as_action_values, fill=fill)):
        own = Collected(remarks=found.remarks)
        try:
            for listing in parse(table, declared, found=own):
                for one, used, notes in _readings(
                    listing, "foreign" in declared, layout, default, own
                ):
                    fits.append((misfit(one), one, used, notes + own.notes))
        except InputError as error:
            refusals.append(error)
    if not fits:
        faults = (error for error in refusals[::-1] if not isinstance(error, NotAStrategy))
        raise next(faults, NotAStrategy(_NO_VALUES))
    least = min(error for error, *_ in fits)
    _, chosen, used, notes = next(fit for fit in fits if CLEARLY_CLOSER * fit[0] <= least)
    if chosen is not fits[0][1]:
        notes = [*notes, "This layout fits the exact values far better than the usual one."]
    found.notes[:0] = notes
    return chosen, used
