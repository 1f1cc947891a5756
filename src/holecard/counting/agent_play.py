"""Someone's agent on `Counting-v0`: at many tables at once if that is the same game, or at one."""

import copy
import warnings
from collections.abc import Generator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.agents.adapters import Agent, FunctionAgent
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    action_mask,
    apply_wrappers,
    check_unpatched,
    has_own_mask,
    observation_wrappers,
    wrappers_of,
)
from holecard.agents.replay import ReplayVerifier, VerifiedSums
from holecard.envs.counting import CountingEnv
from holecard.envs.counting_vector import CountingVectorEnv
from holecard.envs.handle import TableHandle
from holecard.game.rng import seed_counters

Waves = Generator[VerifiedSums, None, None]  # The entries of some whole shoes at a time.

TABLES = 1024
_SHOES_ALONE = 50  # At one table, between reports of progress.
_TRIAL_STEPS = 600
_FEWEST_CARDS = 4  # In a round.
_MANY = 10**9  # Rounds left, as far as one whole shoe can tell.


def _seed_of(seed: int, *stream: int) -> int:
    return int(seed_counters(seed, *stream)[0])


def _rounds_at(seats: Array, tables: Array, left: int) -> Array:
    """As `Referee.settle` takes them."""
    rounds = np.full((len(tables), 5), left)
    rounds[:, 0] = tables
    for column, name in enumerate(("place", "bet", "insured"), 1):
        rounds[:, column] = seats[name][tables]
    return rounds


class Alone(NamedTuple):
    """The ordinary loop. Rounds are taken from beneath the wrappers, which may skip steps."""

    agent: Agent
    env: Env
    base: CountingEnv

    def waves(self, referee: ReplayVerifier, rounds: int, seed: int, stream: int) -> Waves:
        base, end, first = self.base, referee.rounds + rounds, _seed_of(seed, stream)
        cards, dice = np.random.default_rng(first), np.random.default_rng([first, 1])
        only = np.zeros(1, int)

        def settle(played: CountingEnv) -> None:
            if played is base and referee.rounds < end:
                referee.trusted &= not base.handle.exposed
                referee.settle(
                    base.handle.buffer, _rounds_at(base.seats, only, end - referee.rounds)
                )

        shoes, before = 0, referee.rounds
        base._after_round = settle
        try:
            while referee.rounds < end:
                referee.replicate(TableHandle.fresh(base.rules, cards).tables)
                observation, _ = self.env.reset(seed=None if shoes else first)
                self.agent.memory, over = None, False
                while not over and referee.rounds < end:
                    action = self.agent.choose(observation, action_mask(self.env), dice)
                    observation, _, terminated, truncated, _ = self.env.step(action)
                    over = terminated or truncated
                if over and not base._done:  # Cut short, perhaps because of the cards.
                    referee.trusted = False
                shoes += 1
                if shoes % _SHOES_ALONE == 0 or referee.rounds == end:
                    if referee.rounds == before:
                        raise InputError("The wrappers end every episode before a round is paid.")
                    before = referee.rounds
                    yield referee.close()
        finally:
            del base._after_round


