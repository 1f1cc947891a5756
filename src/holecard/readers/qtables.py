"""Q tables, and tables of actions or of their probabilities, in a dict or an array."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Agent, action_in, add_up, numbers_in
from holecard.game.actions import ACTIONS, STAND
from holecard.readers.shapes import line_for, unnested

ACTION_BY_NAME = {name: action for action, name in enumerate(ACTIONS)}
ACTION_BY_NAME |= {"stick": STAND, "stay": STAND}


class Reading(NamedTuple):
    action: int
    missing: bool  # A default or a tie chose it, and no entry of the table's own.


def key_of(observation: Any) -> Hashable:
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist()) if observation.ndim else observation.item()
    if isinstance(observation, list | tuple):
        return tuple(map(key_of, observation))
    if not isinstance(observation, Hashable):
        raise InputError(
            f"The observation {short_repr(observation)} cannot be the key of a table. "
            "Give a function of the observation that looks it up."
        )
    return observation


def parts_of(key: Hashable) -> int | None:
    return len(key) if isinstance(key, tuple) else None


def action_named(name: object) -> object:
    """The number of an action that is given as text or as an Enum. Anything else stays as it is."""
    if isinstance(name, Enum):
        action = ACTION_BY_NAME.get(name.name.lower())
        if action is None:
            return action_named(name.value)
        if isinstance(name, int) and name != action:  # An environment would go by the number.
            raise InputError(f"The Q table has {name!r}, but that action is {action}. Renumber it.")
        return action
    if isinstance(name, str):
        text = name.strip().lower()
        return int(text) if text.isdecimal() else ACTION_BY_NAME.get(text, name)
    return name


def _default(table: Any, key: Hashable) -> Any:
    """What a mapping gives for a key that it lacks, or None. The mapping stays as it is."""
    if isinstance(table, defaultdict) and table.default_factory:
        return table.default_factory()
    try:
        return copy.copy(table)[key] if hasattr(table, "__missing__") else None
    except KeyError:
        return None


def _misshapen(table: Array, state: Hashable) -> InputError:
    line = line_for(table.shape, "np.array(q)") if parts_of(state) == 3 else None
    remedy = f" If this is right, give it instead: {line}" if line else ""
    return InputError(
        f"A Q array of shape {table.shape} has no entry for {short_repr(state)}. It needs an axis for "
        f"each part of the observation, in order, and a last one for the action.{remedy}"
    )


class QTable(Agent):
    """Values are played greedily among the legal actions. `audit.py` checks its fit."""

    repeats = 0
    unfinished = False  # Still in training: it stands where its default is random.

    def __init__(self, table: Mapping[Any, Any] | Array) -> None:
        self.table, self.by_pairs = table, False
        self.of_chances = False
        self.entries: dict[Hashable, Any] = {}  # By state, from the first reading on.
        self.readings: dict[tuple[Hashable, bytes], Reading] = {}
        self._default_checked = not hasattr(table, "__missing__")

    def __call__(self, observation: Any, mask: Array) -> Array:
        state = key_of(observation)
        action = self.read(state, mask).action
        if self.of_chances and state in self.entries:
            chances = np.where(mask, self._values_in(self.entries[state], state, len(mask))[0], 0)
            if chances.any():
                return chances / chances.sum()
        return (np.arange(len(mask)) == action).astype(float)

    def values(self, observation: Any, mask: Array) -> Array | None:
        state = key_of(observation)
        self.read(state, mask)
        if self.of_chances or state not in self.entries:
            return None
        values, _ = self._values_in(self.entries[state], state, len(mask))
        return values if len(values) == len(mask) and values.any() else None

    def lay_out(self, state: Hashable, actions: int) -> None:
        """Find the entries, given what a state is like."""
        self.entries = self._entries_like(state)
        self.of_chances = not self.greedy and self._holds_chances(actions)

    def read(self, state: Hashable, mask: Array) -> Reading:
        if not self.readings:
            self.lay_out(state, len(mask))
        question = state, mask.tobytes()
        if question not in self.readings:
            self.readings[question] = self._read(state, mask)
            if state not in self.entries and mask.sum() > 1 and not self._default_checked:
                self._check_default(state, mask)
                self.readings[question] = self._read(state, mask)
        return self.readings[question]

    def _holds_chances(self, actions: int) -> bool:
        """Whether every entry that is filled in adds up to 1, as no game's action values do."""
        filled = False
        for state, entry in self.entries.items():
            try:
                numbers = np.nan_to_num(self._values_in(entry, state, actions)[0])
            except InputError:  # Reading that state says what is wrong.
                return False
            if len(numbers) != actions or (numbers.any() and not add_up(numbers)):
                return False
            filled |= bool(numbers.any())
        return filled

    def _check_default(self, state: Hashable, mask: Array) -> None:
        if len({self._read(state, mask) for _ in range(30)}) > 1:
            if not self.unfinished:
                raise InputError(
                    f"The Q table lacks {short_repr(state)}, and its default is random. "
                    "Fill that state in, or give dict(table)."
                )
            self.table = dict(self.table)
        self._default_checked = True

    def _entries_like(self, state: Hashable) -> dict[Hashable, Any]:
        table, parts = self.table, parts_of(state)
        if isinstance(table, np.ndarray):
            axes = parts or 1
            if table.ndim not in (axes, axes + 1):
                raise _misshapen(table, state)
            return {at if parts else at[0]: table[at] for at in np.ndindex(table.shape[:axes])}
        if parts and parts > 1:
            self.table = table = unnested(table, parts)
            self._default_checked = not hasattr(table, "__missing__")
        pairs = [key for key in table if parts_of(key) == 2 and parts_of(key[0]) == parts]
        self.by_pairs = 0 < len(pairs) == len(table)
        if not self.by_pairs:
            return dict(table)
        entries: dict[Hashable, Any] = {}
        for key, action in pairs:
            entries.setdefault(key, {})[action] = table[key, action]
        return entries

    def _read(self, state: Hashable, mask: Array) -> Reading:
        legal = np.flatnonzero(mask)
        if len(legal) == 1:
            return Reading(int(legal[0]), False)
        held = state in self.entries
        if held:
            entry = self.entries[state]
        elif isinstance(self.table, np.ndarray):
            raise _misshapen(self.table, state)
        else:
            default = None if self.by_pairs else _default(self.table, state)
            entry = {} if default is None else default
        values, own = self._values_in(entry, state, len(mask))
        if len(values) == 1:  # A table of actions.
            return Reading(action_in(values[0], len(mask), state), not held)
        if len(values) != len(mask) or np.isnan(values[legal]).any():
            raise InputError(
                f"For {short_repr(state)} the Q table holds {short_repr(entry)}. "
                f"It needs {len(mask)} values, and no NaN for a legal action."
            )
        action = int(legal[values[legal].argmax()])
        is_chosen = self.of_chances and values[action] > 0  # Even chances are a choice too.
        tied = not is_chosen and bool((values[legal] == values[action]).all())
        return Reading(action, not held or action not in own or tied)

    def prefers(self, state: Hashable, actions: int) -> bool:
        """Whether an entry says anything. Tables are often made larger than they need be."""
        try:
            values, _ = self._values_in(self.entries[state], state, actions)
        except InputError:
            return True
        values = np.nan_to_num(values)
        return bool(values.any() if len(values) == 1 else len(set(values)) > 1)

    def _values_in(self, entry: Any, state: Hashable, actions: int) -> tuple[Array, set[Any]]:
        """An entry as numbers, and the actions that it has a value of its own for."""
        if not isinstance(entry, Mapping):
            return numbers_in(action_named(entry), state), set(range(actions))
        own = {action_named(name): value for name, value in entry.items()}
        if len(own) < len(entry) or not own.keys() <= set(range(actions)):
            raise InputError(
                f"For {short_repr(state)} the Q table has the actions {short_repr(list(entry))}. Call them "
                f"0 to {actions - 1}, or {', '.join(ACTIONS[:actions])}, each once."
            )
        values = []
        for action in range(actions):
            holder, key = (self.table, (state, action)) if self.by_pairs else (entry, action)
            value = own[action] if action in own else _default(holder, key)
            values.append(0.0 if value is None else value)
        return numbers_in(values, state), set(own)
