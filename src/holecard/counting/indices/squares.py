"""The mean square of what each action wins, which is its risk. An infinite deck is near enough."""

from dataclasses import replace

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.dealer import dealer_outcomes
from holecard.game.actions import SPLIT
from holecard.game.hands import NEXT
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.simulation.control_variates import round_values
from holecard.strategy.strategy import Strategy


def mean_squares(strategy: Strategy, rules: Rules) -> tuple[float, Array]:
    """Of a round, and by [situation, upcard - 1, action] when the strategy plays on from there."""
    house, shares = house_of(rules), rules.shoe / rules.shoe.sum()

    def paying(winnings: Array) -> tuple[Array, Array]:
        changed = replace(house, winnings=np.broadcast_to(winnings, house.winnings.shape))
        dealt, _, by_action = round_values(changed, strategy.probabilities, shares)
        return dealt, by_action

    dealt, squares = paying(house.winnings**2)
    chances = dealer_outcomes(rules.shoe[None], False, house)[0]
    chances[:, -1] *= not house.peek
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)
    # The two hands of a split meet the same ending, so they win or lose together.
    for ending, chance in enumerate(chances.T):
        _, won = paying(house.winnings[..., [ending]])
        squares[..., SPLIT] += chance * won[..., SPLIT] ** 2 / 2
    first_hands = dealt[1:, NEXT[1:11, 1:]]
    return float(first_hands @ shares @ shares @ shares), squares
