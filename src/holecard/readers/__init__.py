"""Readers for users' charts, Q tables, card-counting index tables and bet ramps.

Every reader takes the same three steps. The source, a file or a Python object, becomes grids of
text cells. Rows and columns are recognised by their contents, with headings as evidence. The cells
are then parsed, and either give a whole result, with notes on what was inferred, or one refusal
that lists every fault. A declared `Layout` takes the place of inference.

    source -> grids -+- upcards across or down --- cells ---------------------> Chart
                     |                               ^
                     +- a row for each state ---- columns -> Listing -> layout ---> QTable
                     +- counts ------------------ records -> sentences, steps -> indices, ramp

In reading order. Sources and cells:

- `grid`, `workbooks`: text files and spreadsheets become grids, and `Faults` collects problems.
- `containers`: dicts, arrays, DataFrames, JSON and NumPy files become grids or arrays.
- `labels`: parsers for one cell, such as an upcard, a hand, an action or a line of a legend.
- `layout`: `Layout`, the conventions that a user can declare.

Strategies:

- `reader`: `read_strategy`, the entry point. It chooses the way in which each grid is read.
- `chart`: a grid of hands by upcards becomes cells, and cells become a `Chart`.
- `columns`: what each column holds, in a table with a row for each state.
- `conventions`: the possible layouts of a Q table are compared, and one is chosen.
- `qtable`: `QTable`, a table in holecard's conventions, and the actions that it chooses.
- `values`: a table of V or Q that estimates known values is read in the way that fits them best.

Counting:

- `count_tables`: the grammar of counts, and the records of a table of indices or bets.
- `index_tables`, `index_grammar`: each index play (a change of action from some count on) is put
  into a sentence, which is then parsed.
- `ramps`: each record becomes a range of counts and a bet.
"""
