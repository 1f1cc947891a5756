"""What a `Watch` records of a user's training: transition counts, and a sample of Q updates.

Every step is counted. The Q table is read only in short bursts of rounds, which become rarer as
training goes on, so recording costs little time and its memory grows with the logarithm of the
rounds. `diagnosing.update_rule` later works out the learner's update rule from those samples.
"""

import inspect
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations, product
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from holecard._util.errors import InputError
from holecard.agents.adapters import unwrap
from holecard.checking.adapter import Calls
from holecard.checking.transitions import Key, TransitionCounts, key_function, key_of
from holecard.readers.reader import is_table

_BURST = 100  # Consecutive rounds in which the Q table is read.
_LEAST_GAP, _GAP_SHARE = 400, 0.25  # Between bursts: in rounds, and as a share of those so far.
_MOST_TRANSITIONS = 100_000  # Distinct ones. They take up to 100 MB.

# The ways in which a Q table is indexed, as the subscripts that lead to one action value.
_INDEXINGS: tuple[Callable[[Any, Any], tuple[Any, ...]], ...] = (
    lambda state, action: (state, action),  # Q[state][action]
    lambda state, action: ((state, action),),  # Q[state, action]
    lambda state, action: (*state, action),  # Q[total][upcard][soft][action], or an array
    lambda state, action: ((*state, action),),  # Q[total, upcard, soft, action]
    lambda state, action: (action, state),  # Q[action][state]
    lambda state, action: (str(state), action),
)


class Update(NamedTuple):
    """One step of a user's training, with the Q table's values before and after its update.

    A value that the table did not hold is NaN.

    Attributes:
        burst: The number of the run of consecutive sampled rounds that the step is from.
        round: How many rounds had been finished before the step.
        state: The observation, as a hashable key.
        action: The index of the action that was taken.
        reward: The step's reward, in the environment's own unit.
        ended: Whether the step ended the round. If not, the next `Update` is the next step.
        before: The state's value for each action when the action was taken.
        terminal: If the step ended the round, the values of the observation that it returned.
        after: The value of the action that was taken, once the round was over.
    """

    burst: int
    round: int
    state: Key
    action: int
    reward: float
    ended: bool
    before: Sequence[float]
    terminal: Sequence[float]
    after: float


def q_table_of(agent: object) -> Any:
    """Return the table that an agent learns in, or None if it is not known to have one.

    For `Greedy(function)`, that is the first table which the function refers to by name.
    """
    try:
        player, has_values = unwrap(agent)
    except InputError:
        return None
    if is_table(player):
        return player
    if has_values and inspect.isfunction(player):
        with suppress(ValueError):  # A variable of the closure has no value yet.
            named = inspect.getclosurevars(player)
            held = [*named.nonlocals.values(), *named.globals.values()]
            tables = (q_table_of(one) for one in held if not callable(one))
            return next((table for table in tables if table is not None), None)
    return None


def _peek(table: Any, subscripts: tuple[Any, ...]) -> float:
    """Return `table[first][second]...`, or NaN if it is absent. A `defaultdict` gains no key."""
    try:
        for subscript in subscripts:
            if isinstance(table, dict | Mapping):
                if subscript not in table:
                    return math.nan
                table = table[subscript]
            elif subscript < 0:
                return math.nan
            else:
                table = table[int(subscript)]
        return float(table)
    except (LookupError, TypeError, ValueError, RuntimeError):
        return math.nan


class _Lookup(NamedTuple):
    """How a user's Q table is indexed by an observation and an action.

    Attributes:
        indexing: A function from a state and an action to the subscripts of their value.
        actions: The table's name for each action.
        parts: The positions of the observation's parts that make up a state, or None for all.
        offsets: What is subtracted from each of those parts, if an array's axes do not start at 0.
    """

    indexing: Callable[[Any, Any], tuple[Any, ...]]
    actions: Sequence[Any]
    parts: tuple[int, ...] | None
    offsets: Sequence[int]

    def values(self, table: Any, key: Any) -> tuple[float, ...]:
        """Return the table's value for each action at the observation `key`, NaN where absent."""
        indexing, actions, parts, offsets = self
        try:
            if parts:
                key = tuple([key[part] for part in parts])
            if offsets:
                key = tuple([part - low for part, low in zip(key, offsets, strict=True)])
            # The usual form is read faster.
            if indexing is _INDEXINGS[0] and isinstance(table, dict):
                row = table.get(key, [math.nan] * len(actions))
                if type(row) in (list, np.ndarray) and len(row) == len(actions):
                    return tuple(row)
            return tuple([_peek(table, indexing(key, action)) for action in actions])
        except (LookupError, TypeError, ValueError):  # A round's last observation may be anything.
            return (math.nan,) * len(actions)


