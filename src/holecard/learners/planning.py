"""What every action is worth, and a whole round, if cards come with given chances.

`depletion` is how much of the shoe one card is: each that is drawn makes its like that much rarer.
It is 0 for an infinite deck. A counter learns it, and the chances, from the cards that it sees.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from holecard.game.actions import ACTIONS, HIT, MASKS, SPLIT, STAND, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import CARDS, NATURAL, NEXT, SIZE
from holecard.game.house import insurance_payoff
from holecard.learners.base import Game
from holecard.learners.choices import greedy
from holecard.learners.positions import DRAWING, positions_of
from holecard.learners.states import NONE
from holecard.support.compiled import Array, called_kernel, kernel

_TINY = 1e-12
_STRAY = 1e-3  # How often an action that is not the best is taken to be played.
_SPLIT_SQUARE = 3.0  # Two hands against one dealer, whose results have a correlation near a half.
_ACTIONS = len(ACTIONS)
_EACH = np.eye(10)


class Plan(NamedTuple):
    """Each field has a row for each shoe that was planned."""

    values: Array  # [shoe, look, action]. The last look is the offer of insurance.
    squares: Array  # [shoe, look, action]
    edge: Array  # Of a round before the deal, like the one below.
    square: Array


def _without(chances: Array, depletion: float, cards: Array) -> Array:
    left = np.maximum(chances - depletion * cards, _TINY)
    shares: Array = left / left.sum(axis=-1, keepdims=True)
    return shares


@called_kernel
def _deal_dealers(
    house: tuple[Array, Array, Array], shoes: Array, depletion: float, reach: Array, endings: Array
) -> None:
    """Add to `endings[shoe, upcard - 1, ending]`. `reach` is working space, left as zeros."""
    drawing, draws, ending = house
    for shoe in range(len(shoes)):
        for up in range(10):
            reach[up + 1, up] = 1.0
        for hand in drawing:
            left = _TINY
            for card in range(10):
                left += max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0)
            for card in range(10):
                chance = max(shoes[shoe, card] - depletion * CARDS[hand, card], 0.0) / left
                after = NEXT[hand, card + 1]
                for up in range(10):
                    if draws[after]:
                        reach[after, up] += chance * reach[hand, up]
                    else:
                        endings[shoe, up, ending[after]] += chance * reach[hand, up]
            for up in range(10):
                reach[hand, up] = 0.0


@called_kernel
def _stop(positions: tuple[Array, Array], endings: Array, own: Array, q: Array) -> None:
    """Fill in standing and surrender. `endings` is [card taken out or 0, ending, upcard - 1], and
    each card of a hand moves them as much as if it were the only one. `own` is working space.
    """
    shown, paid = positions
    for at in range(len(q)):
        for ending in range(len(own)):
            for up in range(10):
                own[ending, up] = 0.0
        for card in range(11):
            for ending in range(len(own) if shown[at, card] else 0):
                for up in range(10):
                    own[ending, up] += shown[at, card] * endings[card, ending, up]
        for gives_up, action in enumerate((STAND, SURRENDER)):
            for up in range(10):
                value = square = 0.0
                for ending in range(len(own)):
                    value += own[ending, up] * paid[at, gives_up, ending]
                    square += own[ending, up] * paid[at, gives_up, ending] ** 2
                q[at, up, action, 0], q[at, up, action, 1] = value, square


@kernel
def _draw_chances(
    shoe: Array, cards: Array, up: int, peek: bool, depletion: float, out: Array
) -> None:
    """After a peek the hole card makes no natural, so the next card is likelier one that would."""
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
def _mean_after(worth: Array, leads_to: Array, chance: Array) -> float:
    mean = 0.0
    for card in range(10):
        mean += chance[card] * worth[leads_to[card]]
    return mean


@called_kernel
def _back_up(
    positions: tuple[Array, Array, Array],
    shoe: tuple[Array, bool, float],
    naturals: tuple[Array, Array],
    out: tuple[Array, Array, Array],
) -> None:
    """`q[position, upcard - 1, action, 0 for the value or 1 for the mean square]` comes with
    standing and surrender filled in. `worth` is the same for the best action.
    """
    (cards, legal, leads_to), (chances, peek, depletion) = positions, shoe
    (at_risk, to_natural), (q, worth, chance) = naturals, out
    for at, up in np.ndindex(legal.shape):
        offered, risk, own = legal[at, up], at_risk[at, up], q[at, up]
        if offered >> HIT & 1 or offered >> SPLIT:
            _draw_chances(chances, cards[at], up, peek, depletion, chance)
        for place, action in enumerate(DRAWING):
            if offered >> action & 1:
                value = _mean_after(worth[:, up, 0], leads_to[at, place], chance)
                square = _mean_after(worth[:, up, 1], leads_to[at, place], chance)
                own[action, 0] = value * (2.0 if action == SPLIT else 1.0)
                own[action, 1] = square * (_SPLIT_SQUARE if action == SPLIT else 1.0)
        for action in range(_ACTIONS if risk else 0):
            paid = to_natural[at, np.int64(action == SURRENDER)]
            own[action, 0] += risk * (paid - own[action, 0])
            own[action, 1] += risk * (paid * paid - own[action, 1])
        best = greedy(own[:, 0], int(offered))
        worth[at, up, 0], worth[at, up, 1] = own[best, 0], own[best, 1]


class Planner:
    def __init__(self, game: Game) -> None:
        self.house, self.states = game.house, len(game.states)
        self.positions = positions = positions_of(game)
        self.shown = np.column_stack([1 - positions.cards.sum(axis=1), positions.cards])
        met, draws = np.arange(len(SIZE)) <= TEN, self.house.dealer_draws & (SIZE > 0)
        for hand in np.flatnonzero(draws):
            met[NEXT[hand]] |= met[hand]
        self.dealer = np.flatnonzero(met & draws), draws, self.house.ending
        self.reach = np.zeros((len(SIZE), 10))
        self.q = np.zeros((*positions.legal.shape, _ACTIONS, 2))

    def _endings(self, chances: Array, depletion: float) -> tuple[Array, Array]:
        """Those for `_stop`, once play goes on, and [position, upcard - 1] a natural's chance."""
        shoes = np.vstack([chances, chances - depletion * _EACH])
        endings = np.zeros((len(shoes), 10, self.house.endings))
        _deal_dealers(self.dealer, shoes, depletion, self.reach, endings)
        natural = np.clip(np.einsum("pc,cu->pu", self.shown, endings[..., -1].copy()), 0, 1)
        if self.house.peek:
            endings[..., -1] = 0
        endings /= np.maximum(endings.sum(axis=-1, keepdims=True), _TINY)
        return endings.swapaxes(1, 2).copy(), natural

    def _solve(self, chances: Array, depletion: float) -> tuple[Array, Array, Array]:
        """Fills `q`. By [first card, second card, upcard] it gives that deal's chance, its value
        and mean square, and what insurance would gain.
        """
        house, positions, q = self.house, self.positions, self.q
        endings, natural = self._endings(chances, depletion)
        _stop((self.shown, positions.paid), endings, np.empty(endings.shape[1:]), q)
        # Where the peek waits for the first action, a natural may still end the round after it.
        at_risk = natural * house.peek_waits * positions.is_first[:, None]
        to_natural, worth = positions.paid[..., -1], np.empty((*natural.shape, 2))
        graph = positions.cards, positions.legal, positions.leads_to
        shoe = chances, house.peek, depletion
        _back_up(graph, shoe, (at_risk, to_natural), (q, worth, np.empty(10)))

        second = _without(chances, depletion, _EACH)
        upcard = _without(chances, depletion, _EACH[:, None] + _EACH)
        deals, dealt = (chances[:, None] * second)[..., None] * upcard, positions.dealt
        peeked = (natural[dealt] * (house.peek & ~house.peek_waits))[..., None]
        lost = to_natural[dealt, 0][..., None, None] ** [1, 2]
        wins, loses = insurance_payoff(NATURAL), insurance_payoff(0)
        insuring = loses + (wins - loses) * natural[dealt, ACE - 1]
        return deals, worth[dealt] + peeked * (lost - worth[dealt]), insuring

    def weigh(self, chances: Array, depletion: float) -> "Mix":
        """How often each state is which of its positions, under the best play for this shoe."""
        positions, (deals, _, _) = self.positions, self._solve(chances, depletion)
        legal = MASKS[positions.legal] > 0
        best = np.where(legal, self.q[..., 0], -np.inf).argmax(axis=-1)
        taken = np.where(best[..., None] == np.arange(_ACTIONS), 1, _STRAY * legal)
        taken[..., SPLIT] *= 2
        met = np.zeros(positions.legal.shape)
        np.add.at(met, positions.dealt, deals)
        for at in np.flatnonzero(legal[..., DRAWING].any(axis=(1, 2)))[::-1]:
            drawn = _without(chances, depletion, positions.cards[at])
            onward = (met[at] * taken[at][:, DRAWING].T)[:, None] * drawn[:, None]
            np.add.at(met, positions.leads_to[at], onward)

        at, up = np.nonzero(positions.state != NONE)
        state, often = positions.state[at, up], met[at, up] + 1e-200
        share = often / np.bincount(state, often)[state]
        by_state = csr_array((share, (state, at * 10 + up)), (self.states, met.size))
        on_table = by_state @ (positions.cards[:, None] + _EACH).reshape(-1, 10)
        on_table = np.vstack([on_table, _EACH[ACE - 1] + 2 * chances])
        return Mix(by_state, _without(chances, depletion, on_table) - chances)

    def plan(self, shoes: Array, depletion: float, mix: "Mix") -> Plan:
        """`shoes` is [shoe, card - 1]: the chances before the deal."""
        looks = np.zeros((len(shoes), self.states + 1, _ACTIONS, 2))
        rounds = np.zeros((len(shoes), 2))
        for row, chances in enumerate(_without(shoes, 0, _EACH[0])):
            deals, worth, insuring = self._solve(chances, depletion)
            looks[row, :-1] = (mix.by_state @ self.q.reshape(-1, 2 * _ACTIONS)).reshape(
                -1, _ACTIONS, 2
            )
            offers = deals[..., ACE - 1]
            # Insurance hedges the bet, so it adds next to no risk.
            looks[row, -1, HIT, 0] = np.average(insuring, weights=offers)
            rounds[row] = np.tensordot(deals, worth, 3)
            rounds[row, 0] += np.sum(offers * np.maximum(insuring, 0))
        return Plan(looks[..., 0], looks[..., 1], *rounds.T)


class Mix(NamedTuple):
    by_state: csr_array  # [state, position and upcard]: shares that add up to 1
    shift: Array  # [look, card - 1]: how the cards on the table have moved the chances by then
