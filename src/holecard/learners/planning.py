"""The planner of the `model` learners: action values, given the probability of each card.

The model of the shoe has two parts, and a learner estimates both from the cards that it sees:
`probabilities[card - 1]` before the deal, and the `depletion`, which is one card's share of the
shoe. Each card drawn makes its own value that much rarer. An infinite deck has a depletion of 0.

A position is a hand together with whether it was split or doubled. A hand only ever gains cards, so
the positions form a graph without cycles, and one backward pass of the Bellman optimality equation
(Sutton and Barto, section 3.6) finds every value:

    Q(s, a) = Σ over cards c of p(c | s) γ V(the position after c),    V(s) = max over a of Q(s, a)

Standing and surrender are valued against the distribution of the dealer's outcomes. The same pass
carries the mean squared return, by which a counter judges risk. Positions are finer than the
learner's states, so a state's values are the mean of its positions' values, weighted by how often
each occurs.

This planner is approximate, and separate from the exact solver, which a learner may not use. It is
plain NumPy, so that a first run has nothing to compile for it. Its arrays end with an axis for
several sets of card probabilities, or "shoes", which are solved side by side.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import ACE, BUST, CARDS, HARD, NATURAL, NEXT, PAIR, SIZE, SOFT, TEN, TOTAL
from holecard.game.house import HANDS, House, insurance_payoff
from holecard.game.situations import EACH_UPCARD, situations
from holecard.learners.interface import Game
from holecard.learners.policies import legal_masks, mask_illegal
from holecard.learners.states import NONE

_DRAWING = HIT, DOUBLE, SPLIT  # The actions that lead to other positions.
_DEALT = NEXT[ACE : TEN + 1, 1:]  # [first card - 1, second card - 1]: an initial hand
_EXACT_CARDS = 3  # If the learner sees only totals, larger hands than this share positions.
_KEY_SHAPE = 2, 11, 2, HANDS  # A position's key is (doubled, split card, room to split, hand).
# [moment, 1, 1]: moment 0 is the mean of the return, and moment 1 the mean of its square.
_POWERS = np.array([1, 2])[:, None, None]
# [moment, 1, 1]: two split hands as multiples of one hand. Their correlation is near 0.5.
_TWO_HANDS = np.array([2.0, 3.0])[:, None, None]
_OFF_POLICY_WEIGHT = 1e-3  # How often an action that is not the best is assumed to be played.
_SHOES_AT_ONCE = 16  # More would not fit in the processor's cache.
_ONE_CARD = np.eye(10)  # [card - 1]: a set of cards that holds just that one
_TINY = 1e-12


class _Positions(NamedTuple):
    """The graph of the hands that a player can hold, over which dynamic programming runs.

    A node, or position, is a hand together with whether it was split or doubled. A position records
    its cards, so that they can be removed from the shoe. The positions are sorted into levels, and
    each leads only to earlier levels.
    """

    cards: Array  # [position, card - 1]: its own cards, and the one that it was split from
    payoff: Array  # [position, surrendered, moment, dealer's outcome]: the winnings, or squared
    legal: Array  # [position, action, upcard - 1]
    state: Array  # [position, upcard - 1]: the learner's state, or NONE
    leads_to: Array  # [position, index in _DRAWING, card - 1]: the next position
    dealt: Array  # [first card - 1, second card - 1]: the position of an initial hand
    levels: list[slice]


def _merge_hands(exact_cards: int, relevant_cards: int) -> tuple[Array, Array]:
    """Group similar hands of many cards, so that the planner has fewer hands to solve.

    Such hands are grouped by total, softness and, as far as the rules care, number of cards.

    Args:
        exact_cards: A hand of up to this many cards is a group by itself.
        relevant_cards: The largest number of cards that the rules treat specially, such as 5 under
            a five-card Charlie rule, or 0 if there is none.

    Returns:
        Two arrays, indexed by hand: the hand that represents its group, and how many of each card
        the group's shortest hands hold on average.
    """
    size = np.minimum(SIZE, max(relevant_cards, exact_cards + 1))
    identity = np.where(exact_cards < SIZE, 0, np.arange(HANDS))
    keys = np.ravel_multi_index((identity, TOTAL, SOFT, size), (HANDS, 32, 2, 32))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    smallest = SIZE[first][group] == SIZE
    cards = np.column_stack([np.bincount(group, smallest * held) for held in CARDS.T])
    return first[group], (cards / np.bincount(group, smallest)[:, None])[group]


def _find_positions(game: Game) -> _Positions:
    """Build the graph of the hands that a player can reach by hitting, doubling and splitting.

    A node, or position, is a hand together with whether it was split or doubled. A breadth-first
    search from every initial hand finds them.
    """
    house = game.house
    exact_cards = _EXACT_CARDS if "total" in game.states.columns else int(SIZE.max())
    representative, mean_cards = _merge_hands(exact_cards, house.relevant_cards)

    def key_of(doubled: int, split_card: Array | int, room: Array | bool, hand: Array) -> Array:
        parts = doubled, split_card, room & (PAIR[hand] > 0), representative[hand]
        return np.ravel_multi_index(np.broadcast_arrays(*parts), _KEY_SHAPE)

    def successors(keys: Array) -> Array:
        doubled, split_card, room, hand = np.unravel_index(keys, _KEY_SHAPE)
        offered = np.bitwise_or.reduce(house.legal[doubled, split_card, room, hand], axis=1)
        after, pair, split_card = NEXT[hand, 1:], PAIR[hand], split_card[:, None]
        # Each of two hands may be split once more, which makes four at the most.
        again = (split_card == 0) & (house.max_hands > 2)
        by_action = [key_of(doubles, split_card, False, after) for doubles in (0, 1)]
        by_action.append(key_of(0, pair[:, None], again, NEXT[pair, 1:]))
        is_offered = MASKS[offered][:, _DRAWING, None]
        return np.where(is_offered, np.stack(by_action, axis=1), keys[:, None, None])

    dealt = newest = key_of(0, 0, house.max_hands > 1, _DEALT)
    found = np.zeros(np.prod(_KEY_SHAPE), bool)
    while len(newest := np.unique(newest[~found[newest]])):
        found[newest] = True
        newest = successors(newest)

    # Drawing raises the hard total. Pairs that may be split come last, after any that were.
    keys = np.flatnonzero(found)
    _, split_card, room, hand = np.unravel_index(keys, _KEY_SHAPE)
    level = np.where(room, split_card == 0, -np.minimum(HARD[hand], HARD[BUST]).astype(int))
    keys = keys[np.argsort(level, kind="stable")]
    ends = np.cumsum(np.unique(level, return_counts=True)[1])
    number = np.zeros(len(found), int)
    number[keys] = np.arange(len(keys))

    doubled, split_card, room, hand = np.unravel_index(keys, _KEY_SHAPE)
    legal, from_split = house.legal[doubled, split_card, room, hand], np.sign(split_card)
    state = game.states.of[situations(hand[:, None], from_split[:, None], legal), EACH_UPCARD]
    has_state = (legal != ONLY_STAND) & (legal_masks(game.states.legal)[state] == legal)
    winnings = house.winnings[:, doubled, from_split, hand].swapaxes(0, 1)
    return _Positions(
        cards=mean_cards[hand] + np.eye(11)[split_card, 1:],
        payoff=np.stack([winnings, winnings**2], axis=2),
        legal=(MASKS > 0)[legal].swapaxes(1, 2).copy(),
        state=np.where(has_state, state, NONE),
        leads_to=number[successors(keys)],
        dealt=number[dealt],
        levels=[slice(*bounds) for bounds in pairwise([0, *ends])],
    )


def _dealer_levels(house: House) -> list[Array]:
    """List the hands to which a dealer can come to draw, in an array for each number of cards."""
    levels: list[Array] = [np.arange(ACE, TEN + 1)]
    while len(levels[-1]):
        after = np.unique(NEXT[levels[-1], 1:])
        levels.append(after[house.dealer_draws[after]])
    return levels[:-1]


def _after_removing(shoes: Array, depletion: float, cards: Array) -> Array:
    """Return the probability of each card after some cards have been dealt from a shoe.

    Args:
        shoes: [card - 1, ...]: the probabilities beforehand, in any number of shoes.
        depletion: The fraction of the shoe that one card makes up, or 0 for an infinite deck.
        cards: [set of cards, card - 1]: how many of each card were dealt.

    Returns:
        The probabilities, [set of cards, card - 1, ...].
    """
    left = shoes - depletion * cards.reshape(cards.shape + (1,) * (shoes.ndim - 1))
    np.maximum(left, _TINY, out=left)
    left /= left.sum(axis=1, keepdims=True)
    return left


class Plan(NamedTuple):
    """The values of best play, computed for each of several sets of card probabilities ("shoes").

    A hand state is a learner's state without the count: a hand, an upcard and the legal actions.
    The last hand state is the offer of insurance.

    Attributes:
        values: [shoe, hand state, action]: the expected return.
        squares: [shoe, hand state, action]: the mean squared return.
        edge: [shoe]: the expected result of a round, before the deal.
        square: [shoe]: the mean squared result of a round.
    """

    values: Array
    squares: Array
    edge: Array
    square: Array


class Occupancy(NamedTuple):
    """The weights for averaging the planner's detailed values into the learner's coarser states.

    A learner's hand state, such as hard 16 against a 10, covers several of the planner's positions,
    which are particular cards such as 10,6 or 9,7.

    Attributes:
        shares: [position, upcard - 1]: the probability of the position, given its hand state.
        shift: [hand state, card - 1]: how much the cards that are on the table in that state have
            changed the probability of drawing each card.
    """

    shares: Array
    shift: Array


class _Solution(NamedTuple):
    """The values of best play in every position (a hand of particular cards), for several shoes.

    A moment is 0 for the mean of the return, and 1 for the mean of its square.
    """

    q: Array  # [position, action, moment, upcard - 1, shoe]
    deals: Array  # [first card - 1, second card - 1, upcard - 1, shoe]: the deal's probability
    results: Array  # [first card - 1, second card - 1, moment, upcard - 1, shoe]: what it wins
    insurance: Array  # [first card - 1, second card - 1, shoe]: the value of taking insurance


def _expectation(probabilities: Array, after: Array) -> Array:
    """Average what follows a draw over the card that is drawn.

    Args:
        probabilities: [hand, card - 1, ...]: the probability of drawing each card.
        after: [hand, card - 1, column, ...]: the numbers that hold once the card is drawn.

    Returns:
        [hand, column, ...].
    """
    means: Array = np.einsum("hc...,hcn...->hn...", probabilities, after)
    return means


def _best_action(q: Array, legal: Array) -> Array:
    """Return the mean and the mean square of the return of each hand's best legal action.

    Args:
        q: [hand, action, 0 for the mean or 1 for the mean square, upcard - 1, shoe]: the returns.
        legal: [hand, action, upcard - 1]: whether the action is legal.
    """
    best = q[:, STAND].copy()
    for action in np.flatnonzero(legal.any(axis=(0, 2)))[1:]:
        is_better = legal[:, action, :, None] & (q[:, action, 0] > best[:, 0])
        np.copyto(best, q[:, action], where=is_better[:, None])
    return best


class Planner:
    """Computes approximately best play by dynamic programming, for any given card probabilities.

    The model-based learners use it to turn estimated probabilities into action values. In its
    methods, `depletion` is the fraction of the shoe that one card makes up, and a position is a
    player's hand, together with whether it was split or doubled.

    Attributes:
        discount: The discount rate γ, applied to the value of each later decision.
        removal: [position, card or 0 for none]: a position's cards change the dealer's
            probabilities. That change is approximated as the sum of the changes from removing each
            card alone, so these are the weights with which to mix the rows of `_dealer_outcomes`.
        in_state_order: The position and upcard - 1 of every decision, sorted by learner's state.
    """

    def __init__(self, game: Game) -> None:
        self.house, self.state_count, self.discount = game.house, len(game.states), 1.0
        self.positions, self.dealer_levels = _find_positions(game), _dealer_levels(game.house)
        cards, state = self.positions.cards, self.positions.state
        self.removal = np.column_stack([1 - cards.sum(axis=1), cards])
        order = np.argsort(state, axis=None, kind="stable")[np.count_nonzero(state == NONE) :]
        self.in_state_order = np.unravel_index(order, state.shape)

    def _dealer_outcomes(self, shoes: Array, depletion: float) -> Array:
        """Compute the probabilities of the dealer's final results, with at most one card removed.

        Args:
            shoes: [card - 1, shoe]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.

        Returns:
            [card that the player holds or 0 for none, outcome, upcard - 1, shoe], before any peek.
        """
        reduced = shoes[:, None] - depletion * np.eye(11)[1:, :, None]
        # `ends[row[hand]]` says how a dealer's hand ends. There is a row for each outcome, which
        # the final hands share, and then one for each hand that draws.
        row, used = self.house.outcome.astype(int), self.house.outcome_count
        ends = np.empty((used + sum(map(len, self.dealer_levels)), used, *reduced.shape[1:]))
        ends[:used] = np.eye(used)[..., None, None]
        for hands in reversed(self.dealer_levels):
            drawn = _after_removing(reduced, depletion, CARDS[hands])
            row[hands], used = used + np.arange(len(hands)), used + len(hands)
            ends[row[hands]] = _expectation(drawn, ends[row[NEXT[hands, 1:]]])
        return ends[row[ACE : TEN + 1]].transpose(2, 1, 0, 3)

    def _next_card(self, shoes: Array, depletion: float, cards: Array) -> Array:
        """Compute the probabilities of the player's next card, given the cards in view.

        After a peek the hole card is known not to make a natural. The card that would have made one
        is therefore a little more likely to come next.

        Args:
            shoes: [card - 1, shoe]: the probabilities before the deal.
            depletion: The fraction of the shoe that one card makes up.
            cards: [hand, card - 1]: how many of each card the player holds.

        Returns:
            [hand, card - 1, upcard - 1, shoe].
        """
        without_upcard = shoes[:, None] - depletion * _ONE_CARD[..., None]
        drawn = _after_removing(without_upcard, depletion, cards)
        if self.house.peek:
            unseen = 1 - depletion * (1 + cards.sum(axis=1, keepdims=True))
            for up, ruled_out in ((ACE - 1, TEN - 1), (TEN - 1, ACE - 1)):
                column = drawn[:, :, up]
                possible_holes = unseen * (1 - column[:, ruled_out])
                in_the_hole = np.minimum(depletion / possible_holes.clip(_TINY), 0.5)
                column[:, ruled_out] /= 1 - in_the_hole
                column /= column.sum(axis=1, keepdims=True)
        return drawn

    def _backward_pass(self, shoes: Array, depletion: float, outcomes: Array) -> Array:
        """Compute every position's action values, each after those of the positions it leads to.

        Args:
            shoes: [card - 1, shoe]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
            outcomes: As from `_dealer_outcomes`, but given that any peek found no natural.

        Returns:
            [position, action, 0 for the mean return or 1 for its mean square, upcard - 1, shoe].
        """
        positions = self.positions
        v = np.empty((len(positions.cards), len(_POWERS), 10, shoes.shape[1]))
        q = np.zeros((len(v), len(ACTIONS), *v.shape[1:]))
        for level in positions.levels:
            legal, values = positions.legal[level], q[level]
            dealer = np.tensordot(self.removal[level], outcomes, 1)
            paid = positions.payoff[level] @ dealer.reshape(len(dealer), 1, dealer.shape[1], -1)
            values[:, [STAND, SURRENDER]] = paid.reshape(-1, 2, *v.shape[1:])

            offered = np.any(legal[:, _DRAWING], axis=2)
            draws = np.any(offered, axis=1)
            drawn = self._next_card(shoes, depletion, positions.cards[level][draws])
            for row, action in enumerate(_DRAWING):
                able = offered[:, row]
                after = v[positions.leads_to[level][able, row]]
                values[able, action] = _expectation(drawn[able[draws]], after)
            values[:, SPLIT] *= _TWO_HANDS

            v[level] = _best_action(values, legal)
            if self.discount < 1:  # A hand with no choice left is paid within the same step.
                discount = np.where(legal.sum(axis=1) > 1, self.discount, 1.0)
                v[level] *= discount[:, None, :, None] ** _POWERS
        return q

    def _solve(self, shoes: Array, depletion: float) -> _Solution:
        """Compute the values of every hand and every deal, for each of `shoes[card - 1, shoe]`."""
        house, positions, dealt = self.house, self.positions, self.positions.dealt
        outcomes = self._dealer_outcomes(shoes, depletion)
        natural = np.tensordot(self.removal[dealt], outcomes[:, -1], 1).clip(0, 1)
        if house.peek:
            outcomes[:, -1] = 0
        outcomes /= outcomes.sum(axis=1, keepdims=True).clip(_TINY)
        q = self._backward_pass(shoes, depletion, outcomes)

        # A peek that finds a natural ends the round: before the first action or, with early
        # surrender, after it.
        ends_after = natural * house.peek_waits[:, None]
        ends_before = natural * house.peek - ends_after
        if_natural = house.against_natural(_DEALT.ravel()).reshape(10, 10, -1, 1, 1, 1) ** _POWERS
        q[dealt] += ends_after[:, :, None, None] * (if_natural - q[dealt])
        results = _best_action(q[dealt.ravel()], positions.legal[dealt.ravel()])
        results = results.reshape(*dealt.shape, *results.shape[1:])
        results += ends_before[:, :, None] * (if_natural[:, :, STAND] - results)

        second = _after_removing(shoes, depletion, _ONE_CARD)
        upcard = _after_removing(shoes, depletion, positions.cards[dealt.ravel()])
        deals = (shoes[:, None] * second)[:, :, None] * upcard.reshape(natural.shape)
        wins, loses = insurance_payoff(NATURAL), insurance_payoff(0)
        return _Solution(q, deals, results, loses + (wins - loses) * natural[:, :, ACE - 1])

    def _shares(self, probabilities: Array, depletion: float, solution: _Solution) -> Array:
        """Return each position's probability given the learner's state, by [position, upcard - 1].

        A position is a hand of particular cards, and `solution` holds its values for the one shoe
        that `probabilities[card - 1]` and `depletion` describe. Play is assumed to be the best.
        """
        positions, legal = self.positions, self.positions.legal
        best = mask_illegal(solution.q[:, :, 0, :, 0], legal).argmax(axis=1, keepdims=True)
        taken = np.where(best == np.arange(len(ACTIONS))[:, None], 1, _OFF_POLICY_WEIGHT * legal)
        taken[:, SPLIT] *= 2
        drawn = _after_removing(probabilities, depletion, positions.cards)
        visits = np.zeros(positions.state.shape)
        np.add.at(visits, positions.dealt, solution.deals[..., 0])
        for level in reversed(positions.levels):
            at, row = np.nonzero(legal[level, _DRAWING].any(axis=2))
            at += level.start
            flow = drawn[at, :, None] * (visits[at] * taken[at, np.take(_DRAWING, row)])[:, None]
            targets = 10 * positions.leads_to[at, row, :, None] + EACH_UPCARD
            np.add.at(visits.ravel(), targets.ravel(), flow.ravel())
        visits += 1e-200  # A state that is never reached still gets values.
        bins = positions.state - NONE
        return visits / np.bincount(bins.ravel(), visits.ravel())[bins]

    def _by_state(self, table: Array, shares: Array) -> Array:
        """Average a table over the positions, or particular hands, that make up each hand state.

        Args:
            table: [position, upcard - 1, ...]: the numbers to average.
            shares: [position, upcard - 1]: the probability of each position, given its state.

        Returns:
            [hand state, ...], without the offer of insurance.
        """
        at, up = self.in_state_order
        weighted = table[at, up]
        weighted.T[:] *= shares[at, up]
        state = self.positions.state[at, up]
        starts = np.flatnonzero(np.diff(state, prepend=NONE))
        means = np.zeros((self.state_count, *table.shape[2:]))
        means[state[starts]] = np.add.reduceat(weighted, starts)
        return means

    def action_values(self, probabilities: Array, depletion: float) -> Array:
        """Compute the learner's action values, [hand state, action], for a single shoe.

        Args:
            probabilities: [card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
        """
        solution = self._solve(probabilities[:, None], depletion)
        shares = self._shares(probabilities, depletion, solution)
        return self._by_state(solution.q[:, :, 0, :, 0].swapaxes(1, 2), shares)

    def occupancy(self, probabilities: Array, depletion: float) -> Occupancy:
        """Find how often each learner's state consists of each particular hand, under best play.

        For example, the state hard 16 may be 10,6 or 9,7. The planner values each of those hands
        separately, and `plan` uses these frequencies to average their values into that of the
        state.

        Args:
            probabilities: [card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
        """
        solution = self._solve(probabilities[:, None], depletion)
        shares = self._shares(probabilities, depletion, solution)
        on_table = self._by_state(self.positions.cards[:, None] + _ONE_CARD, shares)
        on_table = np.vstack([on_table, _ONE_CARD[ACE - 1] + 2 * probabilities])  # For insurance.
        shift = _after_removing(probabilities, depletion, on_table) - probabilities
        return Occupancy(shares, shift)

    def plan(self, shoes: Array, depletion: float, occupancy: Occupancy) -> Plan:
        """Compute the learner's action values, and the edge of a round, for each of several shoes.

        Args:
            shoes: [shoe, card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
            occupancy: The weights with which to average particular hands, such as 10,6 and 9,7,
                into the learner's states, such as hard 16.
        """
        by_state = np.zeros((len(shoes), self.state_count + 1, len(ACTIONS), len(_POWERS)))
        by_round = np.zeros((len(shoes), len(_POWERS)))
        # An estimate of an extreme shoe can be negative, so each is first made a distribution.
        (distributions,) = _after_removing(shoes.T, 0, np.zeros((1, 10)))
        for start in range(0, len(shoes), _SHOES_AT_ONCE):
            some = slice(start, start + _SHOES_AT_ONCE)
            q, deals, results, insurance = self._solve(distributions[:, some], depletion)
            means = self._by_state(np.moveaxis(q, 3, 1), occupancy.shares)
            by_state[some, :-1] = np.moveaxis(means, -1, 0)
            offers = deals[:, :, ACE - 1]
            # Insurance hedges the bet, so its effect on the mean square is ignored.
            by_state[some, -1, HIT, 0] = np.average(insurance, axis=(0, 1), weights=offers)
            by_round[some] = np.einsum("abus,abmus->sm", deals, results)
            by_round[some, 0] += np.sum(offers * np.maximum(insurance, 0), axis=(0, 1))
        return Plan(by_state[..., 0], by_state[..., 1], *by_round.T)
