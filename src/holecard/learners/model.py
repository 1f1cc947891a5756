"""The default learner: count what happens, plan on the counts, explore where they leave doubt.

Given: the cards on the table, and how hands add up and are paid. Not given: the chance of any
card. Every card drawn and every dealer's hand feed one pooled model, which prices all actions in
all states after a few thousand rounds. That model is only a prior. Each state's own counts outgrow
it, since pooling erases the effects of card removal by which a player can beat the printed chart.
"""

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import BUST, NEXT, PAIR
from holecard.game.house import DEALER_NATURAL
from holecard.game.situations import FROM_SPLIT, HAND, situations
from holecard.learners.base import BatchLearner
from holecard.learners.choices import new_dice, sampled
from holecard.learners.counts import (
    AFTER_SPLIT,
    NO_ROOM,
    SUCCESSORS,
    count_steps,
    empty_pool,
    no_counts,
    pool_rounds,
)
from holecard.learners.states import NONE
from holecard.learners.steps import Seen, Steps
from holecard.support.checks import Share
from holecard.support.compiled import Array

PRIOR_WEIGHT = 10_000.0  # The pooled model counts for this many of a state's own visits.
DOUBT = 2.0  # An action this many standard errors behind is tried 1/e as often as the best.
SPREAD = np.array([1.0, 1.0, 2.0, 0.1, 2.0])  # Roughly, by action: the bets that are at stake.
GROWTH = 0.25  # A plan lasts until experience has grown by this share.
POOLED = 2**24  # After so many rounds the pool knows enough.


class Model(BatchLearner):
    discount: Share = 1.0
    exploration: Share | None = None

    knows_rules, observes = True, ("total", "composition")
    default_rounds = 600_000_000

    def start(self) -> None:
        states, self.house = self.game.states, self.game.house
        self.counts, self.pool = no_counts(len(states)), empty_pool()
        self.q, self.dice = np.zeros(states.legal.shape), new_dice(self.rng)

        # Where each successor leads follows from how hands add up.
        self.hand, self.from_split = HAND[states.situation], FROM_SPLIT[states.situation]
        pair = PAIR[self.hand]
        self.leads_to = np.column_stack([NEXT[self.hand, 1:], NEXT[pair, 1:], NEXT[pair, pair]])
        by_split = np.arange(SUCCESSORS) >= AFTER_SPLIT
        split_card = pair[:, None] * by_split
        room = (np.arange(SUCCESSORS) < NO_ROOM) & (self.game.max_hands > 2)
        legal = self.house.legal[self.leads_to, split_card, room.astype(int)]
        situation = situations(np.minimum(self.leads_to, BUST - 1), split_card > 0, legal)
        self.chooses = (legal != ONLY_STAND) & ((split_card > 0) == by_split)
        self.successor = states.of[np.where(self.chooses, situation, 0), states.up[:, None]]
        self.chooses &= self.successor != NONE
        self.first_choice = (self.from_split == 0) & states.legal[:, SURRENDER]
        self._plan()

    def batch_size(self) -> int:
        return 500 + int((1 + GROWTH) * self.planned_at) - self.played

    def act(self, seen: Seen) -> Array:
        return sampled(self.dice, self.policy, seen.state)

    def learn(self, steps: Steps) -> None:
        assert steps.cards
        arrays = steps.state, steps.action, steps.reward, steps.following
        count_steps(arrays, steps.cards.hand, self.states.legal, self.settled, self.counts)
        if self.played < POOLED:
            pool_rounds(steps.cards, self.pool)
        if self.batch_size() <= 0:
            self._plan()

    def values(self, seen: Seen) -> Array:
        if self.planned_at < self.played:
            self._plan()
        return self.q[seen.state]

    def _pooled_dealer(self) -> tuple[Array, Array]:
        """By upcard: the chance of each ending once play goes on, and of a natural."""
        naturals = self.pool.naturals
        natural = naturals[:, 1] / np.maximum(naturals.sum(axis=1), 1)
        drawn = self.pool.endings[:, :DEALER_NATURAL] + 1
        unseen = natural[:, None] * (not self.game.peek)
        return np.hstack([(1 - unseen) * drawn / drawn.sum(axis=1, keepdims=True), unseen]), natural

    def _plan(self) -> None:
        """Value iteration on the counts."""
        counts, house, legal, up = self.counts, self.house, self.states.legal, self.game.states.up
        card = (self.pool.cards + 1) / (self.pool.cards + 1).sum()
        endings, natural = self._pooled_dealer()
        standing = house.payoff @ endings.T  # [hand, from a split, upcard - 1]
        if_final = standing[self.leads_to, 1, up[:, None]]

        prior = np.zeros(legal.shape)
        prior[:, STAND] = standing[self.hand, self.from_split, up]
        prior[:, DOUBLE] = 2 * if_final[:, :10] @ card
        prior[:, SURRENDER] = (endings @ house.surrender_payoff)[up]
        # Where the peek waits for the first action, a natural may still end the round after it.
        at_risk = (natural * house.peek_waits)[up, None] * self.first_choice[:, None]
        to_natural = house.payoff[self.hand, :1, DEALER_NATURAL].repeat(5, axis=1)
        to_natural[:, SURRENDER] = house.surrender_payoff[DEALER_NATURAL]

        for _ in range(30):
            worth = self.discount * np.where(legal, self.q, -np.inf).max(axis=1)
            onward = np.where(self.chooses, worth[self.successor], if_final)
            prior[:, HIT] = onward[:, :10] @ card
            prior[:, SPLIT] = 2 * onward[:, AFTER_SPLIT:NO_ROOM] @ card
            own, followed = counts.rewards.copy(), counts.moved * onward
            own[:, HIT] += followed[:, :AFTER_SPLIT].sum(axis=1)
            own[:, SPLIT] += followed[:, AFTER_SPLIT:].sum(axis=1)
            pooled = prior + at_risk * (to_natural - prior)
            q = legal * (own + PRIOR_WEIGHT * pooled) / (counts.tried + PRIOR_WEIGHT)
            change, self.q = np.abs(q - self.q).max(), q
            if change < 1e-5:
                break

        self.planned_at, self.policy = self.played, self._exploring()
        self.settled = (self.policy[:, STAND] >= 0.999) & (self.discount == 1)

    def _exploring(self) -> Array:
        """A policy that tries whatever might be best."""
        legal = self.states.legal
        q = np.where(legal, self.q, -np.inf)
        known = self.counts.tried + min(PRIOR_WEIGHT, 1 + self.played / 20)
        variance = SPREAD**2 / known
        best = q.argmax(axis=1, keepdims=True)
        gap = np.take_along_axis(q, best, 1) - q
        odds = np.exp(-(gap**2) / (variance + np.take_along_axis(variance, best, 1)) / DOUBT**2)
        if (epsilon := self.exploration) is not None:
            odds = epsilon * legal / legal.sum(axis=1, keepdims=True)
            odds += (1 - epsilon) * (np.arange(5) == best)
        return odds / odds.sum(axis=1, keepdims=True)
