"""Environments that count the rounds played against a budget, for a user's training function.

`budgeted` gives the environment that `benchmark` and `compare` pass to `train(env, rounds, seed)`.
Ordinary code must not get around the budget by accident, so:

- The count is kept by a subclass and not by a wrapper, and `env.unwrapped` counts too.
- The budget belongs to the process and not to one object, so copies of the environment share it.
  An experiment runs one user's function at a time in each process.
- A round counts from its first step, so abandoning it saves nothing. A deal that is replaced
  without a step counts too, beyond a few that libraries need for checks and for seeding.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard.envs.base import SingleSeatEnv
from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.classic import ClassicEnv
from holecard.envs.counting import CountingEnv

ENV_ID = "holecard/Training-v0"  # It is registered only while a function trains.
FREE_SKIPS, FREE_SKIP_SHARE = 100, 0.01  # A number of deals, and a share of the budget.
MAX_REFUSALS_PER_ROUND = 10  # A function that ignores this many errors is taken to loop for ever.
ONE_PROCESS = (
    "The environment counts rounds only in the process that runs the training function, and only "
    "until that returns. Use DummyVecEnv or SyncVectorEnv, and not SubprocVecEnv or AsyncVectorEnv."
)
_TABLE_CARDS = "dealer", "hands"  # The keys of an info that a model-free learner is not given.
_IDLE, _DEALT, _COUNTED = range(3)  # How far an environment's current round has got.


class BudgetSpent(RuntimeError):
    """Raised by the environment of a training function on a step past its budget of rounds.

    A function that `holecard.benchmark` or `holecard.compare` runs may catch this error, and then
    return its agent. That is the simplest way to use the whole budget with a library that counts
    steps and not rounds.

    Example:
        >>> import contextlib, holecard
        >>> def train(env, rounds, seed):
        ...     model = make_model(env, seed)
        ...     with contextlib.suppress(holecard.BudgetSpent):
        ...         model.learn(total_timesteps=100 * rounds)
        ...     return model
    """


@dataclass
class Budget:
    """The rounds that one run of a training function may play, and how many it has played.

    Attributes:
        make: Creates an environment of the run's game, given a `render_mode`.
        rounds: The number of rounds allowed.
        seed: The run's seed.
        shows_cards: Whether a round's last info lists the cards on the table.
        progress: Called before each round with the rounds played and their total. It may raise to
            stop the run.
        played: The rounds that have been counted.
        skipped: The deals that were replaced by a reset before any step.
        refusals: How often `BudgetSpent` has been raised.
    """

    make: Callable[..., "Budgeted"]
    rounds: int
    seed: int
    shows_cards: bool = False
    progress: Progress = no_progress
    played: int = 0
    skipped: int = 0
    refusals: int = 0
    _process: int = field(default_factory=os.getpid)
    _generators: int = 0

    @property
    def _free_skips(self) -> int:
        return FREE_SKIPS + int(FREE_SKIP_SHARE * self.rounds)

    def check(self) -> None:
        """Raise `BudgetSpent` unless another round may begin.

        SystemExit is raised instead when the run must end, since a function's own `except
        Exception` does not catch that.
        """
        try:
            self.progress(self.played, self.rounds)
        except Exception as stop:
            raise SystemExit(str(stop)) from None
        if self.played < self.rounds:
            return
        message = f"The budget of {self.rounds:,} rounds is spent"
        if self.skipped > self._free_skips:
            message += f", {self.skipped - self._free_skips:,} of them by a reset with no step"
        self.refusals += 1
        if self.refusals > MAX_REFUSALS_PER_ROUND * (self.rounds + FREE_SKIPS):
            raise SystemExit(f"{message}, but the function ignores that error and keeps stepping.")
        raise BudgetSpent(f"{message}. Stop sooner, or catch holecard.BudgetSpent and return.")

    def skip(self) -> None:
        """Record a round that was dealt but not played. Past an allowance, it costs a round."""
        self.skipped += 1
        if self.skipped > self._free_skips and self.played < self.rounds:
            self.played += 1

    def cards_seed(self, given: int) -> int:
        """Return the seed for the cards when the training function calls `reset(seed=given)`.

        The run's own seed is used as it is, so that a user can repeat the run on an ordinary
        environment. Any other is mixed with it. Otherwise a constant in the code, or a vector's
        `seed + i`, would deal the same cards in several runs, which would not be independent.
        """
        if given == self.seed:
            return self.seed
        return int(np.random.SeedSequence(self.seed, spawn_key=(0, given)).generate_state(1)[0])

    def new_generator(self) -> np.random.Generator:
        """Return a random generator for a new or copied environment, from the run's seed."""
        self._generators += 1
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(1, self._generators))
        )


_active: list[Budget] = []  # It holds the budget while a function trains.


def _budget() -> Budget:
    if not _active or _active[-1]._process != os.getpid():
        raise InputError(ONE_PROCESS)
    return _active[-1]


class Budgeted(SingleSeatEnv[Any]):
    """A mixin that makes one of holecard's environments count its rounds against the run's budget.

    Attributes:
        plain: The environment's class without the mixin.
        counts_rounds: The scoring code sets this to False while it plays rounds of its own.
    """

    plain: ClassVar[type[gym.Env[Any, Any]]]
    counts_rounds = True
    _stage = _IDLE

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._seed_from_run()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a copied environment, so that its next step counts as a new round.

        A copy that is made before the first reset deals its own cards, as it would in Gymnasium.
        """
        super().__setstate__(state | {"_stage": _IDLE})
        if not hasattr(self, "handle"):
            self._seed_from_run()

    def _seed_from_run(self) -> None:
        self.np_random = _budget().new_generator()
        for space in (self.action_space, self.observation_space):
            space.seed(int(self.np_random.integers(2**32)))

    @property
    def rounds_left(self) -> int:
        """How many more rounds this environment and its copies may begin."""
        return _budget().rounds - _budget().played

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Start an episode. `options` are refused, since they would choose the cards."""
        if not self.counts_rounds:
            return super().reset(seed=seed, options=options)
        if options:
            raise InputError("A learner cannot choose its cards, so reset takes no options here.")
        budget = _budget()
        if self._stage == _DEALT:
            budget.skip()
        self._stage = _DEALT
        return super().reset(seed=None if seed is None else budget.cards_seed(seed))

    def step(self, action: Any) -> Any:
        """Play one action, or raise `BudgetSpent` if it would begin a round past the budget."""
        if not self.counts_rounds:
            return super().step(action)
        budget, begins_round = _budget(), self._stage != _COUNTED
        if begins_round:
            budget.check()
        _, _, over, _, info = result = super().step(action)
        budget.played += begins_round
        self._stage = _COUNTED
        if over or "hand_rewards" in info:  # An episode of Counting-v0 has many rounds.
            self._stage = _IDLE
            for key in () if budget.shows_cards else _TABLE_CARDS:
                info.pop(key, None)
        return result


class BudgetedClassic(Budgeted, ClassicEnv):
    """`Classic-v0`, which has the interface of `Blackjack-v1`, with a budget of rounds."""

    plain = ClassicEnv


class BudgetedBlackjack(Budgeted, BlackjackEnv):
    """`Blackjack-v0` with a budget of rounds."""

    plain = BlackjackEnv


class BudgetedCounting(Budgeted, CountingEnv):
    """`Counting-v0` with a budget of rounds."""

    plain = CountingEnv


def _entry_point(**options: Any) -> gym.Env[Any, Any]:
    """Create an environment that shares the active budget. The only option is `render_mode`."""
    if others := options.keys() - {"render_mode"}:
        raise InputError(f"The game is fixed, so the environment takes no option {min(others)}.")
    return _budget().make(**options)


@contextmanager
def budgeted(budget: Budget) -> Iterator[gym.Env[Any, Any]]:
    """Within the block, give an environment whose rounds count against `budget`.

    Its copies share the budget, and so do environments made from `env.spec` or `env.spec.id`.
    """
    gym.register(ENV_ID, _entry_point, order_enforce=False, disable_env_checker=True)
    _active.append(budget)
    try:
        yield gym.make(ENV_ID)
    finally:
        _active.pop()
        del gym.registry[ENV_ID]
