"""Card counting: what a counter wins, how to bet, which index plays to learn, and learned counters.

A counter keeps a count of the cards seen. A bet ramp gives the bet at each count, and an index play
changes one decision from a certain count up. SCORE, 10⁶ (win rate / standard deviation)², compares
counters at equal risk. The modules, in reading order:

- `count`: the function `count`, which plans a run, plays it and saves it.
- `betting`: the options for bets and money.
- `player`: a counter, and the simulation of its rounds.
- `pricing`: the choice of a bet ramp, and its win rate, SCORE and risk.
- `run`: the result and its report. `sections` has the tables and plots that follow the summary.
- `rank`, `ranking`: the function `rank`, which compares several counters or games, and its result.
- `loading`: opens the folder that `count`, `rank` or `indices` saved.
- `indices`: sets of index plays and their values. `count_model` values every action at every count,
  and `index_search` finds the indices.
- `card`: the function `indices` and the counter's card, a sheet of what to memorise. `efficiency`
  measures how well a system's tags (the values that it gives the cards) track the cards' effects.
- `learned`, `learned_indices`, `linear`: counters trained by reinforcement learning.
- `perfect`: play and bets by the exact EV of the cards left.
- `agent`: a user's own agent on `Counting-v0`.
"""
