"""Goodness-of-fit tests of observed counts against a model, with a bound on false alarms.

Counts are pooled in several ways, such as by total or by upcard. Each pooled count is tested with
the Chernoff bound, which holds for any sample size, and `EVIDENCE` corrects for the number of
tests (Bonferroni). A small tolerance is granted first. It covers a shoe that lasts for several
rounds, whose odds differ a little from a fresh shoe's.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.probabilities import KIND_SOFT, KIND_TOTAL, KINDS, STAGES, kind_of
from holecard.checking.steps import Steps
from holecard.game.hands import card_name

# Minus the log of the level of each one-sided test. A check makes under 20,000 tests that could
# fail, and 20,000 exp(-16.2) is 0.002.
EVIDENCE = 16.2
_FLOOR = 1e-6  # The probability that is granted to an impossible event.
_SHAPE = STAGES, len(KINDS), 10

_HITS, _KIND, _UP = np.indices(_SHAPE)
_FEATURES = {
    "total": KIND_TOTAL[_KIND],
    "soft": KIND_SOFT[_KIND] * 1,
    "low": (KIND_TOTAL[_KIND] < 17) * 1,
    "upcard": _UP + 1,
    "hits": _HITS,
}
_POOLS = [
    (),
    ("soft",),
    ("hits",),
    ("total",),
    ("upcard",),
    ("low", "upcard"),
    ("soft", "total", "hits"),
    ("total", "upcard"),
]


class Discrepancy(NamedTuple):
    """An observed frequency that differs from the model's by more than chance allows.

    Attributes:
        evidence: Minus the log of a bound on its probability.
        pool: The features that the counted hands share, such as `{"total": 18}`.
        outcome: The index of the outcome that was counted.
        trials: The number of such hands.
        seen: The share of them that had the outcome.
        expected: The predicted share.
    """

    evidence: float
    pool: dict[str, int]
    outcome: int
    trials: int
    seen: float
    expected: float

    @property
    def hands(self) -> str:
        """The counted hands in words, such as `soft 18 against 6`."""
        pool = self.pool
        words = [("hard", "soft")[pool["soft"]]] if "soft" in pool else []
        totals = ("totals of 17 or more", "totals below 17")[pool["low"]] if "low" in pool else ""
        words.append(str(pool.get("total", totals or "hands")))
        if "hits" in pool:
            words.append(f"of {pool['hits'] + 2} cards")
        if "upcard" in pool:
            words.append(f"against a dealer's {card_name(pool['upcard'])}")
        return "any hand" if words == ["hands"] else " ".join(words)

    @property
    def figures(self) -> str:
        """The observed and the expected frequency, as a phrase for a finding's message."""
        return f"in {self.seen:.1%} of {self.trials:,} cases, where {self.expected:.1%} is expected"


def _compare(observed: Array, expected: Array, tolerance: float) -> Discrepancy:
    """Return the count in `observed[pool, outcome]` that is least likely, given `expected` counts.

    A pool is a group of hands that are counted together. The result's `pool` holds its index under
    the key "row". `tolerance` is the difference in frequency that is ignored, in standard
    deviations of one trial.
    """
    trials = np.maximum(observed.sum(axis=1, keepdims=True), 1)
    seen, odds = observed / trials, (expected / trials).clip(_FLOOR, 1 - _FLOOR)
    slack = tolerance * np.sqrt(odds * (1 - odds)) * (odds > _FLOOR)
    nearest = np.clip(seen, odds - slack, odds + slack).clip(_FLOOR / 10, 1 - _FLOOR / 10)
    divergence = sum(
        one * np.log(np.maximum(one, 1e-300) / other)
        for one, other in ((seen, nearest), (1 - seen, 1 - nearest))
    )
    row, outcome = np.unravel_index(np.argmax(trials * divergence), seen.shape)
    evidence = float((trials * divergence)[row, outcome])
    shares = float(seen[row, outcome]), float(odds[row, outcome])
    return Discrepancy(evidence, {"row": int(row)}, int(outcome), int(trials[row, 0]), *shares)


def multinomial_discrepancy(observed: Array, odds: Array, tolerance: float) -> Discrepancy | None:
    """Test counts against the probabilities `odds`, and return the worst if it is significant.

    `tolerance` is the difference in frequency that is ignored, in standard deviations of one trial.
    """
    worst = _compare(observed.reshape(1, -1), observed.sum() * odds.reshape(1, -1), tolerance)
    return worst if worst.evidence > EVIDENCE else None


class Tally:
    """A contingency table of steps' outcomes, by the hand and the upcard at which they were taken.

    `counts` is indexed [hits so far, position in `KINDS`, upcard - 1, outcome].

    Args:
        steps: The recorded play.
        rows: A mask of the steps to count. They must come before any action but a hit.
        outcome: The index of each step's outcome.
        outcomes: The number of possible outcomes.
    """

    def __init__(self, steps: Steps, rows: Array, outcome: Array, outcomes: int) -> None:
        valid = (steps.total >= np.where(steps.soft, 12, 4)) & (steps.total <= 21)
        valid &= (steps.upcard >= 1) & (steps.upcard <= 10) & (steps.position < STAGES - 1)
        self._steps, self._rows = steps, np.flatnonzero(rows & valid)
        kind = kind_of(steps.total[self._rows], steps.soft[self._rows])
        self._cell = (steps.position[self._rows] * len(KINDS) + kind) * 10
        self._cell += steps.upcard[self._rows] - 1
        self._outcome = outcome[self._rows]
        counts = np.bincount(self._cell * outcomes + self._outcome, minlength=_UP.size * outcomes)
        self.counts = counts.reshape(*_SHAPE, outcomes)
        self._seen = np.flatnonzero(counts)

    def log_likelihood(self, odds: Array) -> float:
        """Return the counts' log-likelihood under `odds`, probabilities of the same shape."""
        return float(self.counts.ravel()[self._seen] @ np.log(odds.ravel()[self._seen] + _FLOOR))

    def discrepancy(self, odds: Array, tolerance: float) -> Discrepancy | None:
        """Test the counts against the probabilities `odds`, and return the worst fit or None.

        Hands are grouped in each of the ways in `_POOLS`, such as by total. `tolerance` is the
        difference in frequency that is ignored, in standard deviations of one trial.
        """
        used = self.counts.any(axis=-1)
        observed = self.counts[used].astype(float)
        expected = odds[used] * observed.sum(axis=1, keepdims=True)
        worst = None
        for names in _POOLS if used.any() else ():
            code = sum(
                (_FEATURES[name][used] * 32**i for i, name in enumerate(names)), 0 * _UP[used]
            )
            _, example, pool = np.unique(code, return_index=True, return_inverse=True)
            members = (pool == np.arange(len(example))[:, None]) * 1.0
            found = _compare(members @ observed, members @ expected, tolerance)
            if found.evidence > (worst.evidence if worst else EVIDENCE):
                cell = example[found.pool["row"]]
                worst = found._replace(pool={n: int(_FEATURES[n][used][cell]) for n in names})
        return worst

    def example(self, discrepancy: Discrepancy) -> str:
        """Describe a recorded round that illustrates a discrepancy, for a finding's example."""
        rows = (self._outcome == discrepancy.outcome) == (discrepancy.seen > discrepancy.expected)
        for name, value in discrepancy.pool.items():
            rows &= _FEATURES[name].ravel()[self._cell] == value
        return self._steps.example(self._rows[rows])
