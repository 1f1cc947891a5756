"""The default learner: count what happens, plan on the counts, explore where they leave doubt.

Given: the cards on the table, and how hands add up and are paid. Not given: the chance of any
card. Every card drawn and every dealer's hand feed one pooled model, which prices all actions in
all states after a few thousand rounds. That model is only a prior. Each state's own counts outgrow
it, since pooling erases the effects of card removal by which a player can beat the printed chart.

It leaves each shoe after a fixed number of rounds. Playing on to the cut card would favour rounds
that are poor in tens, enough to hide the finest of those effects.
"""

from typing import NamedTuple

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.chance import sample
from holecard.game.hands import BUST, HARD, NATURAL, NEXT, PAIR
from holecard.game.house import DEALER_NATURAL, ENDING, awaits_dealer, house_of
from holecard.game.rules import MAX_HANDS
from holecard.game.shoe import shuffle
from holecard.game.situations import FROM_SPLIT, HAND, MASK, situations
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.base import Learner
from holecard.simulation.tally import Tally, add
from holecard.support.compiled import Array, Record, kernel
from holecard.support.threads import in_order, portions

PRIOR_WEIGHT = 10_000.0  # The pooled model counts for this many of a state's own visits.
DOUBT = 2.0  # An action this many standard errors behind is tried 1/e as often as the best.
SPREAD = np.array([1.0, 1.0, 2.0, 0.1, 2.0])  # Roughly, by action: the bets that are at stake.
GROWTH = 0.25  # A plan lasts until experience has grown by this share.
CARDS_PER_ROUND = 7  # More than most take, so that the cut card seldom comes first.
JOB, POOLED = 2**22, 2**17  # The pool soon knows enough, so a long job only feeds it at first.

# A state's successors: by the card that a hit drew, then by a split hand's second card, then the
# pair card again when there was no room to resplit.
_AFTER_SPLIT, _NO_ROOM, _SUCCESSORS = 10, 20, 21


class Counts(NamedTuple):
    tried: Array  # [state, action]
    rewards: Array  # [state, action]: summed over the hands that made no further choice
    moved: Array  # [state, successor]
    cards: Array  # [card - 1]: the three cards dealt face up in each round
    naturals: Array  # [upcard - 1, whether the dealer had one]
    endings: Array  # [upcard - 1, ending] of the dealer's hands that were played out
    sums: Array


@kernel
def _successor(move: Record, following: Record) -> int:
    before, after = HAND[move.situation], HAND[following.situation]
    if move.action == HIT:
        return int(np.int64(HARD[after]) - np.int64(HARD[before]) - 1)
    if PAIR[after] and not MASK[following.situation, SPLIT]:
        return _NO_ROOM
    return int(_AFTER_SPLIT + HARD[after] - np.int64(PAIR[before]) - 1)


@kernel
def _pool(table: Record, dealt: tuple[int, int, int], counts: Counts) -> None:
    for card in dealt:
        counts.cards[card - 1] += 1
    played_out = False
    for index in range(table.held[0]):
        spot = table.spots[index]
        waited = awaits_dealer(table.rules, spot.hand, spot.split_card)
        played_out |= waited & (spot.intent != SURRENDER)
    counts.naturals[table.upcard - 1, int(table.dealer.hand == NATURAL)] += 1
    counts.endings[table.upcard - 1, ENDING[table.dealer.hand]] += played_out


@kernel
def _play(
    tables: Array,
    of: Array,
    policy: Array,
    settled: float,
    rounds: int,
    counts: Counts,
    later: Array,
) -> None:
    table = tables[0]
    stay = 0
    for played in range(rounds):
        if stay == 0:
            shuffle(table.shoe)
            stay = max(table.shoe.cut // CARDS_PER_ROUND, 1)
        stay -= 1
        deal(table)
        up = table.upcard - 1
        dealt = table.spots[0].cards[0], table.spots[0].cards[1], table.upcard
        begin(table)
        while not table.over:
            act(table, sample(table.dice, policy[of[up, table.situation]]))
        add(counts.sums, 0, table.reward)

        if played < POOLED:
            _pool(table, dealt, counts)

        for index in range(MAX_HANDS):
            later[index] = -1
        for index in range(table.moved - 1, -1, -1):
            move = table.moves[index]
            state = of[up, move.situation]
            counts.tried[state, move.action] += 1
            for nth in range(1 + (move.branch > 0)):
                place = move.branch if nth else move.spot
                if later[place] < 0:
                    counts.rewards[state, move.action] += table.spots[place].reward
                else:
                    counts.moved[state, _successor(move, table.moves[later[place]])] += 1
            # A hand's state forgets how many cards it holds, and its actual result does not.
            # So where standing is settled, the move before is credited with that result.
            if move.action != STAND or policy[state, STAND] < settled:
                later[move.spot] = index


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
        room = (np.arange(_SUCCESSORS) < _NO_ROOM) & (self.rules.max_hands > 2)
        legal = self.house.legal[self.leads_to, split_card, room.astype(int)]
        situation = situations(np.minimum(self.leads_to, BUST - 1), split_card > 0, legal)
        self.chooses = (legal != ONLY_STAND) & ((split_card > 0) | (np.arange(_SUCCESSORS) < 10))
        self.successor = states.of[np.where(self.chooses, situation, 0), up]
        self.chooses &= self.successor >= 0
        self.first_choice = (self.from_split == 0) & states.legal[:, SURRENDER]
        self._plan()

    def _no_counts(self) -> Counts:
        states = len(self.states)
        shapes = (states, 5), (states, 5), (states, _SUCCESSORS), (10,), (10, 2), (10, 7), (1, 3)
        return Counts(*map(np.zeros, shapes))

    def _play(self, job: tuple[int, int]) -> Counts:
        counts, tables = self._no_counts(), new_tables(self.rules, self.seed, job[0])
        settled, later = 0.999 if self.discount == 1 else np.inf, np.zeros(MAX_HANDS, np.int64)
        _play(tables, self.state_of, self.policy, settled, job[1], counts, later)
        return counts

    def learn(self, rounds: int) -> Tally:
        before = self.counts.sums[0].copy()
        self._play((0, 0))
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
            prior[:, SPLIT] = 2 * onward[:, _AFTER_SPLIT:_NO_ROOM] @ card
            own, followed = counts.rewards.copy(), counts.moved * onward
            own[:, HIT] += followed[:, :_AFTER_SPLIT].sum(axis=1)
            own[:, SPLIT] += followed[:, _AFTER_SPLIT:].sum(axis=1)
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
