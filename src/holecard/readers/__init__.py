"""Readers for users' charts, Q tables, index tables and ramps.

In reading order:

- `grid`, `workbooks`: text files and spreadsheets become grids of text cells.
- `containers`: dicts, arrays, DataFrames, JSON and NumPy files become grids or arrays.
- `labels`: parsers for one cell, such as an upcard, a hand or an action.
- `layout`: `Layout`, the conventions that a user can declare.
- `reader`: `read_strategy`, the entry point for charts, Q tables and policies.
- `chart`: a grid of hands by upcards becomes a `Chart`.
- `columns`: what each column holds, in a table with a row for each state.
- `conventions`: the layout of a Q table is inferred.
- `qtable`: `QTable`, a table in holecard's conventions, and how it plays.
- `count_tables`, `index_tables`, `ramps`: a counter's index plays and bets.
"""
