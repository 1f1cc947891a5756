"""`model` as a counter: policy iteration by least squares on the returns of rounds played.

Given: the count, or the cards unseen; how hands add up; and the dealer's hand, which tells whether
insurance would have paid. Averages kept apart for each count would stay noise, so each action's
return is regressed on what is seen of the shoe. Play tries the actions near the best, and "near"
narrows as the stages grow.
"""

import numpy as np

from holecard.game.actions import ACTIONS, HIT, SURRENDER
from holecard.game.cards import ACE
from holecard.game.hands import SIZE
from holecard.game.house import insurance_payoff
from holecard.game.situations import DOUBLED, HAND
from holecard.learners.base import BatchLearner
from holecard.learners.choices import LEGAL_COUNT, as_bits, epsilon_greedy, greedy, new_dice, onward
from holecard.learners.steps import Seen, Steps
from holecard.strategy.rows import DOUBLED_ROW, TOTAL_ROW
from holecard.support.compiled import Array, kernel

STAGES = 10  # Each twice the one before.
NEAR = np.geomspace(0.5, 0.015, STAGES)  # Half the gap within which an action is still tried.
FADE = 0.7  # Older returns came from worse play.
RIDGE = 2000.0  # Draws each slope towards 0, like this many samples one unit out.
_ACTIONS, _PADDED = len(ACTIONS), 8  # Eight values are one vector instruction.

CELL = np.dtype(
    [("q", "f4", _PADDED), ("reach", "f4", _PADDED), ("weights", "f4", (11, _PADDED))]
)  # `q` is working space.
CHOICE = np.dtype([("best", "f4"), ("in_doubt", "?"), ("greedy", "?")], align=True)


@kernel
def note(sums: Array, features: Array, result: float) -> None:
    """Add z z' for z = (1, features, result) to a lower triangle, for least squares."""
    last = len(sums) - 1
    sums[0, 0] += 1
    sums[last, 0] += result
    sums[last, last] += result * result
    for row in range(1, last):
        feature = np.float64(features[row - 1])
        sums[row, 0] += feature
        sums[last, row] += feature * result
        for column in range(row):
            sums[row, 1 + column] += feature * features[column]


def symmetric(lower: Array) -> Array:
    return lower + np.tril(lower, -1).swapaxes(-1, -2)


def least_squares(lower: Array) -> Array:
    """The weights for each triangle of `note`. The constant is all but free of the ridge."""
    sums = symmetric(lower)
    penalty = np.diag([1e-3] + [RIDGE] * (sums.shape[-1] - 2))
    return np.linalg.solve(sums[..., :-1, :-1] + penalty, sums[..., :-1, -1:])[..., 0]


@kernel
def _act(
    cell_of: Array,
    legal: Array,
    cells: Array,
    dice: Array,
    seen: tuple[Array, Array],
    out: tuple[Array, Array],
) -> None:
    (states, shoe), (actions, choices) = seen, out
    for row in range(len(states)):
        cell, choice = cells[cell_of[np.uint64(states[row])]], choices[row]
        q = cell.q
        for action in range(_PADDED):
            q[action] = cell.weights[0, action]
        for feature in range(shoe.shape[1]):
            size = shoe[row, feature]
            for action in range(_PADDED):
                q[action] += cell.weights[1 + feature, action] * size
        offered = legal[np.uint64(states[row])]
        best, near = greedy(q, offered), 0
        within = q[best] - cell.reach[best]
        for action in range(_ACTIONS):
            near |= (q[action] + cell.reach[action] >= within) << action
        near &= offered
        actions[row] = epsilon_greedy(dice[0], best, near, 1.0)
        choice.best, choice.greedy = q[best], actions[row] == best
        choice.in_doubt = LEGAL_COUNT[near] > 1


@kernel
def _learn(
    cell_of: Array,
    steps: tuple[Array, ...],
    choices: Array,
    worth: Array,
    rows: Array,
    evidence: Array,
) -> None:
    """A return is cut at the first step that explored, as in Watkins's Q(1) (section 12.10)."""
    states, shoe, actions, rewards, following = steps
    doubtful = 0  # Gathered first, since which steps are in doubt is a toss-up.
    for step in range(len(states) - 1, -1, -1):
        choice, target = choices[step], rewards[step] + onward(worth, following, step)
        worth[step] = choice.best + choice.greedy * (target - choice.best)
        rows[doubtful] = step
        doubtful += choice.in_doubt
    for step in rows[:doubtful]:
        target = rewards[step] + onward(worth, following, step)
        note(evidence[cell_of[states[step]], actions[step]], shoe[step], target)


