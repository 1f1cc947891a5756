"""Numbers and long tables as text, and the definitions that many reports repeat."""

from collections.abc import Mapping, Sequence

from holecard.report.blocks import Block, Note, Table

_PREVIEW_ROWS = 10
REGRET_DEFINITION = (
    "Regret is how much less a strategy earns than optimal play. "
    "It is given in points: one point is 1% of the bet."
)
SCORE_DEFINITION = (
    "SCORE is the win per 100 rounds of a bankroll of 10,000 that is bet so as to grow fastest."
)


def decimal(value: float, places: int) -> str:
    """Format a number to this many decimal places, with a true minus sign."""
    return f"{value:z.{places}f}".replace("-", "−")


def percent(value: float, places: int = 4) -> str:
    """Format a share of the bet as a signed percentage: -0.0033 is `−0.3300%`."""
    return f"{100 * value:+.{places}f}%".replace("-", "−")


def points(value: float) -> str:
    """Format an amount in bets as percentage points of a bet, with no unit: 0.0033 is `0.3300`."""
    places = 4 if abs(value) >= 1e-5 or abs(value) < 1e-12 else 6
    return decimal(100 * value, places)


def plural(number: int, noun: str) -> str:
    """Format a number of things: `1 round` or `2,000 rounds`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def preview_blocks(rows: Sequence[Mapping[str, object]]) -> list[Block]:
    """Return report blocks that preview a long table: its first ten rows, and a note on the rest.

    Each of `rows` is a dict from column name to value. A column that is empty in every row is left
    out.
    """
    columns = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
    first = [[_cell(row[name]) for name in columns] for row in rows[:_PREVIEW_ROWS]]
    note = f"These are {len(first)} of its rows. pandas.DataFrame(result.rows) has them all."
    return [Table(columns, first, text_columns=0), Note(note)]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return decimal(value, 4)
    return "" if value is None else str(value)
