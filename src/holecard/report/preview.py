"""The first rows of a long data table, as blocks for a report."""

from collections.abc import Mapping, Sequence

from holecard.report.blocks import Block, Note, Table

PREVIEW_ROWS = 10


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}".replace("-", "−")
    return "" if value is None else str(value)


def preview_blocks(rows: Sequence[Mapping[str, object]]) -> list[Block]:
    """Show the first of a result's `rows`, without the columns that are empty in all of them."""
    columns = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
    first = [[_cell(row[name]) for name in columns] for row in rows[:PREVIEW_ROWS]]
    note = f"These are {len(first)} of its rows. pandas.DataFrame(result.rows) has them all."
    return [Table(columns, first, text_columns=0), Note(note)]