@kernel
def _learn_insurance(shoe: Array, dealers: Array, evidence: Array) -> None:
    for offer in range(len(dealers)):
        note(evidence, shoe[offer], insurance_payoff(dealers[offer]))


class Regression(BatchLearner):
    knows_rules, observes = True, ("count", "shoe")
    default_rounds = 1_000_000_000

    def start(self) -> None:
        # States that differ only in what is legal share one cell. But a first choice made before
        # the peek risks a natural, so it has a cell of its own. Insurance has the last.
        hands = self.game.states
        house, hand = self.game.house, HAND[hands.situation]
        before_peek = hands.legal[:, SURRENDER] & house.peek_waits[hands.up] & (SIZE[hand] == 2)
        row = np.where(DOUBLED[hands.situation], DOUBLED_ROW[hand], TOTAL_ROW[hand])
        cards = np.minimum(SIZE[hand], house.telling_cards)
        keys = np.column_stack([row, cards, hands.up, before_peek])
        cells, cell_of = np.unique(keys, axis=0, return_inverse=True)
        self.insurance = len(cells)
        self.cell_of = np.append(cell_of, len(cells)).repeat(self.states.per_look).astype("u2")
        self.legal, self.dice = as_bits(self.states.legal), new_dice(self.rng)

        size = self.states.watched + 2
        self.evidence = np.zeros((len(cells) + 1, _ACTIONS, size, size))
        self.cells = np.zeros(len(cells) + 1, CELL)
        self.ends = self.budget * (2 ** np.arange(1, STAGES + 1) - 1) // (2**STAGES - 1)
        self.stage = 0
        self.choices: list[Array] = []
        self._fit()

    def _fit(self) -> None:
        weights = least_squares(self.evidence).swapaxes(1, 2)
        self.cells["weights"][:, : weights.shape[1], :_ACTIONS] = weights
        tried = self.evidence[..., 0, 0]
        self.cells["reach"][:, :_ACTIONS] = NEAR[self.stage] + 4 / np.sqrt(tried + 1)
        self.cells["reach"][self.insurance] = 0  # It is learned without being tried.

    def act(self, seen: Seen) -> Array:
        actions, choices = np.empty_like(seen.state), np.empty(len(seen.state), CHOICE)
        player = self.cell_of, self.legal, self.cells, self.dice
        _act(*player, (seen.state, seen.shoe), (actions, choices))
        self.choices.append(choices.view(np.uint64))  # Joining records is slow.
        return actions

    def learn(self, steps: Steps) -> None:
        assert steps.cards
        choices, self.choices = np.concatenate(self.choices).view(CHOICE), []
        offers = np.count_nonzero(steps.cards.upcard == ACE)  # They are the first steps.
        choices["in_doubt"][:offers] = False
        dealers = steps.cards.dealer[steps.cards.round[:offers]]
        _learn_insurance(steps.shoe, dealers, self.evidence[self.insurance, HIT])
        arrays = steps.state, steps.shoe, steps.action, steps.reward, steps.following
        worth, rows = np.zeros(len(steps) + 1), np.empty_like(steps.state)
        _learn(self.cell_of, arrays, choices, worth, rows, self.evidence)
        while self.stage < STAGES - 1 and self.played >= self.ends[self.stage]:
            self.stage += 1
            self._fit()
            self.evidence[: self.insurance] *= FADE

    def values(self, seen: Seen) -> Array:
        weights = least_squares(self.evidence)[self.cell_of[seen.state]]
        return weights[..., 0] + np.einsum("saf,sf->sa", weights[..., 1:], seen.shoe)

    def mean_squares(self, seen: Seen) -> Array:
        squares = self.evidence[..., -1, -1] / np.maximum(self.evidence[..., 0, 0], 1e-9)
        squares[self.insurance] = 0  # It hedges the bet, so it adds next to no risk.
        return squares[self.cell_of[seen.state]]
