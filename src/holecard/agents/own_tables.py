"""Reading a user's table that was learned in a home-made environment.

Such a table is usually keyed by the environment's observations, made hashable in one of a few ways.
It is then looked up as its owner looks it up. Any other table, such as an array that starts at a
total of 12, has its layout inferred as for any game, but takes the environment's actions and unit.
"""

import copy
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.agents.adapters import TableAgent, observation_key
from holecard.agents.homemade import HomeMade, parts_of
from holecard.checking.probing import possible_actions
from holecard.checking.transitions import key_of
from holecard.game.actions import ACTIONS
from holecard.readers.containers import flattened
from holecard.readers.labels import observation_key as normalised_key
from holecard.readers.layout import Layout

KeyForm = Callable[[Any], Hashable]

_KEY_FORMS: tuple[KeyForm, ...] = (  # The ways in which users make an observation hashable.
    key_of,
    observation_key,
    lambda observation: observation,
    lambda observation: tuple(observation.items()),
    lambda observation: frozenset(observation.items()),
    lambda observation: observation.tobytes(),
    str,
)
_PLACEHOLDER = re.compile(r"(?i)none|terminal|end|done|bust|win|lose|loss|draw|(game.?)?over")
_SAMPLE = 2000  # Observations with which a table's keys are compared.
_MOST = 0.95  # The share of a table's keys, or of the visits, that must match the observations.


def _is_plain(layout: Layout) -> bool:
    """Return whether a layout's observations are flat, and have no part of unknown meaning."""
    return isinstance(layout.state, tuple) and "other" not in layout.state


def _actions_by_position(
    home: HomeMade, names: dict[Any, str], declared: Layout | None
) -> dict[int, str]:
    """Return the action's name at each position in a row of a Q table, or {} if that is unknown.

    The order is known if the environment's actions are numbers, if the user has declared it, or if
    the environment lists its actions.

    Args:
        home: The environment.
        names: The name, such as "hit", of each of the environment's own actions.
        declared: The format of states and actions that the user declared, if any.
    """
    lists = (actions for actions, is_listed in possible_actions(home.source) if is_listed)
    are_numbers = all(isinstance(own, int) for own in names)
    if are_numbers or (declared and declared.actions) or (*names,) in lists:
        return dict(enumerate(names.values()))
    return {}


def table_layout(table: Any, home: HomeMade, declared: Layout | None) -> Layout:
    """Return the known format of a Q table's states and actions, for a home-made environment.

    That is what the user has `declared`, with the actions and the reward unit of the environment.
    A table may call an action by the environment's own name for it, or by its position.
    """
    layout, declared = home.agent_layout(declared), declared or Layout()
    names = layout.action_names
    by_position = _actions_by_position(home, names, declared)
    row = next(iter(table.values()), None) if isinstance(table, Mapping) else table
    # With actions 1 and 2, a row of two values starts with action 1, and a dict has the key 1.
    is_row = isinstance(row, np.ndarray | list) and np.shape(row)[-1:] == (len(names),)
    actions = names | by_position if is_row else by_position | names
    # A declared state describes the observations, and a table may leave out their unknown parts.
    keeps_state = _is_plain(layout) or callable(declared.state) or home.translates
    keys = declared if keeps_state else Layout()
    return layout.model_copy(update={"state": keys.state, "ace": keys.ace, "actions": actions})


def without_terminal(table: Any) -> Any:
    """Return a Q table without its keys for terminal states, such as None or "bust".

    Many environments return a placeholder as the last observation, which a learner then looks up.
    """

    def is_placeholder(key: Any) -> bool:
        if isinstance(key, tuple):
            return not key or any(map(is_placeholder, key[:1]))
        return key is None or (isinstance(key, str) and bool(_PLACEHOLDER.fullmatch(key)))

    if not isinstance(table, Mapping) or not any(map(is_placeholder, table)):
        return table
    return _rekeyed(table, {key: key for key in table if not is_placeholder(key)}, is_pair=False)


def _state_in(key: Any, is_pair: bool) -> Any:
    """Return a table's key, or its first part if the table's keys are (state, action) pairs."""
    return key[0] if is_pair else key


def _key_form(table: Any, home: HomeMade) -> tuple[KeyForm, bool] | None:
    """Find the function, such as `str`, by which a user made a dict's keys from observations.

    Returns:
        The function that makes a key, and whether the keys are (state, action) pairs. The result is
        None if no key matches, or if the keys are plain tuples, which may match by chance and
        which `holecard.readers` can decode.
    """
    if not (isinstance(table, Mapping) and table):
        return None
    sample = [one.observation for one in islice(home.check.seen.values(), _SAMPLE)]
    has_pairs = all(isinstance(key, tuple) and len(key) == 2 for key in table)
    for form in _KEY_FORMS:
        with suppress(AttributeError, TypeError):
            if _is_plain(home.layout) and key_of(sample[0]) in {form(sample[0])}:
                continue
            if form is str and not any(isinstance(_state_in(key, has_pairs), str) for key in table):
                continue  # Printing thousands of arrays is slow.
            keys = {*map(form, sample)}
            for is_pair in (False, True)[: 1 + has_pairs]:
                if any(_state_in(key, is_pair) in keys for key in table):
                    return form, is_pair
    return None


def _rekeyed(table: Any, new_keys: Mapping[Any, Any], is_pair: bool) -> Any:
    """Copy a Q table that is a dict, keeping its default, with new keys for its states.

    Args:
        table: The dict.
        new_keys: The new key for each old state. A state that is not here is left out.
        is_pair: Whether the table's keys are (state, action) pairs.
    """
    result = copy.copy(table) if isinstance(table, dict) else {}
    result.clear()
    for key, entry in table.items():
        if (new := new_keys.get(_state_in(key, is_pair))) is not None:
            result[(new, key[1]) if is_pair else new] = entry
    return result