class Together(NamedTuple):
    """Many tables, each of which plays its shoe to the end, so that no depth is favoured."""

    agent: FunctionAgent
    wrappers: list[Any]
    base: CountingEnv

    def ask(self, observations: Array, masks: Array) -> Array:
        """An action for each, or a probability for each action."""
        if self.wrappers:
            observations = np.array([apply_wrappers(self.wrappers, row) for row in observations])
        return self.agent.act_on_batch(observations, masks)

    def waves(self, referee: ReplayVerifier, rounds: int, seed: int, stream: int) -> Waves:
        base, end, wave = self.base, referee.rounds + rounds, 0
        longest_shoe = base.rules.cut // _FEWEST_CARDS + 1
        options = base.rules, base.observe, base.system, base.spread, base.strict
        tables: CountingVectorEnv | None = None
        while referee.rounds < end:
            # Fewer tables towards the end, so that only the very last shoe is left unfinished.
            count = min(max((end - referee.rounds) // longest_shoe, 1), TABLES, 64 << min(wave, 9))
            if tables is None or tables.num_envs != count:
                tables = CountingVectorEnv(count, *options, AutoresetMode.NEXT_STEP)
            self._play_shoes(tables, referee, end, _seed_of(seed, stream, wave))
            wave += 1
            yield referee.close()

    def _play_shoes(
        self, tables: CountingVectorEnv, referee: ReplayVerifier, end: int, seed: int
    ) -> None:
        observations, info = tables.reset(seed=seed)
        referee.replicate(tables.tables)
        dice, playing = np.random.default_rng([seed, 1]), np.ones(tables.num_envs, bool)
        while playing.any() and referee.rounds < end:
            actions = info["action_mask"].argmax(axis=1)  # Any legal one, where the shoe is over.
            answers = self.ask(observations[playing], info["action_mask"][playing])
            if answers.ndim == 2:
                reached = answers.cumsum(axis=1)
                answers = (reached <= dice.random((len(reached), 1)) * reached[:, -1:]).sum(axis=1)
            actions[playing] = answers
            observations, _, ended, _, info = tables.step(actions)
            paid = np.flatnonzero(playing & info["_hand_rewards"])
            left = _MANY if tables.num_envs > 1 else end - referee.rounds
            referee.settle(tables.tables.view(np.uint8), _rounds_at(tables.seats, paid, left))
            playing &= ~ended


def _answers_alike(together: Together) -> bool:
    """Whether the agent says the same in play, out of order, and to a batch."""
    agent, wrappers, base = together
    trial = CountingEnv(base.rules, base.observe, base.system, base.spread)
    dice, answers = np.random.default_rng(0), []
    questions: list[tuple[Array, Array]] = []
    observation, info = trial.reset(seed=0)
    over = False
    while len(questions) < _TRIAL_STEPS or not over:
        if over:
            observation, info = trial.reset()
        questions.append((observation, info["action_mask"]))
        answers.append(agent(apply_wrappers(wrappers, observation), info["action_mask"].copy()))
        if agent.memory is not None:
            return False
        observation, _, over, _, info = trial.step(dice.choice(len(answers[-1]), p=answers[-1]))
    for nth in dice.permutation(len(questions)):
        observation, mask = questions[nth]
        if not np.allclose(agent(apply_wrappers(wrappers, observation), mask.copy()), answers[nth]):
            return False
    for size in (len(questions), 1):
        batch = together.ask(*map(np.array, zip(*questions[:size], strict=True)))
        chances = batch if batch.ndim == 2 else np.eye(len(answers[0]))[batch]
        if not np.allclose(chances, answers[:size], atol=1e-5):
            return False
    return True


def _reads_only_the_observation(together: Together) -> bool:
    """The trial is at another table, and the user's own is out of reach meanwhile."""
    saved = dict(vars(together.base))
    for name in ("felt", "_seat", "_mask"):
        vars(together.base).pop(name, None)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _answers_alike(together)
    except Exception:  # If it fails on one observation too, the ordinary loop will say so.
        return False
    finally:
        vars(together.base).update(saved)


def seating(agent: Agent, env: Env, base: CountingEnv) -> Alone | Together:
    alone = Alone(agent, env, base)
    limited = any(isinstance(wrapper, gym.wrappers.TimeLimit) for wrapper in wrappers_of(env))
    if limited or has_own_mask(env) or type(base) is not CountingEnv:
        return alone
    try:
        check_unpatched(base)
        # Copies, so that finding a wrapper to have state does not change that state.
        copies = [copy.deepcopy(one, {id(one.env): one.env}) for one in observation_wrappers(env)]
    except (NotEnumerable, TypeError):
        return alone
    if not isinstance(agent, FunctionAgent) or env.action_space != base.action_space:
        return alone
    together = Together(agent, copies, base)
    return together if _reads_only_the_observation(together) else alone
