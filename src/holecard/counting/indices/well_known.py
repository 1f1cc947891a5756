"""Don Schlesinger's Illustrious 18 and Fab 4, with numbers that fit the game and the system."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from holecard.counting.indices.best import LEAST
from holecard.counting.indices.search import (
    Found,
    Looks,
    best_insurance,
    best_threshold,
    indices_of,
)
from holecard.counting.indices.solved_counts import solved_counts
from holecard.exact.solution import solution_of
from holecard.game.count import COUNTS, System
from holecard.game.hands import DECK
from holecard.game.rules import Rules
from holecard.readers.index_tables import read_indices
from holecard.strategy.index_plays import Index, Indices
from holecard.strategy.strategy import Strategy

WELL_KNOWN = Path(__file__).with_name("well_known_indices.csv")
_THEIR_GAME = Rules()
_MOVED = 0.5  # Rules that shift a play's turning point by less than this leave its number alone.
_FAINTEST = LEAST / 100  # A play that gains less is one that these rules or tags make wrong.


def _is_theirs(system: System, rules: Rules) -> bool:
    """Whether the count means what it does in the published list."""
    alike = system.rounding in ("floor", "truncate")
    return system.name == "hi-lo" and alike and np.array_equal(rules.deck, DECK)


def _turning_point(looks: Looks, play: Index | None) -> float:
    """The count, with its fraction, from which the play's upper action is the better one."""
    if play:
        above, below = looks.of_total(play.row, play.upcard).either_way([], play)
    else:
        above, below = looks.insuring, 0 * looks.insuring
    gain = above - below
    place = int(np.cumsum(gain).argmin())
    if not 0 < place < len(COUNTS) - 1 or not gain[place] < 0 < gain[place + 1]:
        return np.nan
    return float(np.interp(0, gain[place : place + 2], COUNTS[place : place + 2]))


@lru_cache(maxsize=16)
def well_known_indices(
    strategy: Strategy, rules: Rules, system: System, spread: float = 12
) -> Indices:
    published = read_indices(WELL_KNOWN)
    if rules == _THEIR_GAME and _is_theirs(system, rules):
        return published
    here = solved_counts(strategy, rules, system, spread)

    def applies(play: Index | None) -> bool:
        if not _is_theirs(system, rules):
            return False
        there = solved_counts(solution_of(_THEIR_GAME).basic, _THEIR_GAME, system, spread)
        shift = _turning_point(here.heedless, play) - _turning_point(there.heedless, play)
        return abs(shift) < _MOVED

    kept: list[Found] = []
    for play in (None, *published.plays):  # None is insurance.
        if play:
            looks = here.looks.of_total(play.row, play.upcard)
            found = best_threshold(looks, indices_of(kept).plays, play)
        else:
            found = best_insurance(here.looks)
        if applies(play):
            number = play.threshold if play else published.insurance
            kept.append(found._replace(threshold=number or 0, play=play))
        elif found.gain > _FAINTEST * here.sd:
            kept.append(found)
    return indices_of(kept)