class OwnTableAgent(TableAgent):
    """An `Agent` that looks up each of a home-made environment's observations in a user's table.

    The arguments are as for `lookup_agent`.

    Attributes:
        form: Makes the table's key of an observation.
        numbers: The key under which each of the table's states was given to the readers, unless
            they could take the table's own keys.
    """

    def __init__(
        self, table: Any, home: HomeMade, declared: Layout | None, greedy: bool, training: bool
    ) -> None:
        layout = table_layout(table, home, declared)
        # A numbered action whose meaning is not known must not be taken for holecard's.
        actions = dict.fromkeys(range(len(ACTIONS)), "other") | layout.action_names
        self.home = home
        self.form: KeyForm = key_of
        self.numbers: dict[Hashable, tuple[int, ...]] = {}
        if found := _key_form(table, home):
            # Such keys may have any form, so each state gets a number that the readers can parse.
            self.form, is_pair = found
            states = dict.fromkeys(_state_in(key, is_pair) for key in table)
            self.numbers = {state: (0, 0, number) for number, state in enumerate(states, 1)}
            table = _rekeyed(table, self.numbers, is_pair)
        super().__init__(
            table, None, layout.model_copy(update={"actions": actions}), greedy, training
        )
        read = self._read(self._key(next(iter(home.check.seen.values())).observation))
        if read.rows and not (read.entries > (0 if read.holds == "actions" else -np.inf)).any():
            raise InputError(
                "The table numbers its actions, and the environment has no list of its own. "
                "Declare the order, as in layout=holecard.Layout(actions=('hit', 'stand'))."
            )
        self.layout = home.agent_layout(declared)
        named = ", ".join(f"{own!r} {name}" for own, name in self.layout.action_names.items())
        self.notes = (f"The table is keyed by the observations. Its actions are {named}.",)

    def _key(self, observation: Any) -> Any:
        key = self.form(observation)
        return self.numbers.get(key, (0, 0, 0)) if self.numbers else key

    def __call__(self, observation: Any, mask: Array) -> Array:
        answer = self._read(None).answer(self._key(observation), mask, self.greedy)
        if answer.missing:
            self.missing.add(key_of(observation))
        return answer.probabilities

    def action_values(self, observation: Any, mask: Array) -> Array | None:
        return super().action_values(self._key(observation), mask)

    def verify(self) -> None:
        """Do nothing, since `is_keyed_by_observation` has compared the keys already."""

    @property
    def is_keyed_by_observation(self) -> bool:
        """Whether the table's keys are the environment's observations.

        They are if the table covers nearly all the visits that `holecard.check` saw, or if nearly
        all its keys with unequal action values are such observations.
        """
        if self.numbers:
            return True
        table, sightings = self._read(None), [*islice(self.home.check.seen.items(), _SAMPLE)]
        visits = {normalised_key(flattened(key)): one.dealt + one.later for key, one in sightings}
        is_learned = np.ptp(np.nan_to_num(table.entries, neginf=0), axis=1) > 0
        learned = [key in visits for key, row in table.rows.items() if is_learned[row]]
        held = sum(count for key, count in visits.items() if key in table.rows)
        return held >= _MOST * sum(visits.values()) or sum(learned) >= _MOST * len(learned)


def lookup_agent(
    table: Any, home: HomeMade, declared: Layout | None, greedy: bool, training: bool
) -> OwnTableAgent | None:
    """Return an agent that looks up a home-made environment's observations in a table, if it can.

    Args:
        table: A Q table or a policy, or the path of its file.
        home: The environment.
        declared: The user's layout.
        greedy: Whether the table's numbers are known to be action values.
        training: Whether the table is still being learned.

    Returns:
        The agent, or None if the table has other keys or its order of actions must be inferred.
    """
    given = declared or Layout()
    if given.first_total or given.first_upcard or (home.translates and (given.state or given.ace)):
        return None
    try:
        agent = OwnTableAgent(table, home, declared, greedy, training)
    except InputError:
        if _key_form(table, home):  # The keys are right, so the entries are at fault.
            raise
        return None
    return agent if agent.is_keyed_by_observation else None


def readable_tables(
    table: Any, home: HomeMade, declared: Layout | None
) -> Iterator[tuple[Any, Layout]]:
    """Yield a home-made environment's table in each form that `read_strategy` may take it in.

    Each form is a pair: the table, perhaps with keys decoded into fields such as the total, and its
    layout. The likeliest is first. Entries that differ only in a field of unknown meaning, such as
    a count, will be averaged.
    """
    table = without_terminal(table)
    layout = table_layout(table, home, declared)
    if found := _key_form(table, home):
        form, is_pair = found
        parts = {
            form(one.observation): parts_of(one, home.layout) for one in home.check.seen.values()
        }
        new_keys = {key: (*one.values(),) for key, one in parts.items()}
        state = (*next(iter(parts.values())),)
        if len({*new_keys.values()}) < len(new_keys):
            new_keys = {key: (*new, at) for at, (key, new) in enumerate(new_keys.items())}
            state += ("other",)
        layout = layout.model_copy(update={"state": state, "ace": None})
        yield _rekeyed(table, new_keys, is_pair), layout
        return
    if isinstance(home.layout.state, tuple) and not layout.state:
        yield table, layout.model_copy(update={"state": home.layout.state, "ace": home.layout.ace})
    yield table, layout
