"""Measure a user's own card-counting agent by playing it on the `Counting-v0` environment.

An agent that keeps no state between calls plays at many tables at once, which is much faster. Any
other agent is stepped through the user's own environment, one action at a time.
"""

import copy
import hashlib
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted
from holecard._util.parallel import Progress
from holecard.agents.adapters import Agent, FunctionAgent, adapt
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    apply_wrappers,
    check_unpatched,
    has_own_mask,
    observation_wrappers,
    wrappers_of,
)
from holecard.agents.replay import ReplayVerifier, VerifiedSums, empty_sums
from holecard.agents.rollout import play_episode
from holecard.counting.betting import Betting
from holecard.counting.player import CountingPlayer
from holecard.counting.pricing import AgentBets
from holecard.counting.run import CountRun
from holecard.envs.counting import CountingEnv
from holecard.envs.counting_vector import CountingVectorEnv
from holecard.envs.handle import TableHandle
from holecard.exact.solution import solution_of
from holecard.game.rng import seed_counters

VECTORISED_ROUNDS, SEQUENTIAL_ROUNDS = 2_000_000, 200_000  # The default lengths.
PILOT_ROUNDS = 20_000  # These show how the agent plays and how much its results vary.
_MAX_TABLES = 1024
_SHOES_PER_REPORT = 50
_TRIAL_STEPS = 600
_MIN_CARDS_PER_ROUND = 4
_UNLIMITED = 10**9  # The rounds left, for a shoe that will be played to its end.
_SAMPLE, _PILOT = range(2)  # Random streams.

ShoeBatches = Generator[VerifiedSums, None, None]  # The sums of some whole shoes at a time.


def prepare_agent(
    given: object, env: Any, rounds: int | None, seed: int, betting: Betting
) -> tuple[dict[str, Any], Betting, Callable[..., CountRun]]:
    """Get ready to measure a user's counting agent, by playing a short preliminary run (the pilot).

    A hash of the pilot's results serves as the agent's identity, so that a different agent is not
    mistaken for the one whose run a folder holds.

    Args:
        given: The agent: a function of the observation, a dict or a model.
        env: Its `Counting-v0` environment, with any wrappers.
        rounds: How many rounds to measure, or None for a default that suits the agent's speed.
        seed: The same seed deals the same cards.
        betting: The bankroll, the rounds an hour and the length of a trip.

    Returns:
        The settings that identify the run, as JSON data; `betting` with the environment's bet
        spread; and a function of (folder, workers, progress) that plays and returns the run.
    """
    base, start = _counting_env(env), time.perf_counter()
    agent = adapt(given)
    with agent.preserved():
        runner = runner_for(agent, env, base)
    vectorised = isinstance(runner, VectorisedRunner)
    rounds = rounds or (VECTORISED_ROUNDS if vectorised else SEQUENTIAL_ROUNDS)
    tables = _MAX_TABLES if vectorised else 1
    verifier = ReplayVerifier(base.rules, solution_of(base.rules).basic, tables)

    def running_totals(size: int, stream: int) -> ShoeBatches:
        total = empty_sums()
        batches = runner.play(verifier, verifier.rounds + size, seed, stream)
        with agent.preserved(), closing(batches):
            for sums in batches:
                yield (total := total.plus(sums))
                if verifier.refit_is_due:
                    verifier.refit()

    for total in running_totals(PILOT_ROUNDS, _PILOT):
        pilot = total
    agent.verify()
    _, pilot_winnings = pilot.running_sums(adjusted=False)
    betting = betting.model_copy(update={"spread": base.spread})
    request = {
        "rules": base.rules.as_json(),
        # An agent is identified by how it played, so that another cannot take over its folder.
        "agent": hashlib.sha256(pilot_winnings.accumulator.tobytes()).hexdigest(),
        "sees": base.observe,
        "system": base.system.model_dump(mode="json"),
        "rounds": rounds,
        "seed": seed,
    }

    def measure(_folder: object, _workers: object, progress: Progress) -> CountRun:
        sample = None
        try:
            with closing(running_totals(rounds, _SAMPLE)) as totals:
                for sample in totals:
                    progress(sample.running_sums(adjusted=False)[0].rounds, rounds)
        except KeyboardInterrupt:
            if sample is None:
                raise
        assert sample is not None
        adjusted = verifier.trusted and not sample.plus(pilot).implausible
        flat, staked = sample.running_sums(adjusted)
        flat_pilot, staked_pilot = pilot.running_sums(adjusted)
        run = CountRun(
            request=request,
            rules=base.rules,
            player=CountingPlayer(verifier.strategy, base.system),
            betting=betting,
            sample=flat,
            pilot=flat_pilot,
            seconds=time.perf_counter() - start,
            interrupted=flat.rounds < rounds,
            agent_bets=AgentBets(staked, staked_pilot, sample.bets, adjusted, len(agent.missing)),
        )
        if run.interrupted:
            raise Interrupted(run)
        return run

    return request, betting, measure


