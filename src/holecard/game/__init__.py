"""The game of blackjack: its rules, its hands, the shoe, and an engine that plays one round.

In reading order:

- `rules`: the `Rules` model, the presets and rule files.
- `actions`: the five actions, and sets of them as bit masks.
- `hands`: cards, and a numbering of every possible hand.
- `house`: the one statement of the rules of play, as compiled functions and as lookup tables.
- `situations`: a numbering of every choice that a player can face, and its observation.
- `rng`: the random number generator of compiled code.
- `shoe`: shuffling and drawing.
- `table`: the engine, which deals and settles a round.
- `count`: counting systems, and the running and true count.
- `mean_shoe`: the expected composition of the shoe at a given count.
"""
