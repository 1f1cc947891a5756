"""The search for index plays, given the value of each action at each count.

The values may come from the solver (`count_model.py`) or from a learner's experience. The search is
greedy: each candidate is evaluated exactly as `strategy/index_plays.py` will play it, together with
the chart and the indices chosen before it. So the gains add up, and the first few indices of a list
are right without the rest.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import SPLIT
from holecard.game.count import COUNTS, LOWEST
from holecard.game.situations import HAND, MASK
from holecard.strategy.cells import ROW, ROWS, TOTAL_ROW, Row, total_of
from holecard.strategy.index_plays import Index, Indices, actions_by_count
from holecard.strategy.strategy import Strategy

_DECIMALS = 12  # Gains that agree to this many decimals differ only by rounding.


class DecisionValues(NamedTuple):
    """Action values by count, for the decisions that an index could change.

    Decisions that a chart treats alike are merged into one group. Each value is multiplied by how
    often the group occurs at that count and by the bet, so that values add up to winnings a round.

    Attributes:
        strategy: How the player acts without indices.
        situation: [group], one situation that represents it.
        upcard: [group].
        values: [group, count bin, action].
        insurance: [count bin], the gain from taking insurance.
    """

    strategy: Strategy
    situation: Array
    upcard: Array
    values: Array
    insurance: Array

    def for_hand(self, row: Row, upcard: int) -> "DecisionValues":
        """Select the groups whose indices interact: a total and its pair, against one upcard."""
        total = ROWS.index(total_of(row) if row.kind == "pair" else row)
        selected = (TOTAL_ROW[HAND[self.situation]] == total) & (self.upcard == upcard)
        return self._replace(
            situation=self.situation[selected],
            upcard=self.upcard[selected],
            values=self.values[selected],
        )

    def actions(self, plays: Sequence[Index]) -> Array:
        """Return the action taken with these indices, by [group, count bin]."""
        groups = zip(self.situation.tolist(), self.upcard.tolist(), strict=True)
        actions = [actions_by_count(self.strategy, *group, plays) for group in groups]
        return np.array(actions, int).reshape(-1, len(COUNTS))

    def winnings(self, actions: Array) -> Array:
        """Return the values of these actions, by [group, count bin]."""
        return np.take_along_axis(self.values, actions[..., None], axis=-1)[..., 0]

    def gains(self, chosen: Sequence[Index], play: Index | None) -> tuple[Array, Array]:
        """Return by count bin the gain from the play's upper action, and that from its lower one.

        Args:
            chosen: The indices that are already played.
            play: The new index, whose threshold is ignored, or None for insurance.
        """
        if play is None:
            return self.insurance, np.zeros_like(self.insurance)
        hand, always = self.for_hand(play.row, play.upcard), play._replace(threshold=LOWEST)
        without, upper, lower = (
            hand.winnings(hand.actions([*chosen, *extra])).sum(axis=0)
            for extra in ([], [always], [_swapped(always)])
        )
        return upper - without, lower - without

    def gain_at(self, chosen: Sequence[Index], play: Index | None, threshold: int) -> float:
        """Return the gain in winnings a round from the play, or insurance, at this threshold."""
        return float(np.where(threshold <= COUNTS, *self.gains(chosen, play)).sum())


class Candidate(NamedTuple):
    """An index play, or insurance if `play` is None, and its gain in winnings a round."""

    gain: float
    threshold: int
    play: Index | None = None


# Decides whether the evidence supports a candidate, given the indices chosen so far.
Acceptance = Callable[[DecisionValues, Sequence[Index], Candidate], bool]


def _swapped(play: Index) -> Index:
    return play._replace(at_or_above=play.below, below=play.at_or_above)


def _best_switch(upper: Array, lower: Array, play: Index | None) -> Candidate:
    """Find the count from which to take the gains `upper` in place of the gains `lower`."""
    gains = lower.sum() + np.cumsum((upper - lower)[::-1])[::-1]
    threshold = int(COUNTS[gains.argmax()])
    return Candidate(float(gains.max()), threshold, play and play._replace(threshold=threshold))


def best_threshold(
    decisions: DecisionValues, chosen: Sequence[Index], play: Index | None
) -> Candidate:
    """Find the best threshold for insurance (None), or for a play's two actions in either order.

    The other order is the better one if the tags have their signs reversed.
    """
    upper, lower = decisions.gains(chosen, play)
    orders = [_best_switch(upper, lower, play)]
    if play:
        orders.append(_best_switch(lower, upper, _swapped(play)))
    # On a tie, an action that is better at every count is taken from the lowest count up.
    return max(orders, key=lambda order: (round(order.gain, _DECIMALS), -order.threshold))


def _plays_to_try(
    decisions: DecisionValues, chosen: Sequence[Index], min_gain: float
) -> list[Index]:
    """Pair each action that is taken with a better one at some count. Totals come before pairs."""
    taken = decisions.actions(chosen)
    best = np.where(MASK[decisions.situation, None], decisions.values, -np.inf).argmax(axis=-1)
    regret = decisions.winnings(best) - decisions.winnings(taken)
    if regret.sum() <= min_gain:
        return []
    plays = set()
    for group, count in np.argwhere(regret > min_gain / len(COUNTS)).tolist():
        situation, upcard = decisions.situation[group], int(decisions.upcard[group])
        actions = sorted([int(taken[group, count]), int(best[group, count])])
        rows = {ROW[situation]} | (set() if SPLIT in actions else {TOTAL_ROW[HAND[situation]]})
        plays |= {Index(ROWS[row], upcard, 0, *actions) for row in rows}
    decided = {(index.row, index.question) for index in chosen}
    return sorted(play for play in plays if (play.row, play.question) not in decided)


def _greedy_search(
    decisions: DecisionValues, min_gain: float, accepts: Acceptance
) -> Iterator[Candidate]:
    chosen: list[Index] = []
    while plays := _plays_to_try(decisions, chosen, min_gain):
        candidates = [best_threshold(decisions, chosen, play) for play in plays]
        # The sort is stable, so a pair gets its own index only if that beats its total's.
        candidates.sort(key=lambda candidate: -round(candidate.gain, _DECIMALS))
        useful = (candidate for candidate in candidates if candidate.gain > min_gain)
        best = next((each for each in useful if accepts(decisions, chosen, each)), None)
        if best is None or best.play is None:
            return
        chosen.append(best.play)
        yield best


def rank_indices(
    decisions: DecisionValues, min_gain: float, accepts: Acceptance = lambda *_: True
) -> list[Candidate]:
    """Return every index that gains more than `min_gain`, in winnings a round.

    The largest gain comes first, except that no index comes before one that it builds on.
    """
    hands = np.unique([TOTAL_ROW[HAND[decisions.situation]], decisions.upcard], axis=1).T.tolist()
    searches = [
        _greedy_search(decisions.for_hand(ROWS[total], upcard), min_gain, accepts)
        for total, upcard in hands
    ]
    insurance = best_threshold(decisions, (), None)
    insures = insurance.gain > min_gain and accepts(decisions, (), insurance)
    return list(heapq.merge([insurance] * insures, *searches, key=lambda each: -each.gain))


def as_indices(candidates: Iterable[Candidate]) -> Indices:
    """List these candidates as indices, in the same order."""
    plays: list[Index] = []
    insurance, position = None, 0
    for _, threshold, play in candidates:
        if play:
            plays.append(play)
        else:
            insurance, position = threshold, len(plays)
    return Indices(tuple(plays), insurance, position)


def as_candidates(indices: Indices) -> list[Candidate]:
    """List each row of these indices, in order, with a gain of 0."""
    candidates = [Candidate(0, play.threshold, play) for play in indices.plays]
    if indices.insurance is not None:
        candidates.insert(indices.insurance_place, Candidate(0, indices.insurance))
    return candidates