def _counting_env(env: object) -> CountingEnv:
    if hasattr(env, "num_envs"):
        raise InputError("Give a single environment, from gym.make, and not a vector of them.")
    if not (isinstance(env, gym.Env) and isinstance(env.unwrapped, CountingEnv)):
        raise InputError(
            'An agent is counted on its environment: give gym.make("holecard/Counting-v0"), with '
            "the options and wrappers that it was trained on. For others, use holecard.simulate."
        )
    return env.unwrapped


def _finished_rounds(seats: Array, tables: Array, rounds_left: int) -> Array:
    """Describe rounds that have just ended, as the array that `ReplayVerifier.settle` takes.

    The verifier records each of an agent's rounds, and replays it to check that the deal was fair.

    Args:
        seats: The environment's record of the player at each of its tables.
        tables: The indices of the tables at which a round has just ended.
        rounds_left: How many rounds the run has still to play.

    Returns:
        A row for each of `tables`: its index, the true or running count before the deal (as an
        index into `COUNTS`), the bet, whether the player insured, and `rounds_left`.
    """
    columns = [seats[name][tables] for name in ("place", "bet", "insured")]
    return np.column_stack([tables, *columns, np.full(len(tables), rounds_left)]).astype(int)


class SequentialRunner(NamedTuple):
    """Plays an agent through the user's own environment and wrappers, one action at a time.

    This is slow, but it suits any agent. Results are read from `base`, the unwrapped `env`, so a
    wrapper that reshapes the rewards does not change the measured winnings.
    """

    agent: Agent
    env: Env
    base: CountingEnv

    def play(self, verifier: ReplayVerifier, end: int, seed: int, stream: int) -> ShoeBatches:
        """Play the agent shoe after shoe, and yield the summed results of each batch of shoes.

        Args:
            verifier: Records each finished round, and replays it to check that the deal was fair.
            end: Play stops when the verifier has recorded this many rounds, including earlier ones.
            seed: The run's seed.
            stream: Selects one of the seed's independent random streams, for the pilot or main run.
        """
        base, seed = self.base, int(seed_counters(seed, stream)[0])
        cards_rng, rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        only_table = np.zeros(1, int)

        def settle(env: CountingEnv) -> None:
            if env is base and verifier.rounds < end:
                verifier.trusted &= not base.handle.exposed
                finished = _finished_rounds(base.seats, only_table, end - verifier.rounds)
                verifier.settle(base.handle.buffer, finished)

        shoes, reported = 0, verifier.rounds
        base._after_round = settle  # A wrapper may play whole rounds within one step.
        try:
            while verifier.rounds < end:
                verifier.replicate(TableHandle.fresh(base.rules, cards_rng).tables)
                for step in play_episode(self.agent, self.env, rng, None if shoes else seed):
                    if step.action is None and not base._done:
                        verifier.trusted = False  # It may have been cut short for its cards.
                    if verifier.rounds >= end:
                        break
                shoes += 1
                if shoes % _SHOES_PER_REPORT == 0 or verifier.rounds == end:
                    if verifier.rounds == reported:
                        raise InputError("The wrappers end every episode before a round is paid.")
                    reported = verifier.rounds
                    yield verifier.close()
        finally:
            del base._after_round


