"""What every action is worth, and a whole round, if cards come with given chances.

`depletion` is how much of the shoe one card is: each that is drawn makes its like that much rarer.
It is 0 for an infinite deck. A counter learns it, and the chances, from the cards that it sees.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from holecard._util.compiled import Array
from holecard.game.actions import ACTIONS, HIT, MASKS, SPLIT
from holecard.game.hands import ACE, NATURAL, NEXT, SIZE, TEN
from holecard.game.house import insurance_payoff
from holecard.learners.backups import TINY, back_up, deal_dealers, fill_stops
from holecard.learners.interface import Game
from holecard.learners.positions import DRAWING, positions_of
from holecard.learners.states import NONE

_STRAY = 1e-3  # How often an action that is not the best is taken to be played.
_ACTIONS = len(ACTIONS)
_EACH = np.eye(10)


class Plan(NamedTuple):
    """Each field has a row for each shoe that was planned."""

    values: Array  # [shoe, look, action]. The last look is the offer of insurance.
    squares: Array  # [shoe, look, action]
    edge: Array  # Of a round before the deal, like the one below.
    square: Array


class Mix(NamedTuple):
    by_state: csr_array  # [state, position and upcard]: shares that add up to 1
    shift: Array  # [look, card - 1]: how the cards on the table have moved the chances by then


def _without(chances: Array, depletion: float, cards: Array) -> Array:
    left = np.maximum(chances - depletion * cards, TINY)
    shares: Array = left / left.sum(axis=-1, keepdims=True)
    return shares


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
        """Those once play goes on, and [position, upcard - 1]: the chance of a natural."""
        shoes = np.vstack([chances, chances - depletion * _EACH])
        endings = np.zeros((len(shoes), 10, self.house.endings))
        deal_dealers(self.dealer, shoes, depletion, self.reach, endings)
        natural = np.clip(np.einsum("pc,cu->pu", self.shown, endings[..., -1].copy()), 0, 1)
        if self.house.peek:
            endings[..., -1] = 0
        endings /= np.maximum(endings.sum(axis=-1, keepdims=True), TINY)
        return endings.swapaxes(1, 2).copy(), natural

    def _solve(self, chances: Array, depletion: float) -> tuple[Array, Array, Array]:
        """Fills `q`. By [first card, second card, upcard] it gives that deal's chance, its value
        and mean square, and what insurance would gain.
        """
        house, positions, q = self.house, self.positions, self.q
        endings, natural = self._endings(chances, depletion)
        fill_stops((self.shown, positions.paid), endings, np.empty(endings.shape[1:]), q)
        # Where the peek waits for the first action, a natural may still end the round after it.
        at_risk = natural * house.peek_waits * positions.is_first[:, None]
        to_natural, worth = positions.paid[..., -1], np.empty((*natural.shape, 2))
        graph = positions.cards, positions.legal, positions.leads_to
        shoe = chances, house.peek, depletion
        back_up(graph, shoe, (at_risk, to_natural), (q, worth, np.empty(10)))

        second = _without(chances, depletion, _EACH)
        upcard = _without(chances, depletion, _EACH[:, None] + _EACH)
        deals, dealt = (chances[:, None] * second)[..., None] * upcard, positions.dealt
        peeked = (natural[dealt] * (house.peek & ~house.peek_waits))[..., None]
        lost = to_natural[dealt, 0][..., None, None] ** [1, 2]
        wins, loses = insurance_payoff(NATURAL), insurance_payoff(0)
        insuring = loses + (wins - loses) * natural[dealt, ACE - 1]
        return deals, worth[dealt] + peeked * (lost - worth[dealt]), insuring

    def weigh(self, chances: Array, depletion: float) -> Mix:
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

    def plan(self, shoes: Array, depletion: float, mix: Mix) -> Plan:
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
