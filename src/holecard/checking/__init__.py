"""Checking a home-made blackjack environment from outside, through `reset` and `step`.

In reading order:

- `check`: `holecard.check`, with `result` for what it returns and `loading` for `FILE.py:Name`.
- `session`: the stages of a check.
- `guard`: running the user's code in silence, and stopping it if it hangs.
- `adapter`: Gymnasium's interface for an environment that has any other, which `probing` finds.
- `play`: playing rounds and recording them, with `counts` for the table of transition counts.
- `reading`: decoding observations, with `fields` for the ways to store a number or a hand.
- `inference`: choosing among those fields, and finding the actions that hit and stand.
- `steps`: the recorded rounds in blackjack's terms.
- `analysis`: the order of the tests, which are in these modules:
    - `impossible`: events that no game allows.
    - `dependence`: leaks, and state that survives `reset`.
    - `cards`: the deck and the shoe.
    - `settlement`: the dealer and the payoffs.
    - `options`, `splits`: doubling and surrender; splitting.
- `model`, `misfit`: the odds that a game predicts, and the test of counts against them.
- `rules`: the `Rules` that are nearest to the fitted game.
"""
