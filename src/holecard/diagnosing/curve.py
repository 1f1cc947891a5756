"""The exact learning curve of an agent that is being trained under a `Watch`.

Scoring an agent takes as long as thousands of rounds. So during training a Q table is only copied,
and a function only asked about each state. Those snapshots are scored when the curve is first read.
"""

import copy
import math
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from holecard._util.errors import InputError
from holecard.agents.adapters import Agent, Greedy, unwrap
from holecard.agents.environments import Env
from holecard.agents.preserve import is_torch_module, preserve_agent_state, preserve_tables
from holecard.agents.scoring import Play, open_player, query_strategy
from holecard.agents.state_space import StateSpace
from holecard.checking.transitions import key_of
from holecard.diagnosing.recording import Recorder
from holecard.exact.solution import solution_of
from holecard.readers.layout import Layout

_POINTS_PER_DECADE = 5
_REPEATS = 200  # States asked about twice at each point, to detect exploration.
_MOST_COPIED_KEYS, _MOST_COPIED_BYTES = 5000, 2_000_000  # A larger table is scored at once.


class Point(NamedTuple):
    """One point of a learning curve: how well an agent's greedy policy plays after `rounds`.

    `ev` is its exact expected value, and `regret` is how far that is below optimal play. Both are
    in bets per round.
    """

    rounds: int
    regret: float
    ev: float


def _next_point(rounds: int) -> int:
    """Return the first round count after `rounds` at which to add a point to the learning curve.

    The counts are evenly spaced on a logarithmic scale: 1, 2, 3, 4, 6, 10, 16, 25, 40, 63, 100...
    """
    step = int(_POINTS_PER_DECADE * math.log10(rounds))
    while (due := round(10 ** (step / _POINTS_PER_DECADE))) <= rounds:
        step += 1
    return due


def _copy_of(table: Any) -> Any:
    """Copy a Q table of dicts, lists and arrays, many times faster than `copy.deepcopy` would.

    Raises:
        TypeError: The table is large, or holds some other kind of object.
    """
    kind = type(table)
    if kind is list:
        is_row = not table or type(table[0]) in (int, float)
        return table.copy() if is_row else [*map(_copy_of, table)]
    if kind is np.ndarray and table.nbytes < _MOST_COPIED_BYTES and table.dtype != object:
        return table.copy()
    if kind in (dict, defaultdict) and len(table) < _MOST_COPIED_KEYS:
        copied = table.copy()
        copied.update(zip(table, map(_copy_of, table.values()), strict=True))
        return copied
    if isinstance(table, float | int | np.number):
        return table
    raise TypeError(f"{kind.__name__} is not copied")


class Curve:
    """Scores an agent exactly on one environment, and keeps the points of its learning curve.

    Args:
        game: The environment.
        declared: The format of the agent's observations and actions, if the user declared one.

    Attributes:
        states: Every state of the environment.
        keys: Each of those states' observations, as a hashable key.
        layout: The format that was used for the agent when it was last scored.
    """

    def __init__(self, game: Env, declared: Layout | None) -> None:
        self.game, self.states = game, StateSpace(game)
        self.keys = [*map(key_of, self.states.observations)]
        self.layout = self.declared = self._snapshot_layout = declared
        self._points: list[Point] = []
        self._snapshots: list[tuple[int, Any]] = []
        self._warned = self._passed_trial = False

    def play(self, agent: Any) -> Play:
        """Find an agent's whole policy as it is now, without changing the agent.

        A table's format is inferred from its values, as by `holecard.score`, once they allow that.
        """
        play = self._play(agent, self.declared, is_snapshot=False)
        self._snapshot_layout = self.declared
        if play.estimates:
            with suppress(InputError), preserve_agent_state(agent):
                trained, _ = open_player(agent, self.game, self.declared)
                if isinstance(trained, Play) and trained.layout != play.layout:
                    play, self._snapshot_layout = trained, trained.layout
        self.layout = play.layout
        return play

    def _play(self, agent: Any, layout: Layout | None, is_snapshot: bool) -> Play:
        """Find the policy of an agent or of its snapshot, whose table may still lack states."""
        states = self.states
        with preserve_agent_state(agent, self.game.action_space, states.base):
            player, _ = open_player(agent, self.game, layout, training=True)
            if not isinstance(player, Agent):
                return player
            trial = not (is_snapshot or self._passed_trial)
            with player.preserved():
                strategy = query_strategy(player, states, min(player.repeats, _REPEATS), trial)
        self._passed_trial |= trial
        return Play(strategy, states.rules, layout=player.layout, notes=player.notes)

    def _point(self, rounds: int, play: Play) -> Point:
        solution = solution_of(play.rules)
        ev = solution.ev(play.strategy)
        return Point(rounds, solution.optimal_ev - ev, ev)

    def add_point(self, recorder: Recorder) -> int:
        """Add a point to the learning curve for the agent as it is now. If that fails, warn once.

        Args:
            recorder: Holds the agent in training, and counts its rounds.

        Returns:
            The number of rounds after which the next point is due.
        """
        rounds = recorder.rounds
        with suppress(Exception):  # Scoring the agent will then explain what is wrong.
            player, greedy = unwrap(recorder.agent)
            snapshot = self._answers_of(player) if callable(player) else _copy_of(player)
            # A table that may be for another game is scored at once, for the sake of the warning.
            is_first = not (self._points or self._snapshots)
            if not is_first or callable(player) or recorder.is_learning_in(player):
                self._snapshots.append((rounds, Greedy(snapshot) if greedy else snapshot))
                return _next_point(rounds)
        try:
            self._points.append(self._point(rounds, self.play(recorder.agent)))
        except InputError as error:  # A missing point is no reason to end the training.
            if not self._warned:
                warnings.warn(f"Watch has no point at round {rounds:,}. {error}", stacklevel=3)
            self._warned = True
        return _next_point(rounds)

    def _answers_of(self, function: Any) -> Any:
        """Snapshot a policy function, as a function that looks up the actions that it gives now.

        Raises:
            TypeError: The function needs more than the plain observations, or it explores.
        """
        is_model = hasattr(function, "predict") or is_torch_module(function)
        if is_model or self.declared or self.states.variants:
            raise TypeError("it needs more than the observations")

        def ask() -> list[Any]:
            return [key_of(function(copy.copy(seen))) for seen in self.states.observations]

        with (
            preserve_agent_state(function, self.game.action_space),
            preserve_tables(function, on_missing=lambda: None),
        ):
            answers = ask()
            if not self._snapshots and answers != ask():
                raise TypeError("its answers vary")
        return partial(_look_up, dict(zip(self.keys, answers, strict=True)))

    def points(self, rounds: int, agent: Any) -> list[Point]:
        """Return the learning curve, ending with the present score of `agent`, at `rounds`."""
        now = self._point(rounds, self.play(agent))
        while self._snapshots:
            then, snapshot = self._snapshots[0]
            with suppress(InputError):  # A table's first few entries may not show its format.
                play = self._play(snapshot, self._snapshot_layout, is_snapshot=True)
                self._points.append(self._point(then, play))
            del self._snapshots[0]
        earlier = sorted(point for point in self._points if point.rounds < rounds)
        return [*earlier, now]


def _look_up(answers: dict[Any, Any], observation: Any) -> Any:
    return answers[key_of(observation)]
