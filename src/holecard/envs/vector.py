"""`gym.make_vec("holecard/Blackjack-v0", n)`: every table steps in one compiled call."""

import copy
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from holecard.envs.base import UNKNOWN_SEED, PlainSpec, reset_needed
from holecard.envs.blackjack import illegal, write_observation
from holecard.envs.felt import Felt, step_table, table_seed
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.observations import Observe, layout_of
from holecard.game.rules import MAX_HANDS, RulesLike, read_rules
from holecard.game.table import begin, deal, new_tables
from holecard.support.checks import Whole, check, checked
from holecard.support.compiled import Array, Record, kernel
from holecard.support.errors import InputError

_ACTIONS = len(ACTIONS)
_Seed = Annotated[Whole, Field(ge=0)] | None  # Of any size, as Gymnasium's own are.


class _View(NamedTuple):
    observation: Array
    action_mask: Array
    hand: Array


class _Result(NamedTuple):
    reward: Array
    terminated: Array
    illegal: Array
    hand_rewards: Array


@kernel
def _show(table: Record, features: tuple[Array, int], view: _View, env: int) -> None:
    own, leading = features
    write_observation(table, own, leading, view.observation[env])
    for action in range(_ACTIONS):
        view.action_mask[env, action] = table.legal >> action & 1
    view.hand[env] = table.turn


@kernel
def _start(tables: Array, which: Array, features: tuple[Array, int], view: _View) -> None:
    for env in range(len(tables)):
        if which[env]:
            deal(tables[env])
            begin(tables[env])
        _show(tables[env], features, view, env)


@kernel
def _step(
    tables: Array,
    actions: Array,
    ended: Array,
    features: tuple[Array, int],
    view: _View,
    result: _Result,
) -> None:
    """Tables that have `ended` ignore their action and deal again."""
    for env in range(len(tables)):
        table = tables[env]
        if ended[env]:
            deal(table)
            begin(table)
        else:
            result.illegal[env] = not table.legal >> actions[env] & 1
            step_table(table, actions[env])
            if table.over:
                result.terminated[env], result.reward[env] = True, table.reward
                for spot in range(table.held[0]):
                    result.hand_rewards[env, spot] = table.spots[spot].reward
        _show(table, features, view, env)


