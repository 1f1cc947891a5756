"""Vector environments that step all their tables in one compiled call.

`VectorTablesEnv` has the seeding, the autoreset and the infos. `BlackjackVectorEnv` is what
`gym.make_vec("holecard/Blackjack-v0", n)` returns.
"""

import copy
from abc import ABC, abstractmethod
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError
from holecard._util.validation import Integer, check, checked
from holecard.envs.base import UNKNOWN_SEED, JsonSpec, illegal_action, reset_needed
from holecard.envs.blackjack import OBSERVE_ONLY, BlackjackEnv, write_observation
from holecard.envs.handle import TableHandle, round_options, step_table, table_seed
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.actions import ACTIONS
from holecard.game.rng import seed_counters
from holecard.game.rules import MAX_HANDS, RulesLike
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import begin, deal, new_tables

TableCount = Annotated[Integer, Field(ge=1, le=2**17)]
_Seeds = int | list[int | None] | None
_Seed = Annotated[Integer, Field(ge=0)] | None  # Gymnasium accepts seeds of any size.
_ACTIONS = len(ACTIONS)


class ObservationBatch(NamedTuple):
    """The observations of a vector environment, with a row for each table. Compiled code fills it.

    Attributes:
        observation: What the agent sees next.
        action_mask: A flag for each action, which is 1 if it is legal.
        hand: The index of the player's hand that is to act, which is 0 unless there was a split.
    """

    observation: Array
    action_mask: Array
    hand: Array


class OutcomeBatch(NamedTuple):
    """The results of a vector environment's step, with a row for each table.

    Attributes:
        reward: The step's reward.
        terminated: Whether the episode ended.
        illegal: Whether the action was illegal, and so was replaced.
        round_over: Whether a round ended. In the counting environment an episode has many rounds.
        hand_rewards: What each of the player's hands won in that round, padded with zeros to four.
    """

    reward: Array
    terminated: Array
    illegal: Array
    round_over: Array
    hand_rewards: Array


@kernel
def record_hand_rewards(table: Record, outcome: OutcomeBatch, env: int) -> None:
    """If a table's round is over, record that in `outcome`, with what each of its hands won.

    `outcome` holds the results of a vector environment's step, and `env` is this table's row in it.
    """
    if table.over:
        outcome.round_over[env] = True
        for spot in range(table.held[0]):
            outcome.hand_rewards[env, spot] = table.spots[spot].reward


def _masked_info(batch: ObservationBatch, present: Array) -> dict[str, Any]:
    """Build a vector environment's info dict, with each table's action mask and hand to act.

    Args:
        batch: The tables' observations, from which `action_mask` and `hand` are taken. `hand` is
            the index of the player's hand whose turn it is, which is 0 unless there was a split.
        present: A boolean for each table, saying whether its entries are valid. By Gymnasium's
            convention it is stored under the keys `_action_mask` and `_hand`.
    """
    return {
        "action_mask": batch.action_mask,
        "_action_mask": present.copy(),
        "hand": batch.hand,
        "_hand": present.copy(),
    }


def _outcome_info(outcome: OutcomeBatch, present: Array) -> dict[str, Any]:
    return {
        "illegal": outcome.illegal,
        "_illegal": present.copy(),
        "hand_rewards": outcome.hand_rewards,
        "_hand_rewards": outcome.round_over & present,
    }


