"""`model`, the default learner: estimate a model of the game from experience, and plan with it.

This is model-based reinforcement learning (Sutton and Barto, chapter 8). The learner knows how
hands add up and are paid, and sees the cards on the table. It is not given the probability of any
card. It keeps two estimates of the transition probabilities:

- The pooled model has one probability for each card, and one distribution of the dealer's outcomes
  for each upcard. Every round improves it, whatever was played, so it values all actions in all
  states after a few thousand rounds. But it treats the deck as infinite.
- Each state's own counts record what followed each of its actions. They grow slowly, but they
  include the effects of card removal, by which a player can beat the printed chart.

The pooled model serves as a prior worth m visits, which a state's own n visits outgrow. Value
iteration (section 4.4) then solves

    Q(s, a) = (n × own mean of [R + γ V(S')] + m × pooled mean of [R + γ V(S')]) / (n + m)

with V(s) = max over a of Q(s, a). To explore, the learner tries each action roughly in
proportion to how plausible it is that the action is best.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS, DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import CARDS, HARD, NATURAL, NEXT, PAIR, SIZE, TEN
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, situations
from holecard.learners.interface import BatchLearner, Cards, Seen, Steps
from holecard.learners.policies import (
    epsilon_greedy_policy,
    kernel_generator,
    mask_illegal,
    sample_actions,
)
from holecard.learners.states import NONE

PRIOR_VISITS = 10_000.0  # m, the weight of the pooled model.
POOLED_ROUNDS = 2**24  # The pooled model is precise enough after this many rounds.
REPLAN_GROWTH = 0.25  # The learner plans again when its experience has grown by this share.
EXPLORATION_WIDTH = 2.0  # An action this many standard errors behind the best has 1/e of its odds.
MAX_SWEEPS, TOLERANCE = 30, 1e-5  # Value iteration stops when no value changes by this much.
RETURN_SD = np.array([1.0, 1.0, 2.0, 0.1, 2.0])  # [action]: a rough standard deviation, in bets

# A state's successors are numbered in 31 slots: ten for the card that a hit draws, ten for a split
# hand's second card, one for a new pair with no room to resplit, and ten for a double's card.
_AFTER_SPLIT, _NO_ROOM, _AFTER_DOUBLE, _SLOTS = 10, 20, 21, 31
_ACTION_OF = np.repeat([HIT, SPLIT, DOUBLE], np.diff([0, _AFTER_SPLIT, _AFTER_DOUBLE, _SLOTS]))
_IS_DOUBLE = (_ACTION_OF == DOUBLE).astype(int)  # [slot], like `_ACTION_OF`


class _OwnCounts(NamedTuple):
    """The visits, rewards and next states that were observed for each state and action.

    The learner combines these with a second estimate, made from the cards seen in all states
    together. `transitions` has a column, or slot, for each way to reach a next state: the action
    (hit, split or double) and the card drawn.
    """

    visits: Array  # [state, action]
    rewards: Array  # [state, action]: summed over the hands that made no further decision
    transitions: Array  # [state, slot]: how often each successor followed


class _PooledCounts(NamedTuple):
    """Counts of the cards dealt and of the dealer's results, pooled over all rounds.

    They do not depend on the player's state, so they quickly give a rough model for every state.
    """

    cards: Array  # [card - 1]: the three cards that each round deals face up
    naturals: Array  # [upcard - 1, whether the dealer had a natural]
    outcomes: Array  # [upcard - 1, outcome]: the dealer's hands that were played out


@kernel
def _count_steps(
    steps: tuple[Array, ...], hand: Array, legal: Array, always_stands: Array, own: _OwnCounts
) -> None:
    """Add a batch of transitions to the visits, rewards and next states counted for each state.

    A state records only the hand's total, but the result of standing depends on the exact cards. So
    when a step leads to a state in which the policy always stands, the actual result of that stand
    is added to the step's reward, and the step is counted as terminal.

    Args:
        steps: Arrays of each step's state, action, reward, and the rows of its two successors (-1
            for none).
        hand: [step]: the number that identifies the cards held, which reveals the card drawn.
        legal: [state, action]: whether the action is legal.
        always_stands: [state]: whether the current policy all but always stands there.
        own: The visits, rewards and next states counted so far for each state and action, to add
            to.
    """
    states, actions, rewards, following = steps
    for step in range(len(states)):
        state, action, reward = np.uint64(states[step]), np.uint64(actions[step]), rewards[step]
        for side in range(2):
            later = following[step, side]
            continues = later != NONE
            stands = continues & (actions[later] == STAND) & always_stands[states[later]]
            reward += rewards[later] * stands
            slot = np.int64(HARD[hand[later]]) - HARD[hand[step]] - 1  # The card drawn, minus 1.
            slot += _AFTER_DOUBLE * (action == DOUBLE)
            if action == SPLIT:
                no_room = PAIR[hand[later]] and not legal[states[later], SPLIT]
                slot = _NO_ROOM if no_room else _AFTER_SPLIT + slot + PAIR[hand[step]]
            own.transitions[state, np.uint64(slot * continues)] += continues & ~stands
            if action != SPLIT:
                break
        own.visits[state, action] += 1
        own.rewards[state, action] += reward


@kernel
def _count_rounds(cards: Cards, outcome_of: Array, pooled: _PooledCounts) -> None:
    """Count the face-up cards and the dealer's results in a batch of rounds, to model the deck.

    Args:
        cards: The cards that were on the table in each round.
        outcome_of: [dealer's final hand]: the index of its outcome, such as 17, bust or a natural.
        pooled: The counts to add to, which all states share.
    """
    for round in range(len(cards.upcard)):
        up, dealer = cards.upcard[round] - 1, cards.dealer[round]
        for rank in range(10):
            pooled.cards[rank] += CARDS[cards.dealt[round], rank] + (rank == up)
        pooled.naturals[up, int(dealer == NATURAL)] += 1
        pooled.outcomes[up, outcome_of[dealer]] += cards.played_out[round]


class Model(BatchLearner):
    """The default learner, which estimates transition probabilities and runs value iteration.

    Each state counts what followed its actions. Until it has many visits, it leans on a prior: a
    model of card frequencies and dealer's results that is pooled over all rounds.

    Attributes:
        discount: The discount rate γ.
        exploration: Set it to explore ε-greedily, with this constant ε.
    """

    discount: Proportion = 1.0
    exploration: Proportion | None = None

    knows_rules, observes = True, ("total", "composition")
    default_rounds = 600_000_000

    def start(self) -> None:
        """Create empty counts, list each state's successors, and compute initial action values."""
        states, self.house = self.game.states, self.game.house
        self.q, visits, rewards = np.zeros((3, *states.legal.shape))
        self.own = _OwnCounts(visits, rewards, np.zeros((len(states), _SLOTS)))
        outcomes = np.zeros((10, self.house.outcome_count))
        self.pooled = _PooledCounts(np.zeros(10), np.zeros((10, 2)), outcomes)
        self.generator = kernel_generator(self.rng)
        self.hand, self.up = HAND[states.situation], states.up
        self.from_split, self.doubled = FROM_SPLIT[states.situation], DOUBLED[states.situation]
        self.is_first_play = (
            (SIZE[self.hand] == 2) & (self.from_split == 0) & states.legal[:, SURRENDER]
        )
        self._find_successors()
        self._plan()

    def _find_successors(self) -> None:
        """Tabulate the hand and the state that each state leads to, for each action and card drawn.

        This sets `next_hand[state, slot]` and `next_state[state, slot]`, where a slot numbers a
        pair of an action (hit, split or double) and a card. The next state is NONE (-1) if the new
        hand has no decision to make.
        """
        pair, drawn = PAIR[self.hand], NEXT[self.hand, 1:]
        self.next_hand = np.column_stack([drawn, NEXT[pair, 1:], NEXT[pair, pair], drawn])
        # A state does not show which card its hand was split from, so assume a ten.
        split_card = np.where(_ACTION_OF == SPLIT, pair[:, None], TEN * self.from_split[:, None])
        room = (np.arange(_SLOTS) != _NO_ROOM) & (self.house.max_hands > 2)
        up = self.up[:, None]
        legal = self.house.legal[_IS_DOUBLE, split_card, room.astype(int), self.next_hand, up]
        decides = (legal != ONLY_STAND) & self.states.legal[:, _ACTION_OF]
        situation = np.where(decides, situations(self.next_hand, split_card > 0, legal), 0)
        self.next_state = np.where(decides, self.game.states.of[situation, up], NONE)

    def batch_size(self) -> int:
        """Return how many more rounds to play before value iteration is next run.

        Value iteration is rerun once the rounds played since its last run reach 500 plus the
        fraction `REPLAN_GROWTH` of all those played before it.
        """
        return 500 + int((1 + REPLAN_GROWTH) * self.planned_at) - self.played

    def act(self, seen: Seen) -> Array:
        """Draw an action for each decision, from the exploring policy that was last computed."""
        return sample_actions(self.generator, self.policy, seen.state)

    def learn(self, steps: Steps) -> None:
        """Add a batch of transitions to the counts, and rerun value iteration if it is due."""
        assert steps.cards
        arrays = steps.state, steps.action, steps.reward, steps.following
        _count_steps(arrays, steps.cards.hand, self.states.legal, self.always_stands, self.own)
        if self.played < POOLED_ROUNDS:
            _count_rounds(steps.cards, self.house.outcome, self.pooled)
        if self.batch_size() <= 0:
            self._plan()

    def values(self, seen: Seen) -> Array:
        """Return each decision's action values, first rerunning value iteration if it is stale."""
        if self.planned_at < self.played:
            self._plan()
        return self.q[seen.state]

    def _pooled_dealer(self) -> tuple[Array, Array]:
        """Estimate how the dealer's hand ends for each upcard, from all the rounds counted.

        Returns:
            The probability of each final result, [upcard - 1, outcome], given that any peek found
            no natural; and the probability of a natural before any peek, [upcard - 1].
        """
        others, naturals = self.pooled.naturals.T
        natural = naturals / np.maximum(others + naturals, 1)
        counts = self.pooled.outcomes[:, :-1] + 1  # The last outcome is a natural.
        hidden = natural[:, None] * (not self.house.peek)
        outcomes = (1 - hidden) * counts / counts.sum(axis=1, keepdims=True)
        return np.hstack([outcomes, hidden]), natural

    def _plan(self) -> None:
        """Compute the action values `self.q` by value iteration, and an exploring policy from them.

        Each backup is a weighted mean of two estimates. One uses the transitions observed from that
        state and action, weighted by their number. The other uses card frequencies pooled over all
        rounds, with the fixed weight `PRIOR_VISITS`.
        """
        house, legal, up = self.house, self.states.legal, self.up
        card = (self.pooled.cards + 1) / (self.pooled.cards + 1).sum()
        slot_weight = np.concatenate([card, 2 * card, [0], card])  # A split makes two hands.
        sum_by_action = np.eye(len(ACTIONS))[_ACTION_OF]

        # The value of a finished hand, by [surrendered, doubled, from a split, hand, upcard - 1].
        outcomes, natural = self._pooled_dealer()
        final = house.winnings @ outcomes.T
        terminal_value = final[0, _IS_DOUBLE, 1, self.next_hand, up[:, None]]
        stopping = np.zeros(legal.shape)
        stopping[:, [STAND, SURRENDER]] = final[:, self.doubled, self.from_split, self.hand, up].T

        # With early surrender the peek comes after the first action, and may still end the round.
        natural_risk = (natural * house.peek_waits)[up, None] * self.is_first_play[:, None]
        against_natural = house.against_natural(self.hand)

        for _ in range(MAX_SWEEPS):
            v = self.discount * mask_illegal(self.q, legal).max(axis=1)
            next_value = np.where(self.next_state == NONE, terminal_value, v[self.next_state])
            after_peek = stopping + (slot_weight * next_value) @ sum_by_action
            pooled_mean = after_peek + natural_risk * (against_natural - after_peek)
            own_sum = self.own.rewards + (self.own.transitions * next_value) @ sum_by_action
            q = legal * (own_sum + PRIOR_VISITS * pooled_mean) / (self.own.visits + PRIOR_VISITS)
            change, self.q = np.abs(q - self.q).max(), q
            if change < TOLERANCE:
                break

        self.planned_at, self.policy = self.played, self._exploring_policy()
        self.always_stands = (self.policy[:, STAND] >= 0.999) & (self.discount == 1)

    def _exploring_policy(self) -> Array:
        """Return the probabilities, [state, action], with which to play during training.

        The more standard errors an action's value lies below the best one's, the less often it is
        tried. If the setting `exploration` is given, the policy is ε-greedy instead.
        """
        if self.exploration is not None:
            return epsilon_greedy_policy(self.q, self.states.legal, self.exploration)
        q = mask_illegal(self.q, self.states.legal)
        best = q.argmax(axis=1, keepdims=True)
        variance = RETURN_SD**2 / (self.own.visits + min(PRIOR_VISITS, 1 + self.played / 20))
        gap = np.take_along_axis(q, best, 1) - q
        gap_variance = variance + np.take_along_axis(variance, best, 1)
        odds = np.exp(-(gap**2) / gap_variance / EXPLORATION_WIDTH**2)
        return odds / odds.sum(axis=1, keepdims=True)
