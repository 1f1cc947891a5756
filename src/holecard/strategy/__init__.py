"""Ways of playing blackjack.

In reading order:

- `strategy`: `Strategy`, the one table form to which every chart, Q table and agent is converted.
- `cells`: the rows and action codes of a printed chart, and how a strategy is summarised in them.
- `chart`: `Chart`, a printed strategy chart.
- `index_plays`: a strategy together with the deviations that a card counter makes from it.
"""