def _find_lookup(
    table: Any, key: Any, action: int, actions: Sequence[Any], highest: Sequence[int]
) -> _Lookup | None:
    """Find how a Q table is indexed, from one entry that it must hold. Return None on failure.

    Args:
        table: The user's Q table.
        key: An observation at which the learner has acted and learned.
        action: The index of the action that it took there.
        actions: The environment's actions.
        highest: The largest value of each part of an observation, if that is known.
    """
    size = len(key) if isinstance(key, tuple) else 0
    # A learner may key its table by some of the observation's parts, in any order.
    selections = [
        None,
        *permutations(range(min(size, 5)), 3),
        *permutations(range(min(size, 3)), 2),
    ]
    for parts, names, indexing in product(selections, (actions, range(len(actions))), _INDEXINGS):
        offsets = []
        if isinstance(table, np.ndarray) and highest:  # An axis of 10 totals starts at 12.
            tops = [highest[part] for part in parts] if parts else highest
            offsets = [max(top + 1 - n, 0) for top, n in zip(tops, table.shape, strict=False)]
        lookup = _Lookup(indexing, names, parts, offsets if any(offsets) else ())
        value = lookup.values(table, key)[action]
        if isinstance(value, Real) and not math.isnan(value):
            return lookup
    return None


# What followed each action in one state: counts of the rewards that ended the round, and counts of
# (next state, reward) where it went on.
_Outcomes = tuple[defaultdict[Any, defaultdict[Any, int]], ...]


def _no_outcomes() -> _Outcomes:
    counts: Callable[[], defaultdict[Any, int]] = partial(defaultdict, int)
    return defaultdict(counts), defaultdict(counts)


class _Uncounted(defaultdict[Key, _Outcomes]):
    """A stand-in for the recorder's counts that discards new ones, once memory is at its limit."""

    def __missing__(self, key: Key) -> _Outcomes:
        return _no_outcomes()


