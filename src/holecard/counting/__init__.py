"""Card counting: what a counter wins, how to bet, which indices to learn, and learned counters.

In reading order:

- `count`: the function `count`, which plans a run, plays it and saves it.
- `betting`: the options for bets and money.
- `player`: a counter, and the simulation of its rounds.
- `pricing`: the choice of a bet ramp, and its win rate, SCORE and risk.
- `run`: the result and its report. `sections` has the tables and plots that follow the summary.
- `rank`, `ranking`: the function `rank` and its result.
- `loading`: opens the folder of a run, a ranking or a card.
- `indices`: sets of index plays and their values. `count_model` values every action at every count,
  and `index_search` finds the indices.
- `card`: the function `indices` and the counter's card. `efficiency` has the tags' correlations.
- `learned`, `learned_indices`, `linear`: any learner as a counter.
- `perfect`: play and bets by the exact EV of the cards left.
- `agent`: a user's own agent on `Counting-v0`.
"""
