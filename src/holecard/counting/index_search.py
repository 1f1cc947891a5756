"""The search for index plays, given the value of each action at each count.

An index play, or index, is a deviation from the chart such as "stand on 16 against 10 at a count of
0 or more". The values may come from the solver (`count_model.py`) or from a learner's experience.

The search is greedy: each candidate is evaluated exactly as it will be played, together with the
chart and the indices chosen before it. So the gains add up, and the first few indices of a list are
right without the rest.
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
    """The value of each action at each count, from which to choose deviations from a chart.

    Decisions that a chart treats alike are merged into one group. Each value is multiplied by how
    often the group occurs at that count and by the bet, so that values add up to winnings a round.

    Attributes:
        strategy: How the player acts without any deviations.
        situation: For each group, the number of one situation (a hand with its legal actions) that
            represents it.
        upcard: For each group, the dealer's upcard.
        values: The weighted values, indexed [group, position in `COUNTS`, action].
        insurance: The weighted gain from taking insurance at each count.
    """

    strategy: Strategy
    situation: Array
    upcard: Array
    values: Array
    insurance: Array

    def for_hand(self, row: Row, upcard: int) -> "DecisionValues":
        """Return the part of these action values that concerns one hand total against `upcard`.

        `row` is a row of a strategy chart, such as hard 16, and gives the total. The best
        deviations from the chart can then be searched for one total at a time. A pair is kept with
        its total, such as 8,8 with hard 16, because a deviation for either affects the value of one
        for the other.
        """
        total = ROWS.index(total_of(row) if row.kind == "pair" else row)
        selected = (TOTAL_ROW[HAND[self.situation]] == total) & (self.upcard == upcard)
        return self._replace(
            situation=self.situation[selected],
            upcard=self.upcard[selected],
            values=self.values[selected],
        )

    def actions(self, plays: Sequence[Index]) -> Array:
        """Return the action taken in each decision at each count, given the index plays `plays`.

        An index play overrides the base strategy for a hand at certain counts. The result has a row
        for each group of decisions that a chart treats alike, and a column for each count in
        `COUNTS`.
        """
        groups = zip(self.situation.tolist(), self.upcard.tolist(), strict=True)
        actions = [actions_by_count(self.strategy, *group, plays) for group in groups]
        return np.array(actions, int).reshape(-1, len(COUNTS))

    def winnings(self, actions: Array) -> Array:
        """Look up the expected winnings a round from the given action in each decision and count.

        `actions` holds action numbers. It and the result have a row for each group of decisions
        that a chart treats alike, such as hard 16 against 10, and a column for each count in
        `COUNTS`. The winnings are already weighted by the bet and by how often each case occurs.
        """
        return np.take_along_axis(self.values, actions[..., None], axis=-1)[..., 0]

    def gains(self, chosen: Sequence[Index], play: Index | None) -> tuple[Array, Array]:
        """Return what each of a new index play's two actions would add to the winnings, by count.

        An index play takes one action at or above a threshold count, and another below it.

        Args:
            chosen: The index plays that are already in use. Gains are relative to playing by these.
            play: The new index play, whose threshold is ignored, or None for insurance.

        Returns:
            The gain at each count in `COUNTS` from taking `play.at_or_above` there, and that from
            taking `play.below`. For insurance, they are the gains from insuring and declining.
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
        """Return how much one more index play (a deviation by count) adds to the winnings a round.

        Args:
            chosen: The index plays that are already in use.
            play: The new index play, or None for insurance.
            threshold: The count from which to take `play.at_or_above`, or to insure.
        """
        return float(np.where(threshold <= COUNTS, *self.gains(chosen, play)).sum())


class Candidate(NamedTuple):
    """A proposed index play (a deviation from the chart at certain counts), and what it gains.

    Attributes:
        gain: What it adds to the winnings a round.
        threshold: The count at which the action changes.
        play: The hand, the upcard and the two actions, or None if the proposal is to insure.
    """

    gain: float
    threshold: int
    play: Index | None = None


# Decides whether the evidence supports a candidate, given the indices chosen so far.
Acceptance = Callable[[DecisionValues, Sequence[Index], Candidate], bool]


def _swapped(play: Index) -> Index:
    return play._replace(at_or_above=play.below, below=play.at_or_above)


def _best_switch(upper: Array, lower: Array, play: Index | None) -> Candidate:
    """Find the count at which it pays best to switch from one action to another.

    Args:
        upper: By count in `COUNTS`, the gain from the action to take at or above the threshold.
        lower: By count, the gain from the action to take below the threshold.
        play: The index play that has those two actions, or None for insurance.

    Returns:
        The total gain, the best threshold, and `play` with that threshold.
    """
    gains = lower.sum() + np.cumsum((upper - lower)[::-1])[::-1]
    threshold = int(COUNTS[gains.argmax()])
    return Candidate(float(gains.max()), threshold, play and play._replace(threshold=threshold))


def best_threshold(
    decisions: DecisionValues, chosen: Sequence[Index], play: Index | None
) -> Candidate:
    """Find the count at which an index play should switch between its two actions, and its gain.

    Either action may become the one for high counts, since a system's tags may have reversed signs.

    Args:
        decisions: The value of each action at each count.
        chosen: The index plays that are already in use.
        play: The hand, the upcard and the two actions, or None to find the count from which to
            insure.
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
    """List the index plays that might improve on the current play, without their thresholds yet.

    An index play switches between two actions at a threshold count. Wherever the current action is
    not the best at some count, it and the best action make a candidate. Candidates for totals are
    listed before those for pairs.

    Args:
        decisions: The value of each action at each count, for one total against one upcard.
        chosen: The index plays that are already in use.
        min_gain: The gain in winnings a round below which an index play is not worth trying.
    """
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
    """Find the index plays (deviations from the chart by count) that pay, insurance included.

    The largest gain comes first, except that no index play comes before one that it builds on.

    Args:
        decisions: The value of each action at each count.
        min_gain: An index play must add more than this to the winnings a round.
        accepts: A further test that each must pass, such as one of statistical significance. It is
            given the values, the index plays already chosen for that hand, and the candidate.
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
    """Convert the results of a search for index plays to `Indices`, the list that a player uses.

    The order is kept, and the gains are dropped. A candidate with no `play` is the insurance index.
    """
    plays: list[Index] = []
    insurance, position = None, 0
    for _, threshold, play in candidates:
        if play:
            plays.append(play)
        else:
            insurance, position = threshold, len(plays)
    return Indices(tuple(plays), insurance, position)


def as_candidates(indices: Indices) -> list[Candidate]:
    """Convert a player's index plays (deviations by count) to the form that the search values.

    The result has a `Candidate` for each index play and for any insurance index, in the list's
    order. Every `gain` is 0, as a placeholder until the caller computes the real gain.
    """
    candidates = [Candidate(0, play.threshold, play) for play in indices.plays]
    if indices.insurance is not None:
        candidates.insert(indices.insurance_place, Candidate(0, indices.insurance))
    return candidates