class VectorisedRunner(NamedTuple):
    """Plays a stateless agent at many tables at once, by asking it for whole batches of actions.

    Every shoe but the run's last is played to its end. Stopping all the tables at once would
    over-represent the early rounds of a shoe.
    """

    agent: FunctionAgent
    wrappers: list[Any]  # Copies of the user's observation wrappers.
    base: CountingEnv

    def act(self, observations: Array, masks: Array) -> Array:
        """Ask the agent to act on a batch of observations, each passed through the wrappers.

        `masks` marks the legal actions for each observation. The result has an action for each, or
        a row of action probabilities for each.
        """
        if self.wrappers:
            observations = np.array([apply_wrappers(self.wrappers, row) for row in observations])
        return self.agent.act_on_batch(observations, masks)

    def play(self, verifier: ReplayVerifier, end: int, seed: int, stream: int) -> ShoeBatches:
        """Play the agent through batches of parallel shoes, and yield each batch's summed results.

        Args:
            verifier: Records each finished round, and replays it to check that the deal was fair.
            end: Play stops when the verifier has recorded this many rounds, including earlier ones.
            seed: The run's seed.
            stream: Selects one of the seed's independent random streams, for the pilot or main run.
        """
        base, batch = self.base, 0
        longest_shoe = base.rules.cut // _MIN_CARDS_PER_ROUND + 1
        options = base.rules, base.observe, base.system, base.spread, base.strict
        envs: CountingVectorEnv | None = None
        while verifier.rounds < end:
            # There are fewer tables towards the end, so that only the last shoe is left unfinished.
            shoes_left = max((end - verifier.rounds) // longest_shoe, 1)
            size = min(shoes_left, _MAX_TABLES, 64 << min(batch, 9))
            if envs is None or envs.num_envs != size:
                envs = CountingVectorEnv(size, *options, AutoresetMode.NEXT_STEP)
            self._play_shoes(envs, verifier, end, int(seed_counters(seed, stream, batch)[0]))
            batch += 1
            yield verifier.close()

    def _play_shoes(
        self, envs: CountingVectorEnv, verifier: ReplayVerifier, end: int, seed: int
    ) -> None:
        observations, info = envs.reset(seed=seed)
        verifier.replicate(envs.tables)
        rng, playing = np.random.default_rng([seed, 1]), np.ones(envs.num_envs, bool)
        while playing.any() and verifier.rounds < end:
            actions = info["action_mask"].argmax(axis=1)  # Any legal one, where the shoe is over.
            answers = self.act(observations[playing], info["action_mask"][playing])
            if answers.ndim == 2:
                cumulative = answers.cumsum(axis=1)
                draws = rng.random((len(answers), 1)) * cumulative[:, -1:]
                answers = (cumulative <= draws).sum(axis=1)
            actions[playing] = answers
            observations, _, ended, _, info = envs.step(actions)
            paid = np.flatnonzero(playing & info["_hand_rewards"])
            rounds_left = _UNLIMITED if envs.num_envs > 1 else end - verifier.rounds
            finished = _finished_rounds(envs.seats, paid, rounds_left)
            verifier.settle(envs.tables.view(np.uint8), finished)
            playing &= ~ended


def runner_for(agent: Agent, env: Env, base: CountingEnv) -> SequentialRunner | VectorisedRunner:
    """Choose how to play an agent: at many tables at once if that is safe, or else step by step.

    Many tables are faster, but bypass the user's environment. So they are used only if the agent
    proves stateless in a trial, and the environment's wrappers change nothing but observations.

    Args:
        agent: The user's agent.
        env: The user's environment, with its wrappers.
        base: The `Counting-v0` inside those wrappers.
    """
    sequential = SequentialRunner(agent, env, base)
    limited = any(isinstance(wrapper, gym.wrappers.TimeLimit) for wrapper in wrappers_of(env))
    if limited or has_own_mask(env) or type(base) is not CountingEnv:
        return sequential
    try:
        check_unpatched(base)
        # The trial uses copies, so that a wrapper with state is left as it was.
        copies = [copy.deepcopy(one, {id(one.env): one.env}) for one in observation_wrappers(env)]
    except (NotEnumerable, TypeError):
        return sequential
    if not isinstance(agent, FunctionAgent) or env.action_space != base.action_space:
        return sequential

    vectorised, attributes = VectorisedRunner(agent, copies, base), dict(vars(base))
    for name in ("handle", "_seat", "_mask"):  # An agent that reads its environment now fails.
        vars(base).pop(name, None)
    try:
        with warnings.catch_warnings(action="ignore"):
            return vectorised if _is_stateless(vectorised) else sequential
    except Exception:  # If it fails on single observations too, the sequential runner says so.
        return sequential
    finally:
        vars(base).update(attributes)


def _is_stateless(runner: VectorisedRunner) -> bool:
    """Test whether the runner's agent depends only on its current input, so that it can be batched.

    The agent plays some trial shoes. It passes if it gives the same answers when it is shown those
    observations again, first in a random order and then in a batch.
    """
    agent, wrappers, base = runner
    trial = CountingEnv(base.rules, base.observe, base.system, base.spread)
    rng, answers = np.random.default_rng(0), []
    inputs: list[tuple[Array, Array]] = []
    observation, info = trial.reset(seed=0)
    over = False
    while len(inputs) < _TRIAL_STEPS or not over:
        if over:
            observation, info = trial.reset()
        inputs.append((observation, info["action_mask"]))
        answers.append(agent(apply_wrappers(wrappers, observation), info["action_mask"].copy()))
        if agent.memory is not None:
            return False
        observation, _, over, _, info = trial.step(rng.choice(len(answers[-1]), p=answers[-1]))
    for step in rng.permutation(len(inputs)):
        observation, mask = inputs[step]
        if not np.allclose(
            agent(apply_wrappers(wrappers, observation), mask.copy()), answers[step]
        ):
            return False
    for size in (len(inputs), 1):
        batch = runner.act(*map(np.array, zip(*inputs[:size], strict=True)))
        probabilities = batch if batch.ndim == 2 else np.eye(len(answers[0]))[batch]
        if not np.allclose(probabilities, answers[:size], atol=1e-5):
            return False
    return True
