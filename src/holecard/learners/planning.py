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
    """The graph of the hands that a player can hold, over which dynamic programming runs.

    A node, or position, is a hand together with whether it was split or doubled. Each is numbered
    after all those that it leads to. A position records its cards, so that they can be removed from
    the shoe. Hands of four cards or more are merged where the rules treat them alike, and hold the
    mean of their cards.
    """

    cards: Array  # [position, card - 1]: its own cards, and the one that it was split from
    payoff: Array  # [position, surrendered, dealer's outcome]
    legal: Array  # [position, upcard - 1]: a bit mask of actions
    state: Array  # [position, upcard - 1]: the learner's state, or NONE
    leads_to: Array  # [position, index in _DRAWING, card - 1]: the next position
    dealt: Array  # [first card - 1, second card - 1]: the position of an initial hand
    is_initial: Array  # [position]


def _merge_hands(relevant_cards: int) -> tuple[Array, Array]:
    """Group similar hands of four cards or more, so that the planner has fewer hands to solve.

    Such hands are grouped by total, softness and, as far as the rules care, number of cards. Each
    smaller hand is a group by itself.

    Args:
        relevant_cards: The largest number of cards that the rules treat specially, such as 5 under
            a five-card Charlie rule, or 0 if there is none.

    Returns:
        Two arrays, indexed by hand: the hand that represents its group, and how many of each card
        the group's shortest hands hold on average.
    """
    size = np.minimum(SIZE, max(relevant_cards, _EXACT_CARDS + 1))
    identity = np.where(SIZE > _EXACT_CARDS, 0, np.arange(len(SIZE)))
    keys = np.column_stack([identity, TOTAL, SOFT, size])
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    smallest = SIZE[first][group] == SIZE
    cards = np.column_stack([np.bincount(group, smallest * held) for held in CARDS.T])
    return first[group], (cards / np.bincount(group, smallest)[:, None])[group]


def _find_positions(game: Game) -> _Positions:
    """Build the graph of the hands that a player can reach by hitting, doubling and splitting.

    A node, or position, is a hand together with whether it was split or doubled. A depth-first
    search from every initial hand numbers each position after those that it leads to, which is the
    order that dynamic programming needs.
    """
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
    """Compute the distribution of the dealer's final result, for each upcard and several shoes.

    Args:
        dealer: Three arrays: the hands to which a dealer draws, each before those it leads to;
            whether the dealer draws to each hand; and the index of each final hand's outcome.
        shoes: [shoe, card - 1]: the probability of each card.
        depletion: How much drawing a card lowers its probability: 1 / the cards in the shoe.
        reach: [hand, upcard - 1]: working space, which must be zeros and is left so.
        out: [shoe, upcard - 1, outcome]: zeros, to which the probabilities are added.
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
    """Compute the mean and mean square of the return for standing and for surrender, in every hand.

    A position is a player's hand, together with whether it was split or doubled. Its cards have
    left the shoe, which changes the dealer's probabilities. That change is approximated as the sum
    of the changes from removing each card alone, so a position's probabilities are a weighted sum
    of the rows of `outcomes`.

    Args:
        removal: [position, card removed or 0 for none]: the weight of each row of `outcomes`. It is
            the number held of each card and, in column 0, one minus their sum.
        payoff: [position, surrendered, dealer's outcome]: the player's winnings.
        outcomes: [card removed or 0 for none, outcome, upcard - 1]: the dealer's probabilities.
        own: [outcome, upcard - 1]: working space for one position's probabilities.
        q: [position, upcard - 1, action, mean or mean square]: receives the results.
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
    """Compute the probability of each value for the player's next card, given the cards in view.

    After a peek the hole card is known not to make a natural. The card that would have made one is
    therefore a little more likely to come next.

    Args:
        shoe: [card - 1]: the probabilities before the deal.
        cards: [card - 1]: how many of each card the player holds.
        up: The dealer's upcard, minus 1.
        peek: Whether the dealer checks for a natural under an ace or a ten.
        depletion: How much drawing a card lowers its probability: 1 / the cards in the shoe.
        out: [card - 1]: receives the result.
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
    """Compute the values of hitting, doubling and splitting, in one pass of dynamic programming.

    A position is a player's hand, with whether it was split or doubled. Each is valued after those
    that it leads to. The mean squared return is computed along with the mean.

    Args:
        graph: For each position: the cards held, the legal actions as a bit mask for each upcard,
            and the position that each action and card lead to.
        shoe: The card probabilities, whether the dealer peeks, and the fraction of the shoe that
            one card makes up.
        naturals: [position, upcard - 1]: the probability that a natural ends the round right after
            the action; and [position, surrendered]: the payoff if it does.
        out: The action values, [position, upcard - 1, action, mean or mean square], with standing
            and surrender already filled in; an array that receives the same for the best action
            alone; and working space for ten probabilities.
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
    """Return the probability of each card after some cards have been dealt from the shoe.

    Args:
        probabilities: [..., card - 1]: the probabilities beforehand.
        depletion: The fraction of the shoe that one card makes up, or 0 for an infinite deck.
        cards: [..., card - 1]: how many of each card were dealt.
    """
    left = np.maximum(probabilities - depletion * cards, _TINY)
    return left / left.sum(axis=-1, keepdims=True)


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
        shares: [hand state, position and upcard]: the probability of each position, given the
            state.
        shift: [hand state, card - 1]: how much the cards that are on the table in that state have
            changed the probability of drawing each card.
    """

    shares: csr_array
    shift: Array


class Planner:
    """Computes approximately best play by dynamic programming, for any given card probabilities.

    The model-based card counters use it to turn estimated probabilities into action values.

    Attributes:
        q: [position, upcard - 1, action, 0 for the mean or 1 for the mean square]: the returns for
            the probabilities that were solved last. A position is a player's hand, together with
            whether it was split or doubled.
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
        """Compute the probabilities of the dealer's final results, for one shoe.

        Args:
            probabilities: [card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.

        Returns:
            Two arrays. The first, [card removed or 0 for none, outcome, upcard - 1], gives each
            result's probability after any peek, with at most one card taken out of the shoe. The
            second, [player's hand, upcard - 1], gives the probability of a dealer's natural.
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
        """Compute every hand's action values for one shoe, and store them in `self.q`.

        Args:
            probabilities: [card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.

        Returns:
            Three arrays. Two are indexed [first card - 1, second card - 1, upcard - 1]: the
            probability of that deal, and the mean and mean square of its winnings. The third is the
            expected value of taking insurance, by the player's two cards.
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
        """Find how often each learner's state consists of each particular hand, under best play.

        For example, the state hard 16 may be 10,6 or 9,7. The planner values each of those hands
        separately, and `plan` uses these frequencies to average their values into that of the
        state.

        Args:
            probabilities: [card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
        """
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
        """Compute the learner's action values, and the edge of a round, for each of several shoes.

        Args:
            shoes: [shoe, card - 1]: the probability of each card before the deal.
            depletion: The fraction of the shoe that one card makes up.
            occupancy: The weights with which to average particular hands, such as 10,6 and 9,7,
                into the learner's states, such as hard 16.
        """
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