class VectorTablesEnv(JsonSpec, VectorEnv[Array, Array, Array], ABC):
    """The base of the Gymnasium vector environments, which play at many blackjack tables at once.

    It handles seeding, autoreset and the info dicts. A subclass steps the tables in compiled code.

    Args:
        single: An environment with the same options, whose rules and spaces are copied.
        num_envs: The number of tables.
        autoreset_mode: When a table whose episode has ended starts the next one.

    Attributes:
        rules: The rules of the game.
        tables: A `TABLE` array, with one table for each sub-environment.
    """

    def __init__(self, single: Any, num_envs: int, autoreset_mode: AutoresetMode) -> None:
        self.num_envs, self.rules = num_envs, single.rules
        self.observe, self.strict = single.observe, single.strict
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.autoreset_mode, self.render_mode = autoreset_mode, single.render_mode
        self.single_action_space = single.action_space
        self.single_observation_space = single.observation_space
        self.action_space = batch_space(single.action_space, num_envs)
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.tables = new_tables(self.rules, 0, count=num_envs)
        self._new_table = self.tables[:1].view(np.uint8).copy()
        self._masks = np.zeros((num_envs, single.action_space.n), np.int8)
        self._no_actions = np.full(num_envs, OBSERVE_ONLY, np.int64)
        self._generators: dict[int, np.random.Generator] = {}
        self._ended, self._begun = np.ones(num_envs, bool), False

    @property
    def np_random(self) -> np.random.Generator:
        """The vector environment's random number generator, from which its tables are seeded.

        Assigning a new generator reshuffles every table's undealt cards at once, and makes the next
        `reset` start fresh shoes.
        """
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, UNKNOWN_SEED
        self._generators = {}
        private = copy.deepcopy(generator)
        for env in range(self.num_envs):
            self._handle(env).reseed(np.random.default_rng(table_seed(private)))

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a new episode at every table, or at some, and return the observations and the info.

        Args:
            seed: One seed s, which seeds table i with s + i, or a list of seeds.
            options: The reset options of a single environment, such as `cards` to deal first. The
                key `reset_mask`, with a boolean for each table, chooses the tables to reset.
        """
        count, options = self.num_envs, dict(check("options", options or {}, dict[str, Any]))
        seed = check("seed", seed, _Seed | list[_Seed])
        which = np.array(options.pop("reset_mask", np.ones(count)), bool)
        if (isinstance(seed, list) and len(seed) != count) or which.shape != (count,):
            raise InputError(f"A list of seeds and a reset_mask need {count} entries, one a table.")
        if not (self._begun or which.all()):
            raise InputError("The first reset must reset every table.")
        restart = self._prepare_reset(which, self._seed(seed, which), options)
        batch = self._advance(self._no_actions, restart, self._new_outcome())
        self._ended, self._begun, self._masks = self._ended & ~which, True, batch.action_mask.copy()
        return batch.observation, _masked_info(batch, which)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action at each table, as Gymnasium's `VectorEnv.step` does.

        Returns:
            The observations, rewards, terminations, truncations and info, batched over the tables.
        """
        actions, everyone = self._checked_actions(actions), np.ones(self.num_envs, bool)
        outcome = self._new_outcome()
        batch = self._advance(actions, self._ended, outcome)
        ended, stepped, final = outcome.terminated, ~self._ended, {}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended.copy()
        elif ended.any():
            # A table that ended reports its step in `final_info`, and its reset at the top level.
            final = {
                "final_obs": batch.observation,
                "_final_obs": ended.copy(),
                "final_info": _masked_info(batch, ended) | _outcome_info(outcome, ended),
                "_final_info": ended.copy(),
            }
            batch, stepped = self._advance(self._no_actions, ended, outcome), ~ended
        self._masks = batch.action_mask.copy()
        info = _masked_info(batch, everyone) | _outcome_info(outcome, stepped) | final
        return batch.observation, outcome.reward, ended, ~everyone, info

    def action_masks(self) -> Array:
        """Return a flag for each table and action, which is 1 if the action is legal now."""
        return self._masks.copy()

    def render(self) -> Any:
        """Return a tuple of each table's rendering."""
        turns = np.ma.array(self.tables["turn"], mask=self._between_rounds()).tolist()
        return tuple(
            render(self.render_mode, self._handle(env) if self._begun else None, turn)
            for env, turn in enumerate(turns)
        )

    @abstractmethod
    def _prepare_reset(self, which: Array, seeded: list[int], options: dict[str, Any]) -> Array:
        """Do the subclass's part of `reset`, such as dealing the cards that the options ask for.

        Args:
            which: A mask of the tables to reset.
            seeded: The tables that have just been given new generators.
            options: The reset options of the single environment.

        Returns:
            A mask of the tables whose new episode the caller must still start. It leaves out those
            that the options have already set up.
        """

    @abstractmethod
    def _advance(self, actions: Array, restart: Array, outcome: OutcomeBatch) -> ObservationBatch:
        """Start a new episode at some tables, step the others, and return all observations.

        Args:
            actions: An action for each table. `OBSERVE_ONLY` leaves the table as it is.
            restart: A mask of the tables that start a new episode, and whose actions are ignored.
            outcome: Receives the reward and other results of each table that is stepped.
        """

    def _between_rounds(self) -> Array:
        return self._ended

    def _handle(self, env: int) -> TableHandle:
        return TableHandle(self.rules, self.tables[env : env + 1])

    def _new_shoes(self, tables: list[int]) -> None:
        """Give each of the listed tables a full shoe, seeded from that table's generator.

        A blank table is copied over each one, which is many times faster than building it anew.
        """
        counters = [seed_counters(table_seed(self._generators[env]))[0] for env in tables]
        self.tables.view(np.uint8).reshape(self.num_envs, -1)[tables] = self._new_table
        self.tables["shoe"]["generator"]["counter"][tables] = counters

    def _seed(self, seed: _Seeds, which: Array) -> list[int]:
        """Give a new random number generator to each table being reset that needs one.

        A table needs one if it is given a seed, or has no generator yet.

        Args:
            seed: One seed s, which seeds table i with s + i; a seed or None for each table; or
                None.
            which: A mask of the tables being reset.

        Returns:
            The indices of the tables that got new generators.
        """
        if seed is None and len(self._generators) == self.num_envs:
            return []
        if isinstance(seed, list):
            self._np_random, self._np_random_seed = self.np_random, UNKNOWN_SEED
        else:
            super().reset(seed=seed)
        first = self.np_random_seed
        if first is None or first == UNKNOWN_SEED:
            first = table_seed(self.np_random)
        seeded = []
        for env in np.flatnonzero(which).tolist():
            given = seed[env] if isinstance(seed, list) else seed
            if given is None and env in self._generators:
                continue
            own = given if isinstance(seed, list) and given is not None else first + env
            self._generators[env] = np.random.default_rng(own)
            seeded.append(env)
        return seeded

    def _checked_actions(self, given: Array) -> Array:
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
                raise illegal_action(actions[env], self._masks[env])
        return actions

    def _new_observations(self) -> ObservationBatch:
        space: Any = self.observation_space
        observation, hand = np.empty(space.shape, space.dtype), np.empty(self.num_envs, np.int64)
        return ObservationBatch(observation, np.empty_like(self._masks), hand)

    def _new_outcome(self) -> OutcomeBatch:
        count = self.num_envs
        terminated, illegal, round_over = np.zeros((3, count), bool)
        hand_rewards = np.zeros((count, MAX_HANDS))
        return OutcomeBatch(np.zeros(count), terminated, illegal, round_over, hand_rewards)


