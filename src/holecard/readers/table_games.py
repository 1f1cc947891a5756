"""Which observation a table from a file is for, and an environment that shows just that."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard.agents.environments import Env
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.classic import ClassicEnv
from holecard.game.actions import ACTIONS, DOUBLE
from holecard.game.rules import Rules
from holecard.game.situations import Observe, observation_layout
from holecard.readers.qtables import QTable
from holecard.readers.table_cells import NO_STATES, SavedTable, is_action

_CLASSIC = "total", "upcard", "soft"


class Fit(NamedTuple):
    env: Env
    words: str  # What was understood.


def _possible_parts(table: SavedTable) -> list[int]:
    """How many parts a state has. An array of whole numbers may hold actions or values."""
    entries = table.entries
    if isinstance(entries, np.ndarray):
        of_actions = np.isin(entries, range(len(ACTIONS))).all()
        return [entries.ndim, entries.ndim - 1] if of_actions else [entries.ndim - 1]
    lengths = sorted({*map(len, entries)})
    if len(lengths) != 1:
        raise InputError(f"its states must all have as many parts, and have {lengths}.")
    return lengths


def _columns(table: SavedTable, rules: Rules) -> tuple[str, ...]:
    if table.columns:
        return table.columns
    full = observation_layout(rules, "total").names
    classic = (*_CLASSIC, "cards") if "cards" in full else _CLASSIC
    forms = _CLASSIC, classic, full, observation_layout(rules, "composition").names
    by_length = {len(form): form for form in forms}
    possible = _possible_parts(table)
    for parts in possible:
        if parts in by_length:
            return by_length[parts]
    if possible[-1] < 2:
        raise InputError(f"it {NO_STATES}")
    raise InputError(
        f"its states have {possible[-1]} parts, if the actions come last. Under these rules "
        f"Classic-v0's have {len(classic)} ({', '.join(classic)}) and Blackjack-v0's {len(full)}. "
        "Give the rules that it was trained under, and a value for each state and action."
    )


def _actions(table: SavedTable, parts: int) -> tuple[bool, int]:
    """Whether it holds actions and not values, and how many actions it knows of."""
    entries = table.entries
    if isinstance(entries, np.ndarray):
        is_policy = entries.ndim == parts
        return is_policy, int(entries.max(initial=0)) + 1 if is_policy else entries.shape[-1]
    known = [0]
    for entry in entries.values():
        if isinstance(entry, list):
            known.append(len(entry) - 1)
        elif isinstance(entry, dict):
            known += entry
        elif is_action(entry):
            known.append(int(entry))
    return all(map(is_action, entries.values())), max(known) + 1


def is_classic(table: SavedTable) -> bool:
    """Whether it is laid out for Gymnasium's Blackjack-v1."""
    parts = len(_CLASSIC)
    three_parts = table.columns == _CLASSIC if table.columns else parts in _possible_parts(table)
    return three_parts and _actions(table, parts)[1] <= DOUBLE


def _showing(env: Env, names: tuple[str, ...], sizes: list[int], columns: tuple[str, ...]) -> Env:
    if columns == names:
        return env
    if unknown := [name for name in columns if name not in names]:
        raise InputError(
            f"it has a column for {unknown[0]}, which these rules do not show. "
            "Give the rules that it was trained under."
        )
    places = [*map(names.index, columns)]
    space = gym.spaces.MultiDiscrete([sizes[place] for place in places])
    return gym.wrappers.TransformObservation(env, lambda seen: np.asarray(seen)[places], space)


def fit(table: SavedTable, rules: Rules) -> Fit:
    columns = _columns(table, rules)
    is_policy, actions = _actions(table, len(columns))
    env: Env
    if set(columns) <= {*_CLASSIC, "cards"} and actions <= DOUBLE:
        try:
            env, name = ClassicEnv(rules=rules), "Blackjack-v1 or Classic-v0"
        except InputError:
            raise InputError(
                "it is for Blackjack-v1 or Classic-v0, which only hit or stand, and these rules "
                "allow more. Give --rules gymnasium, or the rules that it was trained under."
            ) from None
        sizes = [int(part.n) for part in getattr(env.observation_space, "spaces", ())]
        names = (*_CLASSIC, "cards")[: len(sizes)]
    else:
        observe: Observe = "total" if "total" in columns else "composition"
        env, name = BlackjackEnv(rules, observe=observe), "Blackjack-v0"
        names, sizes = (
            observation_layout(rules, observe).names,
            observation_layout(rules, observe).sizes.tolist(),
        )
    entries = table.entries
    size = (
        f"shape {entries.shape}" if isinstance(entries, np.ndarray) else f"{len(entries):,} states"
    )
    read = QTable(entries)
    read.lay_out((0,) * len(columns), actions)
    kind = "policy" if is_policy else "table of probabilities" if read.of_chances else "Q table"
    words = (
        f"A {kind} of {size} for {name}, by {', '.join(columns)}. "
        f"Its actions are {', '.join(f'{at} {it}' for at, it in enumerate(ACTIONS[:actions]))}."
    )
    return Fit(_showing(env, names, sizes, columns), " ".join([words, *table.notes]))
