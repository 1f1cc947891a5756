"""The default learner: count what happens, plan on the counts, explore where they leave doubt.

Given: the cards on the table, and how hands add up and are paid. Not given: the chance of any
card. Every card drawn and every dealer's hand feed one pooled model, which prices all actions in
all states after a few thousand rounds. That model is only a prior. Each state's own counts outgrow
it, since pooling erases the effects of card removal by which a player can beat the printed chart.
"""

import numpy as np

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS, DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import NEXT, PAIR, SIZE, TEN
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, situations
from holecard.learners.experience import (
    AFTER_DOUBLE,
    AFTER_SPLIT,
    NO_ROOM,
    SUCCESSORS,
    empty_pool,
    no_experience,
    note_steps,
    pool_rounds,
)
from holecard.learners.interface import BatchLearner, Seen, Steps
from holecard.learners.policies import new_dice, sampled
from holecard.learners.states import NONE

PRIOR_WEIGHT = 10_000.0  # The pooled model counts for this many of a state's own visits.
DOUBT = 2.0  # An action this many standard errors behind is tried 1/e as often as the best.
SPREAD = np.array([1.0, 1.0, 2.0, 0.1, 2.0])  # Roughly, by action: the bets that are at stake.
GROWTH = 0.25  # A plan lasts until experience has grown by this share.
POOLED = 2**24  # After so many rounds the pool knows enough.
ACTION_OF = np.repeat([HIT, SPLIT, DOUBLE], np.diff([0, AFTER_SPLIT, AFTER_DOUBLE, SUCCESSORS]))
_DOUBLES = (ACTION_OF == DOUBLE).astype(int)  # [successor], like the one above


class Model(BatchLearner):
    discount: Proportion = 1.0
    exploration: Proportion | None = None

    knows_rules, observes = True, ("total", "composition")
    default_rounds = 600_000_000

    def start(self) -> None:
        states, self.house = self.game.states, self.game.house
        self.own, self.pool = no_experience(len(states)), empty_pool(self.house.endings)
        self.q, self.player_rng = np.zeros(states.legal.shape), new_dice(self.rng)
        self.hand, self.up = HAND[states.situation], states.up
        self.from_split, self.doubled = FROM_SPLIT[states.situation], DOUBLED[states.situation]
        self.first_choice = (
            (SIZE[self.hand] == 2) & (self.from_split == 0) & states.legal[:, SURRENDER]
        )
        self._find_successors()
        self._plan()

    def _find_successors(self) -> None:
        """Where each one leads follows from how hands add up."""
        pair, drawn = PAIR[self.hand], NEXT[self.hand, 1:]
        self.leads_to = np.column_stack([drawn, NEXT[pair, 1:], NEXT[pair, pair], drawn])
        # Which card another hand was split from does not show in its state, so take a ten.
        split_card = np.where(ACTION_OF == SPLIT, pair[:, None], TEN * self.from_split[:, None])
        room = (np.arange(SUCCESSORS) != NO_ROOM) & (self.house.max_hands > 2)
        way = _DOUBLES, split_card, room.astype(int)
        legal = self.house.legal[*way, self.leads_to, self.up[:, None]]
        chooses = (legal != ONLY_STAND) & self.states.legal[:, ACTION_OF]
        situation = np.where(chooses, situations(self.leads_to, split_card > 0, legal), 0)
        self.successor = np.where(chooses, self.game.states.of[situation, self.up[:, None]], NONE)

    def batch_size(self) -> int:
        return 500 + int((1 + GROWTH) * self.planned_at) - self.played

    def act(self, seen: Seen) -> Array:
        return sampled(self.player_rng, self.policy, seen.state)

    def learn(self, steps: Steps) -> None:
        assert steps.cards
        arrays = steps.state, steps.action, steps.reward, steps.following
        note_steps(arrays, steps.cards.hand, self.states.legal, self.settled, self.own)
        if self.played < POOLED:
            pool_rounds(steps.cards, self.house.ending, self.pool)
        if self.batch_size() <= 0:
            self._plan()

    def values(self, seen: Seen) -> Array:
        if self.planned_at < self.played:
            self._plan()
        return self.q[seen.state]

    def _pooled_dealer(self) -> tuple[Array, Array]:
        """By upcard: the chance of each ending once play goes on, and of a natural."""
        others, naturals = self.pool.naturals.T
        natural = naturals / np.maximum(others + naturals, 1)
        drawn = self.pool.endings[:, :-1] + 1
        unseen = natural[:, None] * (not self.house.peek)
        return np.hstack([(1 - unseen) * drawn / drawn.sum(axis=1, keepdims=True), unseen]), natural

    def _plan(self) -> None:
        """Value iteration on the pooled model and each state's own experience."""
        house, legal, up = self.house, self.states.legal, self.up
        card = (self.pool.cards + 1) / (self.pool.cards + 1).sum()
        chance = np.concatenate([card, 2 * card, [0], card])  # By successor. A split has two.
        by_action = np.eye(len(ACTIONS))[ACTION_OF]
        endings, natural = self._pooled_dealer()
        ended = house.winnings @ endings.T  # [surrendered, doubled, from a split, hand, upcard - 1]
        if_final = ended[0, _DOUBLES, 1, self.leads_to, up[:, None]]
        stopping = np.zeros(legal.shape)
        stopping[:, [STAND, SURRENDER]] = ended[:, self.doubled, self.from_split, self.hand, up].T

        # Where the peek waits for the first action, a natural may still end the round after it.
        at_risk = (natural * house.peek_waits)[up, None] * self.first_choice[:, None]
        surrenders = (np.arange(len(ACTIONS)) == SURRENDER).astype(int)
        to_natural = house.winnings[surrenders, 0, 0, self.hand[:, None], -1]

        for _ in range(30):
            worth = self.discount * np.where(legal, self.q, -np.inf).max(axis=1)
            onward = np.where(self.successor == NONE, if_final, worth[self.successor])
            prior = stopping + (chance * onward) @ by_action
            pooled = prior + at_risk * (to_natural - prior)
            own = self.own.rewards + (self.own.moved * onward) @ by_action
            q = legal * (own + PRIOR_WEIGHT * pooled) / (self.own.tried + PRIOR_WEIGHT)
            change, self.q = np.abs(q - self.q).max(), q
            if change < 1e-5:
                break

        self.planned_at, self.policy = self.played, self._exploring()
        self.settled = (self.policy[:, STAND] >= 0.999) & (self.discount == 1)

    def _exploring(self) -> Array:
        """A policy that tries whatever might be best."""
        legal = self.states.legal
        q = np.where(legal, self.q, -np.inf)
        known = self.own.tried + min(PRIOR_WEIGHT, 1 + self.played / 20)
        variance = SPREAD**2 / known
        best = q.argmax(axis=1, keepdims=True)
        gap = np.take_along_axis(q, best, 1) - q
        odds = np.exp(-(gap**2) / (variance + np.take_along_axis(variance, best, 1)) / DOUBT**2)
        if (epsilon := self.exploration) is not None:
            odds = epsilon * legal / legal.sum(axis=1, keepdims=True)
            odds += (1 - epsilon) * (np.arange(5) == best)
        return odds / odds.sum(axis=1, keepdims=True)
