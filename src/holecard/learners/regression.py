"""Learning to count: policy iteration by least squares on the returns of rounds played.

Given: the cards seen since the shuffle, how many of each a deck holds, and each hand's reward;
with a system, only that system's count. Averages kept apart for each count would stay noise, so
each action's return is regressed on the features. Play explores once a round, among the actions
near the best, and "near" narrows as the batches grow.
"""

from collections.abc import Callable

import numpy as np

from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.learners.linear import EXPLORE, Evidence, new_player, no_evidence, play_linear
from holecard.support.compiled import Array
from holecard.support.threads import in_order, portions

BATCHES = 10  # Each twice the one before.
NEAR = np.geomspace(0.5, 0.015, BATCHES)  # Half the gap within which an action is still tried.
FADE = 0.7  # Older returns came from worse play.
RIDGE = 2000.0  # Draws each slope towards 0, like this many samples one unit out.
JOB = 2**21


def symmetric(lower: Array) -> Array:
    """The whole matrix of each `Evidence` triangle."""
    return lower + np.tril(lower, -1).swapaxes(-1, -2)


def least_squares(lower: Array) -> Array:
    """The weights for each `Evidence` triangle. The constant is all but free of the ridge."""
    sums = symmetric(lower)
    penalty = np.diag([1e-3] + [RIDGE] * (sums.shape[-1] - 2))
    return np.linalg.solve(sums[..., :-1, :-1] + penalty, sums[..., :-1, -1:])[..., 0]


class Regression:
    def __init__(
        self,
        rules: Rules,
        system: System,
        seed: int,
        workers: int | None,
        played: Callable[[int], None],
    ) -> None:
        self.rules, self.system, self.seed, self.workers = rules, system, seed, workers
        self.features = 2 if any(system.tags) else 11
        self.player, self.evidence = new_player(self.features), no_evidence(self.features)
        self._played, self._batches = played, 0

    def play(self, rounds: int, mode: int, reach: Array | None = None) -> Evidence:
        """A batch of rounds on shoes that no other batch sees."""
        self._batches += 1
        total = no_evidence(self.features)

        def job(numbered: tuple[int, int]) -> Evidence:
            seed = self.seed, self._batches, numbered[0]
            return play_linear(self.rules, self.system, self.player, seed, numbered[1], mode, reach)

        for evidence in in_order(job, enumerate(portions(rounds, JOB)), self.workers):
            for sums, more in zip(total, evidence, strict=True):
                sums += more
            self._played(int(evidence.sums[:, 0].sum()))
        return total

    def learn_plays(self, rounds: int) -> None:
        ends = rounds * (2 ** np.arange(BATCHES + 1) - 1) // (2**BATCHES - 1)
        for size, near in zip(np.diff(ends).tolist(), NEAR, strict=True):
            tried = self.evidence.plays[..., 0, 0]
            batch = self.play(size, EXPLORE, near + 4 / np.sqrt(tried + 1))
            plays, insurance = self.evidence.plays, self.evidence.insurance
            plays[:] = FADE * plays + batch.plays
            insurance += batch.insurance
            self.player = self.player._replace(
                weights=least_squares(plays),
                mean_square=plays[..., -1, -1] / np.maximum(plays[..., 0, 0], 1e-9),
                insurance=least_squares(insurance),
            )
