"""The default learner: count what happens, plan on the counts, explore where they leave doubt.

Given: the cards on the table, and how hands add up and are paid. Not given: the chance of any
card. Every card drawn and every dealer's hand feed one pooled model, which prices all actions in
all states after a few thousand rounds. That model is only a prior. Each state's own counts outgrow
it, since pooling erases the effects of card removal by which a player can beat the printed chart.
"""

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import BUST, NEXT, PAIR
from holecard.game.house import DEALER_NATURAL, house_of
from holecard.game.rules import MAX_HANDS
from holecard.game.situations import FROM_SPLIT, HAND, situations
from holecard.game.table import new_tables
from holecard.learners.base import Learner
from holecard.learners.counts import AFTER_SPLIT, NO_ROOM, SUCCESSORS, Counts, play_and_count
from holecard.simulation.tally import Tally
from holecard.support.compiled import Array
from holecard.support.threads import in_order, portions

PRIOR_WEIGHT = 10_000.0  # The pooled model counts for this many of a state's own visits.
DOUBT = 2.0  # An action this many standard errors behind is tried 1/e as often as the best.
SPREAD = np.array([1.0, 1.0, 2.0, 0.1, 2.0])  # Roughly, by action: the bets that are at stake.
GROWTH = 0.25  # A plan lasts until experience has grown by this share.
JOB = 2**22


class Model(Learner):
    default_rounds = 600_000_000
    takes = ("discount", "exploration")

    def start(self) -> None:
        states, self.house = self.states, house_of(self.rules)
        self.counts, self.jobs = self._no_counts(), 0
        self.visits, self.q = self.counts.tried, np.zeros(states.legal.shape)
        self.state_of = np.ascontiguousarray(states.of.T, np.uint32)

        # Where each successor leads follows from how hands add up.
        hand, up, pair = HAND[states.situation], states.up[:, None], PAIR[HAND[states.situation]]
        self.hand, self.from_split = hand, FROM_SPLIT[states.situation]
        self.leads_to = np.column_stack([NEXT[hand, 1:], NEXT[pair, 1:], NEXT[pair, pair]])
        split_card = np.column_stack([0 * pair] * 10 + [pair] * 11)
        room = (np.arange(SUCCESSORS) < NO_ROOM) & (self.rules.max_hands > 2)
        legal = self.house.legal[self.leads_to, split_card, room.astype(int)]
        situation = situations(np.minimum(self.leads_to, BUST - 1), split_card > 0, legal)
        self.chooses = (legal != ONLY_STAND) & ((split_card > 0) | (np.arange(SUCCESSORS) < 10))
        self.successor = states.of[np.where(self.chooses, situation, 0), up]
        self.chooses &= self.successor >= 0
        self.first_choice = (self.from_split == 0) & states.legal[:, SURRENDER]
        self._plan()
        self._play((0, 0))  # Compiles.

    def _no_counts(self) -> Counts:
        states = len(self.states)
        shapes = (states, 5), (states, 5), (states, SUCCESSORS), (10,), (10, 2), (10, 7), (1, 3)
        return Counts(*map(np.zeros, shapes))

    def _play(self, job: tuple[int, int]) -> Counts:
        counts, tables = self._no_counts(), new_tables(self.rules, self.seed, job[0])
        settled, later = 0.999 if self.discount == 1 else np.inf, np.zeros(MAX_HANDS, np.int64)
        play_and_count(tables, self.state_of, self.policy, settled, job[1], counts, later)
        return counts

    def learn(self, rounds: int) -> Tally:
        before = self.counts.sums[0].copy()
        while rounds:
            batch = min(rounds, 500 + int(GROWTH * self.counts.sums[0, 0]))
            sizes = list(portions(batch, min(JOB, max(-(-batch // 8), 50_000))))
            for counts in in_order(self._play, enumerate(sizes, self.jobs), self.workers):
                for total, more in zip(self.counts, counts, strict=True):
                    total += more
            self.jobs, rounds = self.jobs + len(sizes), rounds - batch
            self._plan()
        return Tally(*self.counts.sums[0] - before)

    def _pooled_dealer(self) -> tuple[Array, Array]:
        """By upcard: the chance of each ending once play goes on, and of a natural."""
        naturals = self.counts.naturals
        natural = naturals[:, 1] / np.maximum(naturals.sum(axis=1), 1)
        drawn = self.counts.endings[:, :DEALER_NATURAL] + 1
        unseen = natural[:, None] * (not self.rules.peek)
        return np.hstack([(1 - unseen) * drawn / drawn.sum(axis=1, keepdims=True), unseen]), natural

    def _plan(self) -> None:
        """Value iteration on the counts, then a policy that tries whatever might be best."""
        counts, house, legal, up = self.counts, self.house, self.states.legal, self.states.up
        card = (counts.cards + 1) / (counts.cards + 1).sum()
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

        q = np.where(legal, self.q, -np.inf)
        known = counts.tried + min(PRIOR_WEIGHT, 1 + counts.sums[0, 0] / 20)
        variance = SPREAD**2 / known
        best = q.argmax(axis=1, keepdims=True)
        gap = np.take_along_axis(q, best, 1) - q
        odds = np.exp(-(gap**2) / (variance + np.take_along_axis(variance, best, 1)) / DOUBT**2)
        if (epsilon := self.settings.exploration) is not None:
            odds = epsilon * legal / legal.sum(axis=1, keepdims=True)
            odds += (1 - epsilon) * (np.arange(5) == best)
        self.policy = odds / odds.sum(axis=1, keepdims=True)

    def values(self) -> Array:
        return self.q
