"""`model`, the default learner: estimate a model of the game from experience, and plan with it.

This is model-based reinforcement learning (Sutton and Barto, chapter 8). The learner knows how
hands add up and are paid, and sees the cards on the table. It is not given the probability of any
card, nor the size of the shoe. It estimates both from the three cards that each round deals face
up:

- The probability of a card is how often it was dealt.
- The depletion, one card's share of the shoe, shows in how seldom two of those cards match. It
  gives the effects of card removal, by which a player can beat the printed chart.

Only those three cards are used, since no decision and no stopping rule can bias them. They are
equally informative whatever is played, so the learner need not explore. `planning.Planner` turns
the estimates into action values, by dynamic programming (chapter 4).
"""

from abc import abstractmethod
from typing import Self

import numpy as np

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.hands import CARDS, TWO_CARDS
from holecard.learners.interface import BatchLearner, Cards, Seen, Steps, every_state
from holecard.learners.planning import Planner

POLICY_GROWTH = 16  # The behaviour policy is renewed when experience has grown by this factor.
MAX_DEPLETION = 0.1  # The largest estimate of one card's share of the shoe.
PRIOR_CARDS = 1e-3  # Each card is counted this often in advance, so that none is impossible.

FACE_UP = 3  # A deal is the player's two cards and the upcard.
DEALS = (CARDS[: TWO_CARDS.stop, None] + np.eye(10)).reshape(-1, 10)  # [deal, card - 1]
# [deal]: the share of its pairs of cards that have the same value
_MATCHING = (DEALS * (DEALS - 1)).sum(axis=1) / (FACE_UP * (FACE_UP - 1))


def deal_numbers(cards: Cards) -> Array:
    """Return each round's row in `DEALS`, which stands for its first three face-up cards."""
    return cards.dealt.astype(np.intp) * 10 + cards.upcard - 1


class ModelBasedLearner(BatchLearner):
    """The base class of the learners that estimate card probabilities and plan with them.

    `Model` plays every round from a full shoe. The subclasses in `model_counting` count cards.
    """

    knows_rules = True

    def start(self) -> None:
        """Create the dynamic-programming planner, and an empty tally of the initial deals.

        A deal is a combination of the player's two cards and the dealer's upcard.
        """
        self.planner, self.deals = Planner(self.game), np.zeros(len(DEALS))
        self.planned_at = self.policy_at = -1

    def act(self, seen: Seen) -> Array:
        """Choose the actions that were estimated to be best when the policy was last renewed.

        The learner learns only from the initial deal, which its actions do not affect, so it saves
        time by seldom renewing the policy that it trains with.
        """
        if self.played > POLICY_GROWTH * self.policy_at:
            self.policy = every_state(self.states).best(self._behaviour_values())
            self.policy_at = self.played
        return self.policy[seen.state]

    def learn(self, steps: Steps) -> None:
        """Tally each round's initial deal: the player's two cards and the dealer's upcard."""
        assert steps.cards
        self.deals += np.bincount(deal_numbers(steps.cards), minlength=len(DEALS))

    def _mean_probabilities(self) -> Array:
        cards = self.deals @ DEALS + PRIOR_CARDS
        return cards / cards.sum()

    def _depletion(self, match_if_independent: float) -> float:
        """Estimate the fraction of the shoe that a single card makes up, such as 1/52 for one deck.

        Two cards dealt without replacement have the same value less often than two independent
        draws would, and the shortfall is proportional to that fraction.

        Args:
            match_if_independent: The probability that two independent draws have the same value.
        """
        match = self.deals @ _MATCHING / max(self.deals.sum(), 1)
        depletion = (match_if_independent - match) / max(1 - match, 1e-9)
        return float(np.clip(depletion, 0, MAX_DEPLETION))

    def _up_to_date(self) -> Self:
        """Return `self`, after refitting its model and action values to any new rounds."""
        if self.planned_at < self.played:
            self._plan()
            self.planned_at = self.played
        return self

    @abstractmethod
    def _plan(self) -> None:
        """Estimate the card probabilities, and compute the action values from them."""

    @abstractmethod
    def _behaviour_values(self) -> Array:
        """Return the action values, [state, action], whose best actions are played in training."""


class Model(ModelBasedLearner):
    """The default learner, which estimates the card probabilities and plans by dynamic programming.

    Attributes:
        discount: The discount rate γ.
        exploration: The probability ε of a random action in training. It changes what is won
            meanwhile, but the learner has no need to explore.
    """

    discount: Proportion = 1.0
    exploration: Proportion | None = None

    observes = ("total", "composition")
    default_rounds = 1_000_000

    def start(self) -> None:
        """Create the planner with this learner's discount rate, and an empty tally of the deals."""
        super().start()
        self.planner.discount = self.discount

    def batch_size(self) -> int:
        """Return how many rounds to play side by side: about as many as have been played so far."""
        return 16 + self.played

    def act(self, seen: Seen) -> Array:
        """Choose the best action by the estimates or, with probability `exploration`, any one."""
        actions = super().act(seen)
        if not self.exploration:
            return actions
        explores = self.rng.random(len(actions)) < self.exploration
        return np.where(explores, seen.best(self.rng.random(seen.legal.shape)), actions)

    def values(self, seen: Seen) -> Array:
        """Return each decision's action values, first planning again if there are new rounds."""
        return self._up_to_date().q[seen.state]

    def _plan(self) -> None:
        probabilities = self._mean_probabilities()
        depletion = self._depletion(np.sum(probabilities**2))
        self.q = self.planner.action_values(probabilities, depletion)

    def _behaviour_values(self) -> Array:
        return self._up_to_date().q
