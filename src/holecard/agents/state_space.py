"""`StateSpace`: every observation that an environment can show, with its legal actions.

Asking an agent about each of them gives its whole policy, which the solver can then score.
"""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    action_mask,
    apply_wrappers,
    check_allowed,
    game_of,
    has_own_mask,
    home_made_in,
    observation_parts,
    observation_wrappers,
    rules_of,
    scratch_round,
)
from holecard.agents.homemade import HomeMade
from holecard.envs.base import SingleSeatEnv
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.handle import played_as
from holecard.game.actions import ACTIONS, MASKS, STAND
from holecard.game.hands import cards_of
from holecard.game.situations import (
    HAND,
    LEGAL,
    MASK,
    Observe,
    observation_layout,
    observations,
    reachable,
    unique_rows,
)
from holecard.strategy.strategy import Strategy


class StateSpace:
    """A list of every state in which an environment can ask the player for an action.

    A state is an observation together with its mask of legal actions. Asking an agent about each
    state gives its complete policy, which can then be scored exactly.

    Attributes:
        rules: The game.
        observations: Each state's observation, as it leaves the wrappers.
        masks: `[state, action]`, the legal actions.
        state_of: `[situation, upcard - 1]`, the index of the state that the agent sees there, or -1
            if that cannot occur. A situation is a hand, with its legal actions and whether it came
            from a split.
        variants: (state, observation) pairs for a home-made environment's further observations of a
            state, which differ in a part that holecard cannot rebuild, such as a count.

    Raises:
        NotEnumerable: The game is faulty, or a wrapper changes it or has a memory.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.base = env, env.unwrapped
        self.rules, self.wrappers = rules_of(env), observation_wrappers(env)
        self._decisions = reachable(self.rules)
        situation, up = np.nonzero(self._decisions)
        self._shown = None
        if isinstance(self.base, HomeMade):
            # The checks are slow to import.
            from holecard.agents.sightings import observations_by_decision

            self._shown = observations_by_decision(self.base, self.rules)
        rows = self._rows()
        masks = MASK[situation, : getattr(self.base.action_space, "n", None)]
        if has_own_mask(env):
            masks = self._own_masks(rows, situation, up + 1)

        is_asked = rows[:, 0] >= 0
        rows, masks = rows[is_asked], masks[is_asked]
        first, state = unique_rows(np.column_stack([rows, masks]))
        self.state_of = np.full(self._decisions.shape, -1)
        self.state_of[situation[is_asked], up[is_asked]] = state
        self.masks = masks[first].astype(np.int8)
        self.observations = self._through_wrappers([*map(self._raw, rows[first])])
        variants = self._shown.variants if self._shown else []
        states = self.state_of[self._decisions][[decision for decision, _ in variants]].tolist()
        seen = self._through_wrappers([observation for _, observation in variants])
        self.variants = [*zip(states, seen, strict=True)]

    def __getitem__(self, state: int) -> tuple[Any, Array]:
        """Return copies of a state's observation and mask, which an agent may then change."""
        return copy.copy(self.observations[state]), self.masks[state].copy()

    def __iter__(self) -> Iterator[tuple[Any, Array]]:
        return (self[state] for state in range(len(self.masks)))

    def _rows(self) -> Array:
        """Return each decision's observation, before any wrapper, as a row of integers.

        For a home-made environment the row is the observation's index among the distinct ones, or
        -1 if the environment gives the agent no choice there.
        """
        if self._shown:
            if any(observation is None for observation in self._shown.observations):
                raise NotEnumerable(
                    "some hands never came up when the environment was checked, and its "
                    "observations of them cannot be rebuilt"
                )
            return self._shown.numbers[:, None]
        observe: Observe = getattr(self.base, "observe", "total")
        names = observation_layout(self.rules, observe).names
        columns = [*map(names.index, observation_parts(self.base) or ())]
        return observations(self.rules, observe)[self._decisions][:, columns].astype(np.int64)

    def _raw(self, row: Array) -> Any:
        if self._shown:
            return self._shown.observations[row[0]]
        return row if isinstance(self.base, BlackjackEnv) else tuple(row.tolist())

    def _through_wrappers(self, raw: list[Any]) -> list[Any]:
        """Return the observations in `raw` as the environment's observation wrappers change them.

        They are converted twice, in opposite orders. If the results differ, a wrapper has a memory,
        and `NotEnumerable` is raised.
        """
        if not self.wrappers:
            return raw
        try:
            # The test runs on copies, so that it does not change a stateful wrapper.
            copies = [copy.deepcopy(one, {id(one.env): one.env}) for one in self.wrappers]
            forward = [copy.deepcopy(apply_wrappers(copies, one)) for one in raw]
            backward = [copy.deepcopy(apply_wrappers(copies, one)) for one in raw[::-1]]
        except Exception as error:
            raise NotEnumerable(f"a wrapper fails on a single observation ({error!r})") from error
        if not data_equivalence(forward, backward[::-1], exact=True):
            raise NotEnumerable("an observation wrapper has state, so a hand's observation varies")
        return forward

    def _own_masks(self, rows: Array, situations: Array, upcards: Array) -> Array:
        """Return the user's custom action mask for each decision, as `[decision, action]`.

        Each hand and upcard is set up in the environment in turn, and `action_masks` is called.

        Args:
            rows: Each decision's observation, before any wrapper.
            situations: Each decision's index in `game.situations`, which identifies the hand.
            upcards: Each decision's dealer upcard, from 1 to 10.
        """
        # The user's own wrappers are called below, so first check on a sample that none has state.
        self._through_wrappers([*map(self._raw, rows[:: len(rows) // 100 + 1])])
        masks = []
        base: Any = self.base
        with scratch_round(base):
            for row, situation, upcard in zip(rows, situations, upcards.tolist(), strict=True):
                if isinstance(base, SingleSeatEnv):
                    base.show_decision(situation, upcard)
                else:
                    base.player, base.dealer = cards_of(HAND[situation]), [upcard, 2]
                apply_wrappers(self.wrappers, self._raw(row))  # A mask may read the last one.
                masks.append(action_mask(self.env))
        return np.array(masks)

    def strategy(self, probabilities: Array) -> Strategy:
        """Convert an agent's `probabilities[state, action]` to a `Strategy` that can be scored.

        An illegal action becomes a hit, or a stand if hitting is illegal too, as it does in the
        environment's `step`. For a `strict` environment it raises `InputError` instead. A home-made
        environment may stand in its place, and otherwise `NotEnumerable` is raised.
        """
        situation, up = np.nonzero(self._decisions)
        states = self.state_of[self._decisions]
        chosen = probabilities[states] * (states >= 0)[:, None]
        illegal = chosen * ~MASK[situation, : chosen.shape[1]]
        home = home_made_in(self.base)
        if home:
            for action in np.flatnonzero(illegal.any(axis=0)).tolist():
                effect = home.check.illegal.get(ACTIONS[action])
                if effect == "stand":
                    chosen[:, STAND] += illegal[:, action]
                    chosen[:, action] -= illegal[:, action]
                elif effect != "hit":
                    observation = short_repr(self.observations[states[illegal[:, action].argmax()]])
                    raise NotEnumerable(
                        f"the agent plays {home.own_actions[action]!r} on {observation}, where the "
                        "rules forbid it and the environment neither hits nor stands in its place"
                    )
        elif getattr(self.base, "strict", False) and illegal.any():
            decision, action = np.argwhere(illegal)[0].tolist()
            observation = short_repr(self.observations[states[decision]])
            raise InputError(
                f"The agent would {ACTIONS[action]} on {observation}, where a strict "
                "environment raises. Score it on one with strict=False."
            )
        weights = np.zeros((*self._decisions.shape, len(ACTIONS)))
        for action, probability in enumerate(chosen.T):
            played = np.array([played_as(action, legal) for legal in range(len(MASKS))])
            weights[situation, up, played[LEGAL[situation]]] += probability
        strategy = Strategy.weighted(weights)
        return home.as_played(strategy) if home else strategy


def check_strategy_fits(strategy: Strategy, env: Env) -> None:
    """Raise `InputError` if a strategy's exact score would not hold in this environment.

    The score is computed from the rules alone. It does not hold if a wrapper may change the game,
    or if a custom action mask forbids an action that the strategy plays.
    """
    game_of(env)
    if has_own_mask(env):
        states = StateSpace(env)
        decisions = states.state_of >= 0
        masks = states.masks[states.state_of[decisions]]
        check_allowed(strategy.probabilities[decisions][:, : masks.shape[1]], masks)
