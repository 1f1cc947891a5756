"""Planning for the model-based counter: action values, given the probability of each card.

The model of the shoe has two parts, and a counter learns both from the cards that it sees:
`probabilities[card - 1]` before the deal, and the `depletion`, which is one card's share of the
shoe. Each card drawn makes its own value that much rarer. An infinite deck has a depletion of 0.

A position is a hand together with whether it was split or doubled. A hand only ever gains cards, so
the positions form a graph without cycles, and one backward pass of the Bellman optimality equation
(Sutton and Barto, section 3.6) finds every value:

    Q(s, a) = Σ over cards c of p(c | s) V(the position after c),    V(s) = max over a of Q(s, a)

Standing and surrender are valued against the distribution of the dealer's outcomes. The same pass
carries the mean squared return, by which a counter judges risk. Positions are finer than the
learner's states, so a state's values are the mean of its positions' values, weighted by how often
each occurs.

This planner is approximate, and separate from the exact solver, which a learner may not use.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from holecard._util.compiled import Array, called_kernel, kernel
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import ACE, CARDS, NATURAL, NEXT, PAIR, SIZE, SOFT, TEN, TOTAL
from holecard.game.house import insurance_payoff
from holecard.game.situations import EACH_UPCARD, situations
from holecard.learners.interface import Game
from holecard.learners.policies import greedy, mask_illegal
from holecard.learners.states import NONE

_ACTIONS = len(ACTIONS)
_DRAWING = HIT, DOUBLE, SPLIT  # The actions that lead to other positions.
_EXACT_CARDS = 3  # A hand of up to this many cards has its own position.
_SPLIT_SQUARE = 3.0  # The mean square of two hands, whose results have a correlation near 0.5.
_OFF_POLICY_WEIGHT = 1e-3  # How often an action that is not the best is assumed to be played.
_ONE_CARD = np.eye(10)  # [card - 1]: a set of cards that holds just that one
_TINY = 1e-12


class _Positions(NamedTuple):
    """The graph of the hands that a player can hold. Each comes after all those it leads to.

    A position knows its cards, so that they can be removed from the shoe. Hands of four cards or
    more are merged where the rules treat them alike, and hold the mean of their cards.
    """

    cards: Array  # [position, card - 1]: its own cards, and the one that it was split from
    payoff: Array  # [position, surrendered, dealer's outcome]
    legal: Array  # [position, upcard - 1]: a bit mask of actions
    state: Array  # [position, upcard - 1]: the learner's state, or NONE
    leads_to: Array  # [position, index in _DRAWING, card - 1]: the next position
    dealt: Array  # [first card - 1, second card - 1]: the position of an initial hand
    is_initial: Array  # [position]


def _merge_hands(relevant_cards: int) -> tuple[Array, Array]:
    """Group the large hands by total, softness and, as far as the rules care, number of cards.

    Returns:
        For each hand: its group's representative, and the mean cards of the group's smallest hands.
    """
    size = np.minimum(SIZE, max(relevant_cards, _EXACT_CARDS + 1))
    identity = np.where(SIZE > _EXACT_CARDS, 0, np.arange(len(SIZE)))
    keys = np.column_stack([identity, TOTAL, SOFT, size])
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    smallest = SIZE[first][group] == SIZE
    cards = np.column_stack([np.bincount(group, smallest * held) for held in CARDS.T])
    return first[group], (cards / np.bincount(group, smallest)[:, None])[group]


def _find_positions(game: Game) -> _Positions:
    """Build the graph of positions, by a depth-first search from every initial hand."""
    house = game.house
    representative, mean_cards = _merge_hands(house.relevant_cards)
    numbers: dict[tuple[int, int, int, int], int] = {}
    leads_to: list[Array] = []

    def visit(hand: int, split_card: int, room: bool, doubled: bool) -> int:
        key = int(doubled), split_card, int(room and PAIR[hand] > 0), int(representative[hand])
        if key not in numbers:
            offered, after = np.bitwise_or.reduce(house.legal[key]), NEXT[key[-1], 1:]
            successors = np.zeros((len(_DRAWING), 10), np.uint32)
            for row, action in enumerate(_DRAWING):
                if offered >> action & 1 and action == SPLIT:
                    # Each of two hands may be split once more, which makes four at the most.
                    pair, again = int(PAIR[hand]), not split_card and house.max_hands > 2
                    successors[row] = [visit(each, pair, again, False) for each in NEXT[pair, 1:]]
                elif offered >> action & 1:
                    doubles = action == DOUBLE
                    successors[row] = [visit(each, split_card, False, doubles) for each in after]
            numbers[key] = len(leads_to)
            leads_to.append(successors)
        return numbers[key]

    room = house.max_hands > 1
    dealt = np.array([[visit(hand, 0, room, False) for hand in row] for row in NEXT[1:11, 1:]])
    doubled, split_card, has_room, hand = np.array(list(numbers)).T
    legal, from_split = house.legal[doubled, split_card, has_room, hand], np.sign(split_card)
    state = game.states.of[situations(hand[:, None], from_split[:, None], legal), EACH_UPCARD]
    has_state = (legal != ONLY_STAND) & (game.states.legal[state] == MASKS[legal]).all(axis=-1)
    return _Positions(
        cards=mean_cards[hand] + np.eye(11)[split_card, 1:],
        payoff=house.winnings[:, doubled, from_split, hand].swapaxes(0, 1).copy(),
        legal=legal,
        state=np.where(has_state, state, NONE),
        leads_to=np.array(leads_to),
        dealt=dealt,
        is_initial=np.isin(np.arange(len(hand)), dealt),
    )


@called_kernel
def _play_dealer(
    dealer: tuple[Array, Array, Array], shoes: Array, depletion: float, reach: Array, out: Array
) -> None:
    """Add the probability of each dealer's outcome to `out[shoe, upcard - 1, outcome]`.

    Args:
        dealer: The hands to which a dealer draws, in order; whether each hand is one of those;
            and each final hand's outcome.
        shoes: [shoe, card - 1]: probabilities.
        depletion: One card's share of the shoe.
        reach: [hand, upcard - 1]: working space, which must be zeros and is left so.
        out: The result.
    """
    drawing_hands, draws, outcome = dealer
    for shoe in range(len(shoes)):
        for up in range(10):
            reach[up + 1, up] = 1.0
        for hand in drawing_hands:
            left = _TINY
            for card in range(10):
                left += max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0)
            for card in range(10):
                probability = max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0) / left
                after = NEXT[hand, card + 1]
                for up in range(10):
                    if draws[after]:
                        reach[after, up] += probability * reach[hand, up]
                    else:
                        out[shoe, up, outcome[after]] += probability * reach[hand, up]
            for up in range(10):
                reach[hand, up] = 0.0


@called_kernel
def _value_stopping(removal: Array, payoff: Array, outcomes: Array, own: Array, q: Array) -> None:
    """Fill in `q` for standing and surrender.

    The effects of a hand's cards on the dealer's outcomes are assumed to add up.

    Args:
        removal: [position, card removed or 0 for none]: the weight of each row of `outcomes`.
        payoff: `_Positions.payoff`.
        outcomes: [card removed or 0 for none, outcome, upcard - 1]: probabilities.
        own: [outcome, upcard - 1]: working space for one position's probabilities.
        q: `Planner.q`.
    """
    for at in range(len(q)):
        for outcome in range(len(own)):
            for up in range(10):
                own[outcome, up] = 0.0
        for card in range(11):
            if removal[at, card]:
                for outcome in range(len(own)):
                    for up in range(10):
                        own[outcome, up] += removal[at, card] * outcomes[card, outcome, up]
        for surrendered, action in enumerate((STAND, SURRENDER)):
            for up in range(10):
                value = square = 0.0
                for outcome in range(len(own)):
                    value += own[outcome, up] * payoff[at, surrendered, outcome]
                    square += own[outcome, up] * payoff[at, surrendered, outcome] ** 2
                q[at, up, action, 0], q[at, up, action, 1] = value, square


@kernel
def _next_card_probabilities(
    shoe: Array, cards: Array, up: int, peek: bool, depletion: float, out: Array
) -> None:
    """Fill `out[card - 1]` for the player's next card, given the hand's `cards` and the upcard.

    After a peek the hole card is known not to make a natural. The card that would have made one is
    therefore a little more likely to come next.
    """
    left = 0.0
    for card in range(10):
        out[card] = max(shoe[card] - depletion * (cards[card] + (card == up)), _TINY)
        left += out[card]
    if peek and up + 1 in (ACE, TEN):
        ruled_out = ACE + TEN - (up + 1) - 1
        in_the_hole = min(depletion / max(left - out[ruled_out], _TINY), 0.5)
        left = out[ruled_out] + (left - out[ruled_out]) * (1 - in_the_hole)
        for card in range(10):
            out[card] *= 1 - in_the_hole * (card != ruled_out)
    for card in range(10):
        out[card] /= left


@kernel
def _expectation(values: Array, leads_to: Array, probabilities: Array) -> float:
    mean = 0.0
    for card in range(10):
        mean += probabilities[card] * values[leads_to[card]]
    return mean


@called_kernel
def _bellman_backups(
    graph: tuple[Array, Array, Array],
    shoe: tuple[Array, bool, float],
    naturals: tuple[Array, Array],
    out: tuple[Array, Array, Array],
) -> None:
    """Value hitting, doubling and splitting in every position, successors first.

    Args:
        graph: The positions' `cards`, `legal` and `leads_to`.
        shoe: The card probabilities, whether the dealer peeks, and the depletion.
        naturals: [position, upcard - 1]: the probability that a natural ends the round right after
            the action; and [position, surrendered]: the payoff if it does.
        out: `Planner.q`, with standing and surrender filled in; the same for the best action alone;
            and working space for ten probabilities.
    """
    (cards, legal, leads_to), (probabilities, peek, depletion) = graph, shoe
    (natural_risk, against_natural), (q, v, next_card) = naturals, out
    for at, up in np.ndindex(legal.shape):
        offered, risk, own = legal[at, up], natural_risk[at, up], q[at, up]
        if offered >> HIT & 1 or offered >> SPLIT:
            _next_card_probabilities(probabilities, cards[at], up, peek, depletion, next_card)
        for row, action in enumerate(_DRAWING):
            if offered >> action & 1:
                value = _expectation(v[:, up, 0], leads_to[at, row], next_card)
                square = _expectation(v[:, up, 1], leads_to[at, row], next_card)
                own[action, 0] = value * (2.0 if action == SPLIT else 1.0)
                own[action, 1] = square * (_SPLIT_SQUARE if action == SPLIT else 1.0)
        if risk:
            for action in range(_ACTIONS):
                payoff = against_natural[at, np.int64(action == SURRENDER)]
                own[action, 0] += risk * (payoff - own[action, 0])
                own[action, 1] += risk * (payoff * payoff - own[action, 1])
        best = greedy(own[:, 0], int(offered))
        v[at, up, 0], v[at, up, 1] = own[best, 0], own[best, 1]


def _after_removing(probabilities: Array, depletion: float, cards: Array) -> Array:
    """Return the card probabilities once `cards[..., card - 1]` have left the shoe."""
    left = np.maximum(probabilities - depletion * cards, _TINY)
    return left / left.sum(axis=-1, keepdims=True)


class Plan(NamedTuple):
    """The values of best play for several shoes. The last hand state is the offer of insurance.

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
    """How often each of the learner's hand states is each of the planner's positions.

    Attributes:
        shares: [hand state, position and upcard]: probabilities, which add up to 1 in each row.
        shift: [hand state, card - 1]: how the cards on the table have changed the probabilities.
    """

    shares: csr_array
    shift: Array


