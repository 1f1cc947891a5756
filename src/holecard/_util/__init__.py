"""Plumbing that has nothing to do with blackjack.

- `errors`: the exceptions that holecard raises.
- `validation`: argument checking, on top of pydantic.
- `files`: reading within limits, and writing without losing anything.
- `compiled`: the Numba decorators, and their cache.
- `numba_tuning`: changes to Numba that make it compile and load sooner.
- `parallel`: seeded jobs on threads.
- `intervals`: confidence intervals over seeds.
- `process`: signals and the standard streams.
- `modules`: importing a user's Python file.
- `version`: the version, and a digest of the source.
"""
