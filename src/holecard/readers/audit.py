"""One check that a Q table is of this game: all that it holds is used, and all of the game is met.

A table that is laid out in another way still has many keys that look right. It gives itself away by
entries that belong to no state, or by gaps that training would not have left.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import STAND
from holecard.game.hands import SOFT, TOTAL, card_name
from holecard.readers.qtables import QTable, Reading, parts_of

_BY_LUCK = 1e-6  # A gap that training leaves less often than this is taken for a wrong layout.
_LAYOUT = (
    "Key it by the observations of the environment that it was trained on, and give that one. "
    "Blackjack-v1's are (total, upcard, usable ace), with the dealer's ace as 1. "
    "Where the rules heed the number of cards, that comes last."
)


class State(NamedTuple):
    """A choice, as the agent sees it."""

    key: Hashable
    mask: Array
    chance: float  # That a round begins with it.
    kinds: tuple[str, ...]


def kinds_of(hand: int, upcard: int) -> tuple[str, ...]:
    """The large parts of the game that a state is in. A layout may leave out one of them."""
    against = f"against a dealer's {card_name(upcard)}"
    if SOFT[hand]:
        return against, "on soft hands"
    return (against, "on totals below 12") if TOTAL[hand] < 12 else (against,)


def audit(table: QTable, states: Sequence[State], space: gym.Space[Any], whole: bool = True) -> int:
    """How many states are missing. A table that does not fit the game is refused.

    `whole` says that `states` span the game, with every total and upcard among them.
    """
    choices = [state for state in states if state.mask.sum() > 1]
    if not choices:
        return 0
    readings = [(state.key, table.read(state.key, state.mask)) for state in choices]
    keys, unused = check_keys(table, choices, space)
    missing = {key for key, reading in readings if reading.missing}
    blank = {key for key, reading in readings if reading == Reading(STAND, missing=True)}

    if whole and keys.isdisjoint(table.entries):
        _refuse(table, unused)
    # A table that says only where to hit may well start from a total of 0 and stop short.
    if whole and blank and any(reading == Reading(STAND, missing=False) for _, reading in readings):
        _refuse(table, _shifted(unused, keys, space))
    _check_gaps(choices, blank)
    if not hasattr(table.table, "__missing__"):
        _check_mostly_held(table, choices)
    return len(missing)


def check_keys(
    table: QTable, states: Sequence[State], space: gym.Space[Any]
) -> tuple[set[Hashable], list[Hashable]]:
    """The states' keys, and the table's others. Any that is no observation at all is refused."""
    first = states[0]
    table.read(first.key, first.mask)  # That finds its entries.
    keys, actions = {state.key for state in states}, len(first.mask)
    unused = [key for key in table.entries if key not in keys and table.prefers(key, actions)]
    _refuse(table, _impossible(unused, keys, space))
    return keys, unused


def _within(key: Hashable, ranges: list[range]) -> bool:
    parts = key if isinstance(key, tuple) else (key,)
    return len(parts) == len(ranges) and all(map(range.__contains__, ranges, parts))


def _ranges(space: gym.Space[Any], keys: set[Hashable]) -> list[range]:
    """What each part of a key may be. Empty if the space does not say, as a wrapper's may not."""
    if isinstance(space, gym.spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    else:
        parts = space.spaces if isinstance(space, gym.spaces.Tuple) else [space]
        sizes = [getattr(part, "n", 0) for part in parts]
    ranges = [*map(range, sizes)]
    return ranges if all(_within(key, ranges) for key in keys) else []


def _impossible(
    unused: list[Hashable], keys: set[Hashable], space: gym.Space[Any]
) -> list[Hashable]:
    """Those that are no observation at all, not even a round's last one."""
    if ranges := _ranges(space, keys):
        return [key for key in unused if not _within(key, ranges)]
    shapes = {*map(parts_of, keys)}
    return [key for key in unused if parts_of(key) not in shapes]


def _shifted(unused: list[Hashable], keys: set[Hashable], space: gym.Space[Any]) -> list[Hashable]:
    """Those below the lowest total or upcard, as when a table counts them from 0."""
    if not (ranges := _ranges(space, keys)):
        return []
    lowest = np.array([*keys], int).reshape(len(keys), -1).min(axis=0)
    sizes = [len(part) for part in ranges]
    starts = np.where(np.greater(sizes, 2), lowest, 0)  # A flag may be off at the end of a round.
    return [key for key in unused if not _within(key, [*map(range, starts, sizes)])]


def _refuse(table: QTable, strays: list[Hashable]) -> None:
    if strays:
        raise InputError(
            f"{len(strays):,} of the Q table's {len(table.entries):,} entries are for states that "
            f"this environment does not have, such as {short_repr(strays[-1])}. {_LAYOUT}"
        )


def _check_gaps(states: Sequence[State], blank: set[Hashable]) -> None:
    """Training that filled so many states cannot have missed a whole part of the game."""
    rounds = len({state.key for state in states if state.chance} - blank)  # About the least played.
    by_kind = defaultdict(list)
    for state in states:
        for kind in state.kinds:
            by_kind[kind].append(state)
    for kind, members in by_kind.items():
        chance = sum(state.chance for state in members)
        if all(state.key in blank for state in members) and (1 - chance) ** rounds < _BY_LUCK:
            raise InputError(
                f"The Q table says nothing of what to do {kind}, such as {short_repr(members[0].key)}, "
                f"though it covers {rounds} other states. Fill the gap if it is meant. {_LAYOUT}"
            )


def _check_mostly_held(table: QTable, states: Sequence[State]) -> None:
    """With no default, standing where the table is silent is a guess. It must be a small one."""
    absent = [state for state in states if state.key not in table.entries]
    chance = sum(state.chance for state in absent)
    if chance > 0.5:
        raise InputError(
            f"The Q table lacks the states that begin {chance:.0%} of rounds, such as "
            f"{short_repr(absent[0].key)}. If it is so new, give a defaultdict that says what to do "
            f"there. {_LAYOUT}"
        )