class Planner:
    """Solves a game by dynamic programming, for any card probabilities.

    Attributes:
        q: [position, upcard - 1, action, 0 for the mean or 1 for the mean square]: the returns for
            the shoe that was solved last.
    """

    def __init__(self, game: Game) -> None:
        self.house, self.state_count = game.house, len(game.states)
        self.positions = positions = _find_positions(game)
        self.removal = np.column_stack([1 - positions.cards.sum(axis=1), positions.cards])
        reachable, draws = np.arange(len(SIZE)) <= TEN, self.house.dealer_draws & (SIZE > 0)
        for hand in np.flatnonzero(draws):
            reachable[NEXT[hand]] |= reachable[hand]
        self.dealer = np.flatnonzero(reachable & draws), draws, self.house.outcome
        self.reach = np.zeros((len(SIZE), 10))
        self.q = np.zeros((*positions.legal.shape, _ACTIONS, 2))

    def _dealer_outcomes(self, probabilities: Array, depletion: float) -> tuple[Array, Array]:
        """Compute the dealer's probabilities.

        Returns:
            Those of each outcome after any peek, [card removed or 0 for none, outcome, upcard - 1],
            and that of a natural, [position, upcard - 1].
        """
        shoes = np.vstack([probabilities, probabilities - depletion * _ONE_CARD])
        outcomes = np.zeros((len(shoes), 10, self.house.outcome_count))
        _play_dealer(self.dealer, shoes, depletion, self.reach, outcomes)
        natural = np.clip(np.einsum("pc,cu->pu", self.removal, outcomes[..., -1].copy()), 0, 1)
        if self.house.peek:
            outcomes[..., -1] = 0
        outcomes /= np.maximum(outcomes.sum(axis=-1, keepdims=True), _TINY)
        return outcomes.swapaxes(1, 2).copy(), natural

    def _solve(self, probabilities: Array, depletion: float) -> tuple[Array, Array, Array]:
        """Fill `self.q` for one shoe.

        Returns:
            By [first card - 1, second card - 1, upcard - 1]: the probability of that deal, and the
            mean and mean square of its result. Then, by the two cards, the value of insurance.
        """
        house, positions, q = self.house, self.positions, self.q
        outcomes, natural = self._dealer_outcomes(probabilities, depletion)
        _value_stopping(self.removal, positions.payoff, outcomes, np.empty(outcomes.shape[1:]), q)
        # With early surrender the peek comes after the first action, and may still end the round.
        natural_risk = natural * house.peek_waits * positions.is_initial[:, None]
        against_natural, v = positions.payoff[..., -1], np.empty((*natural.shape, 2))
        graph = positions.cards, positions.legal, positions.leads_to
        shoe = probabilities, house.peek, depletion
        _bellman_backups(graph, shoe, (natural_risk, against_natural), (q, v, np.empty(10)))

        second = _after_removing(probabilities, depletion, _ONE_CARD)
        upcard = _after_removing(probabilities, depletion, _ONE_CARD[:, None] + _ONE_CARD)
        deals, dealt = (probabilities[:, None] * second)[..., None] * upcard, positions.dealt
        ended_by_peek = (natural[dealt] * (house.peek & ~house.peek_waits))[..., None]
        if_ended = against_natural[dealt, 0][..., None, None] ** [1, 2]
        wins, loses = insurance_payoff(NATURAL), insurance_payoff(0)
        insurance = loses + (wins - loses) * natural[dealt, ACE - 1]
        return deals, v[dealt] + ended_by_peek * (if_ended - v[dealt]), insurance

    def occupancy(self, probabilities: Array, depletion: float) -> Occupancy:
        """Find how often each position occurs under best play of one shoe, by a forward pass."""
        positions, (deals, _, _) = self.positions, self._solve(probabilities, depletion)
        legal = MASKS[positions.legal] > 0
        best = mask_illegal(self.q[..., 0], legal).argmax(axis=-1)
        taken = np.where(best[..., None] == np.arange(_ACTIONS), 1, _OFF_POLICY_WEIGHT * legal)
        taken[..., SPLIT] *= 2
        visits = np.zeros(positions.legal.shape)
        np.add.at(visits, positions.dealt, deals)
        for at in np.flatnonzero(legal[..., _DRAWING].any(axis=(1, 2)))[::-1]:
            drawn = _after_removing(probabilities, depletion, positions.cards[at])
            flow = (visits[at] * taken[at][:, _DRAWING].T)[:, None] * drawn[:, None]
            np.add.at(visits, positions.leads_to[at], flow)

        at, up = np.nonzero(positions.state != NONE)
        state, weight = positions.state[at, up], visits[at, up] + 1e-200
        share = weight / np.bincount(state, weight)[state]
        shares = csr_array((share, (state, at * 10 + up)), (self.state_count, visits.size))
        on_table = shares @ (positions.cards[:, None] + _ONE_CARD).reshape(-1, 10)
        on_table = np.vstack([on_table, _ONE_CARD[ACE - 1] + 2 * probabilities])  # For insurance.
        shift = _after_removing(probabilities, depletion, on_table) - probabilities
        return Occupancy(shares, shift)

    def plan(self, shoes: Array, depletion: float, occupancy: Occupancy) -> Plan:
        """Solve each of `shoes[shoe, card - 1]`, which are probabilities before the deal."""
        by_state = np.zeros((len(shoes), self.state_count + 1, _ACTIONS, 2))
        by_round = np.zeros((len(shoes), 2))
        # An estimate of an extreme shoe can be negative, so each is first made a distribution.
        for row, probabilities in enumerate(_after_removing(shoes, 0, _ONE_CARD[0])):
            deals, results, insurance = self._solve(probabilities, depletion)
            averaged = occupancy.shares @ self.q.reshape(-1, 2 * _ACTIONS)
            by_state[row, :-1] = averaged.reshape(-1, _ACTIONS, 2)
            offers = deals[..., ACE - 1]
            # Insurance hedges the bet, so its effect on the mean square is ignored.
            by_state[row, -1, HIT, 0] = np.average(insurance, weights=offers)
            by_round[row] = np.tensordot(deals, results, 3)
            by_round[row, 0] += np.sum(offers * np.maximum(insurance, 0))
        return Plan(by_state[..., 0], by_state[..., 1], *by_round.T)
