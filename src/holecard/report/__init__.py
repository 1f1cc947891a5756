"""How results are shown. This package knows nothing of the game.

- `blocks`: the `Report` that every result builds, and the blocks that it is made of.
- `html`: renders a report as a page or a notebook cell.
- `terminal`: renders a report as text.
- `formats`: numbers and long tables as text, and the definitions that many reports repeat.
- `plots`: the style that all plots share.
- `progress`: progress bars for the terminal and for notebooks.
"""