class Recorder:
    """Counts the transitions of a training loop, and samples the updates of its Q table.

    `reset` and `step` are called millions of times, so they do little but add 1 to a count. The
    counts are kept by state, which spares them from building and hashing a whole transition.

    Args:
        env: The user's environment.
        calls: How it is called, and where its results hold each value.
        highest: The largest value of each part of an observation, or nothing if that is not known.
        add_point: None, or a function of this recorder that adds a point to a learning curve and
            returns the round at which to add the next.

    Attributes:
        agent: The learner whose Q table is sampled, or None.
        paused: Whether rounds go unrecorded.
        actions: The environment's actions, as hashable keys.
        rounds: The number of rounds finished.
    """

    def __init__(self, env: Any, calls: Calls, highest: Sequence[int], add_point: Any) -> None:
        self.agent: object = None
        self.paused = False
        self.actions = tuple(map(key_of, calls.actions))
        self.rounds = 0

        self._env, self._calls, self._highest = env, calls, highest
        self._reset: Any = getattr(env, calls.reset, None)
        self._step: Any = getattr(env, calls.step, None)
        self._add_point, self._point_due = add_point, 1 if add_point else sys.maxsize
        self._reset_has_info, self._getter = bool(calls.reset_returns), calls.getter
        self._outcomes: defaultdict[Key, _Outcomes] = defaultdict(_no_outcomes)
        self._full: Mapping[Key, _Outcomes] | None = None  # The counts, once they have stopped.
        self._endings, self._moves = self._outcomes[None]  # Those of the current state.
        self._key: Key = None  # Of the observation at which the next action is taken.
        self._key_of: Callable[[Any], Key] = self._first_key
        self._own_key: type | None = None  # The observations' type, if they are keys already.
        self._fields: Callable[[Any], Any] = self._first_fields

        self._burst, self._burst_start = 0, 0
        self._probe: tuple[Key, int] = None, 0  # A state and an action that the table should hold.
        self._lookup: _Lookup | None = None
        self._table: Any = None
        # Plain tuples in the order of `Update`, which cost the garbage collector less.
        self._updates: list[tuple[Any, ...]] = []
        self._round: list[tuple[Any, ...]] = []  # Sampled steps whose `after` is not yet read.
        self._in_round = False  # Whether the last of those steps left its round unfinished.

    @property
    def updates(self) -> list[Update]:
        """The sampled steps, in order. Each round among them is whole."""
        return [*map(Update._make, self._updates)]

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the functions that cannot be pickled. Slower ones do the same job."""
        return vars(self) | {"_key_of": key_of, "_lookup": None, "_round": [], "_in_round": False}

    def _first_key(self, observation: Any) -> Key:
        """Return a hashable copy of the first observation, and choose how to copy later ones."""
        self._key_of = key_function(observation)
        if isinstance(observation, tuple) and all(map(np.isscalar, observation)):
            self._own_key = type(observation)
        return self._key_of(observation)

    def _first_fields(self, outcome: Any) -> Any:
        """Split a step's result into observation, reward, terminated and truncated.

        If the result is a tuple, later ones are split by position, which is faster.
        """
        if isinstance(outcome, tuple) and isinstance(outcome[self._calls.positions[1]], Real):
            self._fields = itemgetter(*self._calls.positions)
        return *self._calls.read_step(outcome), False

    def step_with(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the environment's `step` with any arguments, record it, and return the result."""
        outcome = self._step(*arguments, **keywords)
        given = [*arguments, *keywords.values()]
        action = keywords.get("action", given[self._calls.step_takes[:1] == ("observation",)])
        return None if outcome is None else self.step(action, outcome)

    def reset(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the environment's `reset`, note the first observation, and return the result."""
        if self.rounds >= self._point_due and self.agent is not None and not self.paused:
            self._point_due = self._add_point(self)
        reset = self._reset
        outcome = reset(*arguments, **keywords) if arguments or keywords else reset()
        try:
            seen = outcome[0] if self._reset_has_info else outcome
            if self._getter:
                seen = self._calls.read_reset(self._env, outcome)
            self._key = key = seen if type(seen) is self._own_key else self._key_of(seen)
            self._endings, self._moves = self._outcomes[key]
        except Exception:  # A faulty environment may return anything. Training must go on.
            self._lose_state()
        if self._in_round:  # The last round was abandoned.
            self._round, self._in_round = [], False
        return outcome

    def step(self, action: Any, outcome: Any = None) -> Any:
        """Call the environment's `step`, record the transition, and return the result.

        A caller that has called the environment itself gives the result as `outcome`.
        """
        step, fields = self._step, self._fields  # Python calls a local faster than an attribute.
        if outcome is None:
            outcome = step(action)
        if self.paused:
            return outcome
        try:
            seen, reward, terminated, truncated = fields(outcome)
            if type(action) is not int:
                action = key_of(action)
            if self.rounds >= self._burst_start and action in self.actions:
                ended = bool(terminated or truncated)
                self._sample(self.actions.index(action), seen, float(reward or 0), ended)
            if terminated or truncated:
                self.rounds += 1
                self._endings[action][reward] += 1
            else:
                self._key = key = seen if type(seen) is self._own_key else self._key_of(seen)
                self._moves[action][key, reward] += 1
                self._endings, self._moves = self._outcomes[key]
        except Exception:  # As in `reset`.
            self._lose_state()
        return outcome

    def _lose_state(self) -> None:
        """Forget the current observation and stop sampling, after a call's unreadable result."""
        self._key = self._own_key = None
        self._endings, self._moves = self._outcomes[None]
        if self.rounds >= self._burst_start:
            self._end_burst()

    def counts(self) -> TransitionCounts:
        """Return the counts of the steps so far. A step that ended a round has no next key."""
        counts = TransitionCounts()
        for key, (endings, moves) in (self._full or self._outcomes).items():
            for action, rewards in endings.items():
                for reward, count in rewards.items():
                    counts.steps[key, action, float(reward or 0), None, True] += count
            for action, results in moves.items():
                for (next_key, reward), count in results.items():
                    counts.steps[key, action, float(reward or 0), next_key, False] += count
        return counts

    def _limit_memory(self) -> None:
        """Stop counting if there are too many distinct transitions, as with a bankroll in each."""
        by_action = (one for outcomes in self._outcomes.values() for one in outcomes)
        size = sum(len(counts) for one in by_action for counts in one.values())
        if size > _MOST_TRANSITIONS:
            self._full = self._outcomes
            self._outcomes = _Uncounted()

    def is_learning_in(self, table: Any) -> bool:
        """Return whether a Q table has an entry for a state and action that training has played."""
        return _find_lookup(table, *self._probe, self.actions, self._highest) is not None

    def _sample(self, action: int, observation: Any, reward: float, ended: bool) -> None:
        """Record the Q table's values before a step's update, during a run of sampled rounds.

        Args:
            action: The index of the action in `actions`.
            observation: The observation that the step returned.
            reward: The step's reward.
            ended: Whether the step ended the round.
        """
        if self.rounds == self._burst_start:  # This round's update will show how it is indexed.
            self._probe = self._key, action
            return
        # Some loops call reset before a round's last update, so that is read at the next step.
        if not self._in_round:
            self._next_round()
        if self._lookup:
            before = self._lookup.values(self._table, self._key)
            terminal = self._lookup.values(self._table, self._key_of(observation)) if ended else ()
            step = self._burst, self.rounds, self._key, action, reward, ended
            self._round.append((*step, before, terminal))
            self._in_round = not ended

    def _next_round(self) -> None:
        """Record the Q table's values after the last round's updates, and stop sampling if due."""
        if self.agent is not self._table:  # The agent may have a new table by now.
            self._table = q_table_of(self.agent)
        table = self._table
        if self._lookup:
            for step in self._round:
                key, action = step[2:4]
                self._updates.append((*step, self._lookup.values(table, key)[action]))
        elif table is not None:
            self._lookup = _find_lookup(table, *self._probe, self.actions, self._highest)
        self._round = []
        if not self._lookup or self.rounds > self._burst_start + _BURST:
            self._end_burst()

    def _end_burst(self) -> None:
        """End the current run of sampled rounds, and schedule the next."""
        self._burst, self._lookup, self._table = self._burst + 1, None, None
        self._round, self._in_round = [], False
        self._burst_start = self.rounds + max(_LEAST_GAP, int(_GAP_SHARE * self.rounds))
        self._limit_memory()