class BlackjackVectorEnv(PlainSpec, VectorEnv[Array, Array, Array]):
    """Many `BlackjackEnv`s. With `reset(seed=s)`, table i plays as one seeded with s + i.

    Info holds `action_mask`, `hand`, `illegal`, and `hand_rewards` padded with zeros to four.
    """

    @checked
    def __init__(
        self,
        num_envs: Annotated[Whole, Field(ge=1, le=2**17)] = 1,
        rules: RulesLike = None,
        observe: Observe = "total",
        strict: bool = False,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: RenderMode = None,
    ) -> None:
        self.num_envs, self.rules = num_envs, read_rules(rules)
        self.observe, self.strict = observe, strict
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.autoreset_mode, self.render_mode = autoreset_mode, render_mode
        self.single_action_space = gym.spaces.Discrete(_ACTIONS)
        self._layout = layout_of(self.rules, observe)
        self.single_observation_space = gym.spaces.MultiDiscrete(self._layout.sizes)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._features = self._layout.own, self._layout.leading
        self._tables = new_tables(self.rules, 0, count=num_envs)
        self._generators: dict[int, np.random.Generator] = {}
        self._ended, self._begun = np.ones(num_envs, bool), False

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """It deals the rest of each round, and fresh shoes at the next reset."""
        self._np_random, self._np_random_seed = generator, UNKNOWN_SEED
        self._generators = {}
        own = copy.deepcopy(generator)
        for env in range(self.num_envs):
            self._felt(env).reseed(np.random.default_rng(table_seed(own)))

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        count, options = self.num_envs, dict(check("options", options or {}, dict[str, Any]))
        seed = check("seed", seed, _Seed | list[_Seed])
        which = np.array(options.pop("reset_mask", np.ones(count)), bool)
        if (isinstance(seed, list) and len(seed) != count) or which.shape != (count,):
            raise InputError(f"A list of seeds and a reset_mask need {count} entries, one a table.")
        if not (self._begun or which.all()):
            raise InputError("The first reset must reset every table.")
        if seed is not None or len(self._generators) < count:
            self._seed_tables(seed, np.flatnonzero(which).tolist())
        if options:
            for env in np.flatnonzero(which).tolist():
                self._felt(env).start(options, self._generators[env])
        self._ended, self._begun = self._ended & ~which, True
        view = self._new_view()
        _start(self._tables, which & (not options), self._features, view)
        return view.observation, self._info(view, which)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        count, actions = self.num_envs, self._checked(actions)
        view, everyone = self._new_view(), np.ones(self.num_envs, bool)
        terminated, truncated, flagged = np.zeros((3, count), bool)
        result = _Result(np.zeros(count), terminated, flagged, np.zeros((count, MAX_HANDS)))
        _step(self._tables, actions, self._ended, self._features, view, result)
        ended = result.terminated
        info = self._info(view, everyone) | {
            "illegal": result.illegal,
            "_illegal": ~self._ended,
            "hand_rewards": result.hand_rewards,
            "_hand_rewards": ended.copy(),
        }
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended.copy()
        elif ended.any():
            final = {"final_obs": view.observation, "final_info": info}
            view = self._new_view()
            _start(self._tables, ended, self._features, view)
            info = info | self._info(view, everyone) | final
            info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return view.observation, result.reward, ended, truncated, info

    def action_masks(self) -> Array:
        return MASKS[self._tables["legal"]]

    def render(self) -> Any:
        felts = map(self._felt, range(self.num_envs))
        turns = np.ma.array(self._tables["turn"], mask=self._ended).tolist()  # None if ended.
        return tuple(
            render(self.render_mode, felt if self._begun else None, turn)
            for felt, turn in zip(felts, turns, strict=True)
        )

    def _felt(self, env: int) -> Felt:
        return Felt(self.rules, self._tables[env : env + 1])

    def _seed_tables(self, seed: int | list[int | None] | None, tables: list[int]) -> None:
        """A fresh shoe for each of these that is given a seed, or has no generator yet."""
        if isinstance(seed, list):
            self._np_random, self._np_random_seed = self.np_random, UNKNOWN_SEED
        else:
            super().reset(seed=seed)
        first = self.np_random_seed
        if first is None or first == UNKNOWN_SEED:
            first = table_seed(self.np_random)
        for env in tables:
            given = seed[env] if isinstance(seed, list) else seed
            if given is None and env in self._generators:
                continue
            own = given if isinstance(seed, list) and given is not None else first + env
            self._generators[env] = generator = np.random.default_rng(own)
            self._tables[env] = new_tables(self.rules, table_seed(generator))[0]

    def _checked(self, given: Array) -> Array:
        waiting = self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any()
        if waiting or not self._begun:
            raise reset_needed()
        try:
            actions = np.asarray(given)
        except ValueError:
            actions = np.empty(0)
        fits = actions.shape == (self.num_envs,) and actions.dtype.kind in "iub"
        if not fits or actions.min() < 0 or actions.max() >= _ACTIONS:
            raise InputError(f"Give {self.num_envs} actions, each a whole number from 0 to 4.")
        actions = np.require(actions, np.int64, ["C", "W"])
        if self.strict:
            legal = self._tables["legal"]
            for env in np.flatnonzero(~self._ended & (legal >> actions & 1 == 0)):
                raise illegal(actions[env], legal[env])
        return actions

    def _new_view(self) -> _View:
        count, width = self.num_envs, len(self._layout.names)
        observation = np.empty((count, width), np.int64)
        return _View(observation, np.empty((count, _ACTIONS), np.int8), np.empty(count, np.int64))

    @staticmethod
    def _info(view: _View, which: Array) -> dict[str, Any]:
        masks = {"_action_mask": which.copy(), "_hand": which.copy()}
        return {"action_mask": view.action_mask, "hand": view.hand} | masks