@kernel
def _play(
    tables: Array,
    actions: Array,
    restart: Array,
    features: Array,
    leading: int,
    batch: ObservationBatch,
    outcome: OutcomeBatch,
) -> None:
    for env in range(len(tables)):
        table = tables[env]
        if restart[env]:
            deal(table)
            begin(table)
        elif actions[env] != OBSERVE_ONLY:
            outcome.illegal[env] = not table.legal >> actions[env] & 1
            step_table(table, actions[env])
            outcome.terminated[env] = table.over
            outcome.reward[env] = table.reward if table.over else 0.0
            record_hand_rewards(table, outcome, env)
        write_observation(table, features, leading, batch.observation[env])
        for action in range(_ACTIONS):
            batch.action_mask[env, action] = table.legal >> action & 1
        batch.hand[env] = table.turn


class BlackjackVectorEnv(VectorTablesEnv):
    """`Blackjack-v0`, vectorised: many tables, at each of which an episode is one round.

    After `reset(seed=s)`, table i plays like a single `BlackjackEnv` seeded with s + i. The
    arguments are those of `BlackjackEnv`, with Gymnasium's `num_envs` and `autoreset_mode`.

    For each table, the info holds `action_mask`, `hand` (the index of the hand to act), `illegal`
    (whether the action was replaced), and `hand_rewards` (the winnings of up to four split hands,
    padded with zeros).
    """

    @checked
    def __init__(
        self,
        num_envs: TableCount = 1,
        rules: RulesLike = None,
        observe: Observe = "total",
        strict: bool = False,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: RenderMode = None,
    ) -> None:
        single = BlackjackEnv(rules, observe, strict, render_mode)
        super().__init__(single, num_envs, autoreset_mode)
        self._features, self._leading, _ = observation_layout(self.rules, observe)

    def _prepare_reset(self, which: Array, seeded: list[int], options: dict[str, Any]) -> Array:
        if seeded:
            self._new_shoes(seeded)
        if not (options := round_options(options)):
            return which
        for env in np.flatnonzero(which).tolist():
            self._handle(env).start(options, self._generators[env])
        return np.zeros_like(which)

    def _advance(self, actions: Array, restart: Array, outcome: OutcomeBatch) -> ObservationBatch:
        batch = self._new_observations()
        _play(self.tables, actions, restart, self._features, self._leading, batch, outcome)
        return batch
