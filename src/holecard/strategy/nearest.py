"""The printed chart that is nearest to a strategy."""

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import HIT, HIT_OR_STAND, ONLY_STAND, RESCUE, SPLIT, STAND, SURRENDER
from holecard.game.hands import CARDS, PAIR, SIZE
from holecard.game.rules import Rules
from holecard.game.situations import UP, situations
from holecard.game.tabulated import house_of
from holecard.strategy.chart import Chart, code_of, merged_chart
from holecard.strategy.rows import Row, lines_of
from holecard.strategy.table import Strategy

_ALL = 0b11111
_UNSPLIT = _ALL - (1 << SPLIT)


def _chances(rules: Rules) -> Array:
    """[hand]: of being dealt those cards in any order. One that the deck lacks still has a say."""
    factorials = np.cumprod([1.0, *range(1, SIZE.max() + 1)])
    shares = np.maximum(rules.shoe / rules.shoe.sum(), 1e-6)
    return factorials[SIZE] * (shares**CARDS / factorials[CARDS]).prod(axis=1)


def chart_of(strategy: Strategy, rules: Rules) -> Chart:
    """In each cell, what the strategy does with the commonest such hands."""
    house, chance = house_of(rules), _chances(rules)
    probabilities, legal = strategy.covering(rules).probabilities, house.offered()
    hands = np.flatnonzero(SIZE >= 2)

    def vote(voters: Array, allowed: int, offered: Array = legal) -> list[int]:
        choices = offered[voters] & allowed
        weights = chance[voters, None] * (choices != ONLY_STAND)
        votes = probabilities[situations(voters[:, None], 0, choices), UP]
        return (weights[..., None] * votes).sum(axis=0).argmax(axis=-1).tolist()

    def total_codes(first: Array, later: Array) -> tuple[str, ...]:
        best, second = vote(first, _UNSPLIT), vote(first, _UNSPLIT - (1 << SURRENDER))
        choices = zip(best, second, vote(later, HIT_OR_STAND), strict=True)
        return tuple(code_of([one, *[two] * (two > HIT), last]) for one, two, last in choices)

    def pair_codes(pair: Array) -> tuple[str, ...]:
        """Its row only rules while it may be split, so that stays on offer."""
        offers = _ALL, _ALL - (1 << SURRENDER), HIT_OR_STAND | 1 << SPLIT
        choices = zip(*(vote(pair, allowed) for allowed in offers), strict=True)
        return tuple(code_of(list(actions)) for actions in choices)

    cells = {}
    splits = (legal[hands] >> SPLIT).any(axis=1)
    chooses = (legal[hands] != ONLY_STAND).any(axis=1)
    in_deck = ~CARDS[hands][:, rules.shoe == 0].any(axis=1)
    rows, line = lines_of(hands, 0 * hands, house.telling_cards)
    for number, row in enumerate(rows):
        members = (line == number) & chooses
        if (members & in_deck).any():  # A learner knows nothing of hands that never come.
            members &= in_deck
        dealt, later = members & (SIZE[hands] == 2), members & (SIZE[hands] > 2)
        first = next((some for some in (dealt & ~splits, dealt) if some.any()), members)
        later = later if later.any() else first
        cells[row] = total_codes(hands[first], hands[later])
    for pair in hands[splits, None]:
        cells[Row("pair", int(PAIR[pair].item()))] = pair_codes(pair)

    doubled = house.offered(doubled=True)
    hands = np.flatnonzero((SIZE == 3) & (doubled == RESCUE).any(axis=1))
    rows, line = lines_of(hands, 1 + 0 * hands, 0)
    for number, row in enumerate(rows):
        cells[row] = tuple(
            code_of([action, STAND]) for action in vote(hands[line == number], _ALL, doubled)
        )
    return merged_chart(cells, rules)
