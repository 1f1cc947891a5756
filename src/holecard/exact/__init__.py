"""The solver: exact values of the first round from a shoe, by enumerating every hand.

In reading order:

- `dealer`: the probability of each dealer outcome, for many shoes at once.
- `lattice`: the graph of the player's hands, and the backward pass that finds best play.
- `openings`: the values of two-card hands, where splits and the peek come in.
- `costs`: the forward pass, which prices each of a strategy's mistakes.
- `basic`: the derivation of basic strategy.
- `solution`: `Solution`, which puts those together.
- `score`: `Score`, a strategy's value and its mistakes by chart cell.
- `evaluation`: policy evaluation, which gives V and Q of any strategy.
- `values`: values by the states that a user's agent sees, and an agent's error against them.
- `cell_values`: the values of the actions in one cell of a strategy chart.
- `transitions`: a game as a Markov decision process.
- `advice`: the values of the actions on one hand.
"""
