"""`model` as a counter: it learns how the chance of each card goes with what it sees, and plans.

Given: the count, or the cards unseen, before each deal and at each choice; the cards on the table;
how hands add up and are paid. Not given: the chance of any card, the deck or the tags. It goes by
the three cards that each round shows first, since no choice and no stopping rule biases those.
They tell the same whatever is played, so it never explores.
"""

from abc import abstractmethod
from typing import Self

import numpy as np

from holecard._util.compiled import Array
from holecard.game.hands import CARDS, TWO_CARDS
from holecard.learners.interface import BatchLearner, Seen, Steps, every_state
from holecard.learners.planning import Planner

SHOWN = 3  # Cards in a round's deal that lie face up.
BATCHES = 500  # At least, so that even a short run deals its shoes to the cut card.
GROWTH = 16  # Its play lasts until experience has grown so many times.
MOST_DEPLETION = 0.05
DEALS = (CARDS[: TWO_CARDS.stop, None] + np.eye(10)).reshape(-1, 10)  # [deal, card - 1]
_ALIKE = (DEALS * (DEALS - 1)).sum(axis=1) / (SHOWN * (SHOWN - 1))  # [deal]: of its pairs


class PoolingCounter(BatchLearner):
    """What is shared by those who see a count and those who see the shoe."""

    knows_rules, observes = True, ("count", "shoe")
    default_rounds = 50_000_000

    def start(self) -> None:
        self.planner, self.deals = Planner(self.game), np.zeros(len(DEALS))
        self.planned_at = self.chosen_at = -1

    def batch_size(self) -> int:
        return 16 + self.budget // BATCHES

    def act(self, seen: Seen) -> Array:
        if self.played > GROWTH * self.chosen_at:
            self._choose_play()
        return self.play[seen.state]

    def _choose_play(self) -> None:
        """By the chances over all shoes. What it plays only decides which hands it meets."""
        chances = self._mean_chances()
        mix = self.planner.weigh(chances, 0.0)
        (values,) = self.planner.plan(chances[None], 0.0, mix).values
        self.play = every_state(self.states).best(values.repeat(self.states.per_look, axis=0))
        self.chosen_at = self.played

    def learn(self, steps: Steps) -> None:
        assert steps.cards
        deal = steps.cards.dealt.astype(np.intp) * 10 + steps.cards.upcard - 1
        self.deals += np.bincount(deal, minlength=len(self.deals))
        self._pool(steps.cards.before_deal, deal)

    def _mean_chances(self) -> Array:
        cards: Array = self.deals @ DEALS + 1e-3
        return cards / float(cards.sum())

    def _depletion(self, alike_by_chance: float) -> float:
        """Two cards are alike less often than two draws would be if the first were put back."""
        alike = self.deals @ _ALIKE / max(self.deals.sum(), 1)
        depletion = (alike_by_chance - alike) / max(1 - alike, 1e-9)
        return float(np.clip(depletion, 0, MOST_DEPLETION))

    def _planned(self) -> Self:
        if self.planned_at < self.played:
            self._plan()
            self.planned_at = self.played
        return self

    @abstractmethod
    def _pool(self, before_deal: Array, deal: Array) -> None: ...

    @abstractmethod
    def _plan(self) -> None: ...
