"""What the vector environments share: seeds, autoreset and info, around one compiled step."""

import copy
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError
from holecard._util.validation import Integer, check
from holecard.envs.base import UNKNOWN_SEED, PlainSpec, reset_needed
from holecard.envs.felt import Felt, table_seed
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.rng import seed_counters
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.table import new_tables

TableCount = Annotated[Integer, Field(ge=1, le=2**17)]
_Seeds = int | list[int | None] | None
_Seed = Annotated[Integer, Field(ge=0)] | None  # Of any size, as Gymnasium's own are.


class View(NamedTuple):
    observation: Array
    action_mask: Array
    hand: Array


class Result(NamedTuple):
    reward: Array
    terminated: Array
    illegal: Array
    paid: Array  # Whether a round has ended.
    hand_rewards: Array


@kernel
def note_rewards(table: Record, result: Result, env: int) -> None:
    if table.over:
        result.paid[env] = True
        for spot in range(table.held[0]):
            result.hand_rewards[env, spot] = table.spots[spot].reward


class TablesEnv(PlainSpec, VectorEnv[Array, Array, Array]):
    def __init__(
        self,
        num_envs: int,
        rules: Rules,
        observation_space: gym.Space[Any],
        actions: int,
        strict: bool,
        autoreset_mode: AutoresetMode,
        render_mode: RenderMode,
    ) -> None:
        self.num_envs, self.rules, self.strict = num_envs, rules, strict
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.autoreset_mode, self.render_mode = autoreset_mode, render_mode
        self.single_action_space = gym.spaces.Discrete(actions)
        self.single_observation_space = observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(observation_space, num_envs)
        self.tables = new_tables(rules, 0, count=num_envs)
        self._new_table = self.tables[:1].view(np.uint8).copy()
        self._masks = np.zeros((num_envs, actions), np.int8)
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
        view = self._new_view()
        self._seed_and_shuffle(seed, which)
        self._begin(which, options, view)
        self._ended, self._begun, self._masks = self._ended & ~which, True, view.action_mask.copy()
        return view.observation, self._info(view, which)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        actions, everyone = self._checked(actions), np.ones(self.num_envs, bool)
        view, result = self._new_view(), self._new_result()
        self._play(actions, view, result)
        ended = result.terminated
        info = self._info(view, everyone) | {
            "illegal": result.illegal,
            "_illegal": ~self._ended,
            "hand_rewards": result.hand_rewards,
            "_hand_rewards": result.paid,
        }
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended.copy()
        elif ended.any():
            final = {"final_obs": view.observation, "final_info": info}
            view = self._new_view()
            self._shuffle_for_next(ended)
            self._begin(ended, {}, view)
            info = info | self._info(view, everyone) | final
            info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        self._masks = view.action_mask.copy()
        return view.observation, result.reward, ended, ~everyone, info

    def action_masks(self) -> Array:
        return self._masks.copy()

    def render(self) -> Any:
        felts = map(self._felt, range(self.num_envs))
        turns = np.ma.array(self.tables["turn"], mask=self._between_rounds()).tolist()
        return tuple(
            render(self.render_mode, felt if self._begun else None, turn)
            for felt, turn in zip(felts, turns, strict=True)
        )

    def _shuffle_for_next(self, which: Array) -> None:
        """Before episodes that begin with no call of `reset`."""

    def _shuffle(self, which: Array, seeded: list[int]) -> None:
        """Bring out the shoes that new episodes need. Those `seeded` have a new generator."""
        raise NotImplementedError

    def _begin(self, which: Array, options: dict[str, Any], view: View) -> None:
        """Start these tables' episodes, and show every table."""
        raise NotImplementedError

    def _play(self, actions: Array, view: View, result: Result) -> None:
        """Tables that have ended ignore their action and begin again."""
        raise NotImplementedError

    def _refusal(self, action: int, env: int) -> InputError:
        raise NotImplementedError

    def _between_rounds(self) -> Array:
        return self._ended

    def _felt(self, env: int) -> Felt:
        return Felt(self.rules, self.tables[env : env + 1])

    def _fresh_shoes(self, tables: list[int]) -> None:
        """As `Felt.fresh` makes them, but from a copy, which is many times quicker."""
        counters = [seed_counters(table_seed(self._generators[env]))[0] for env in tables]
        self.tables.view(np.uint8).reshape(self.num_envs, -1)[tables] = self._new_table
        self.tables["shoe"]["generator"]["counter"][tables] = counters

    def _seed_and_shuffle(self, seed: _Seeds, which: Array) -> None:
        needed = seed is not None or len(self._generators) < self.num_envs
        self._shuffle(which, self._seed(seed, np.flatnonzero(which).tolist()) if needed else [])

    def _seed(self, seed: _Seeds, tables: list[int]) -> list[int]:
        """Gives those that got a generator: for being given a seed, or for having none yet."""
        if isinstance(seed, list):
            self._np_random, self._np_random_seed = self.np_random, UNKNOWN_SEED
        else:
            super().reset(seed=seed)
        first = self.np_random_seed
        if first is None or first == UNKNOWN_SEED:
            first = table_seed(self.np_random)
        seeded = []
        for env in tables:
            given = seed[env] if isinstance(seed, list) else seed
            if given is None and env in self._generators:
                continue
            own = given if isinstance(seed, list) and given is not None else first + env
            self._generators[env] = np.random.default_rng(own)
            seeded.append(env)
        return seeded

    def _checked(self, given: Array) -> Array:
        waiting = self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any()
        if waiting or not self._begun:
            raise reset_needed()
        try:
            actions = np.asarray(given)
        except ValueError:
            actions = np.empty(0)
        last = self._masks.shape[1] - 1
        fits = actions.shape == (self.num_envs,) and actions.dtype.kind in "iub"
        if not fits or actions.min() < 0 or actions.max() > last:
            raise InputError(f"Give {self.num_envs} actions, each a whole number from 0 to {last}.")
        actions = np.require(actions, np.int64, ["C", "W"])
        if self.strict:
            legal = self._masks[np.arange(self.num_envs), actions]
            for env in np.flatnonzero(~self._ended & (legal == 0)).tolist():
                raise self._refusal(actions[env], env)
        return actions

    def _new_view(self) -> View:
        space: Any = self.observation_space
        observation, hand = np.empty(space.shape, space.dtype), np.empty(self.num_envs, np.int64)
        return View(observation, np.empty_like(self._masks), hand)

    def _new_result(self) -> Result:
        count = self.num_envs
        terminated, illegal, paid = np.zeros((3, count), bool)
        return Result(np.zeros(count), terminated, illegal, paid, np.zeros((count, MAX_HANDS)))

    @staticmethod
    def _info(view: View, which: Array) -> dict[str, Any]:
        masks = {"_action_mask": which.copy(), "_hand": which.copy()}
        return {"action_mask": view.action_mask, "hand": view.hand} | masks
