"""Checking a home-made blackjack environment from outside, through `reset` and `step`.

In reading order:

- `result`: the `Check` that `holecard.check` returns, and its findings.
- `counts`: the table of transition counts, and the keys that stand for observations.
- `adapter`: Gymnasium's interface for an environment that has any other.
"""
