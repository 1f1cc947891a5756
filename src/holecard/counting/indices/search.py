"""From values by count to index plays in order of worth, whoever found the values.

An index is tried just as `strategy/counter.py` will play it, beside its chart and the indices
before it. So the gains add up, and the first few of a list are right without the rest.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import SPLIT
from holecard.game.count import COUNTS
from holecard.game.situations import HAND, MASK
from holecard.strategy.cells import ROW, ROWS, TOTAL_ROW, Row, total_of
from holecard.strategy.index_plays import Index, Indices, actions_by_count
from holecard.strategy.strategy import Strategy

_DECIMALS = 12  # Gains that agree so far differ only by rounding.


class Looks(NamedTuple):
    """The decisions that are open to indices, merged where a chart treats them alike."""

    strategy: Strategy
    situation: Array  # [look]: one that stands for it
    upcard: Array  # [look]
    values: Array  # [look, place in COUNTS, action], times how often it is met and the bet
    insuring: Array  # [place in COUNTS]: what that gains, weighted alike

    def of_total(self, row: Row, upcard: int) -> "Looks":
        """Those whose indices bear on each other: a total and its pair, against one upcard."""
        total = ROWS.index(total_of(row) if row.kind == "pair" else row)
        mine = (TOTAL_ROW[HAND[self.situation]] == total) & (self.upcard == upcard)
        return self._replace(
            situation=self.situation[mine], upcard=self.upcard[mine], values=self.values[mine]
        )

    def actions(self, plays: Sequence[Index]) -> Array:
        """[look, place in COUNTS]"""
        decisions = zip(self.situation.tolist(), self.upcard.tolist(), strict=True)
        actions = [actions_by_count(self.strategy, *decision, plays) for decision in decisions]
        return np.array(actions, int).reshape(-1, len(COUNTS))

    def won(self, actions: Array) -> Array:
        """[look, place in COUNTS]"""
        return np.take_along_axis(self.values, actions[..., None], axis=-1)[..., 0]

    def either_way(self, known: Sequence[Index], play: Index) -> tuple[Array, Array]:
        """By count, the gain from always taking the play's upper action, and its lower one."""
        upper = play._replace(threshold=int(COUNTS[0]))
        now, above, below = (
            self.won(self.actions([*known, *more])).sum(axis=0)
            for more in ([], [upper], [_reversed(upper)])
        )
        return above - now, below - now


class Found(NamedTuple):
    gain: float
    threshold: int
    play: Index | None = None  # None is insurance.


Allows = Callable[[Looks, Sequence[Index], Found], bool]  # Beside the indices that are known.


def _reversed(play: Index) -> Index:
    return play._replace(at_or_above=play.below, below=play.at_or_above)


def best_switch(above: Array, below: Array) -> Found:
    """The count from which to take the gains `above` in place of those `below`."""
    gains = below.sum() + np.cumsum((above - below)[::-1])[::-1]
    return Found(float(gains.max()), int(COUNTS[gains.argmax()]))


def best_insurance(looks: Looks) -> Found:
    return best_switch(looks.insuring, 0 * looks.insuring)


def best_threshold(looks: Looks, known: Sequence[Index], play: Index) -> Found:
    """For the two actions of this play, in either order, as tags may be upside down."""
    above, below = looks.either_way(known, play)
    ways = [(best_switch(above, below), play), (best_switch(below, above), _reversed(play))]
    # An action that is better at every count is to be taken from the lowest one up.
    ways.sort(key=lambda way: way[0].threshold)
    (gain, threshold, _), best = max(ways, key=lambda way: round(way[0].gain, _DECIMALS))
    return Found(gain, threshold, best._replace(threshold=threshold))


def _worth_trying(looks: Looks, known: Sequence[Index], least: float) -> list[Index]:
    """A play for each action that is taken somewhere, and a better one. Totals come first."""
    taken = looks.actions(known)
    best = np.where(MASK[looks.situation, None], looks.values, -np.inf).argmax(axis=-1)
    lost = looks.won(best) - looks.won(taken)
    if lost.sum() <= least:
        return []
    plays = set()
    for look, place in np.argwhere(lost > least / len(COUNTS)).tolist():
        situation, upcard = looks.situation[look], int(looks.upcard[look])
        actions = sorted([int(taken[look, place]), int(best[look, place])])
        rows = {ROW[situation]} | (set() if SPLIT in actions else {TOTAL_ROW[HAND[situation]]})
        plays |= {Index(ROWS[row], upcard, 0, *actions) for row in rows}
    settled = {(index.row, index.question) for index in known}
    return sorted(play for play in plays if (play.row, play.question) not in settled)


def _one_by_one(looks: Looks, least: float, allows: Allows) -> Iterator[Found]:
    known: list[Index] = []
    while plays := _worth_trying(looks, known, least):
        tried = [best_threshold(looks, known, play) for play in plays]
        # A pair's own index must do better than its total's.
        tried.sort(key=lambda found: -round(found.gain, _DECIMALS))
        best = next(
            (each for each in tried if each.gain > least and allows(looks, known, each)), None
        )
        if best is None or best.play is None:
            return
        known.append(best.play)
        yield best


def ranked(looks: Looks, least: float, allows: Allows = lambda *_: True) -> list[Found]:
    """Every index that gains more than `least`, most first, but never before one it builds on."""
    cells = np.unique([TOTAL_ROW[HAND[looks.situation]], looks.upcard], axis=1).T.tolist()
    lists = [
        _one_by_one(looks.of_total(ROWS[total], upcard), least, allows) for total, upcard in cells
    ]
    insuring = best_insurance(looks)
    insurance = [insuring] if insuring.gain > least and allows(looks, (), insuring) else []
    return list(heapq.merge(insurance, *lists, key=lambda found: -found.gain))


def indices_of(found: Iterable[Found]) -> Indices:
    plays: list[Index] = []
    insurance, place = None, 0
    for _, threshold, play in found:
        if play:
            plays.append(play)
        else:
            insurance, place = threshold, len(plays)
    return Indices(tuple(plays), insurance, place)


def gains_of(looks: Looks, indices: Indices) -> list[float]:
    """What each row gains, beside those before it."""
    gains = []
    for place, play in enumerate(indices.plays):
        mine = looks.of_total(play.row, play.upcard)
        above, below = mine.either_way(indices.plays[:place], play)
        gains.append(float(np.where(play.threshold <= COUNTS, above, below).sum()))
    if indices.insurance is not None:
        insuring = float(looks.insuring[indices.insurance <= COUNTS].sum())
        gains.insert(indices.insurance_place, insuring)
    return gains
