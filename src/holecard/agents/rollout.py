"""Playing an agent in the ordinary Gymnasium loop, and `holecard.simulate`.

`play_episode` is the one loop that steps a user's environment. It makes no assumption about the
agent or the wrappers, so it also serves where an exact score is impossible.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import SkipValidation

from holecard._util.compiled import Array
from holecard._util.errors import InputError, Interrupted, short_repr
from holecard._util.parallel import Progress, no_progress
from holecard._util.validation import RoundsLike, Seed, Workers, checked
from holecard.agents.adapters import Agent, certainty
from holecard.agents.environments import (
    Env,
    NotEnumerable,
    RulesOrEnv,
    action_mask,
    action_wrapper,
    check_allowed,
    current_decision,
    default_env,
    has_own_mask,
    home_made_in,
    notes_on,
    open_game,
    watches_paused,
)
from holecard.agents.replay import VarianceReducer
from holecard.agents.scoring import Play, PlayerLike, open_player, read_layout
from holecard.agents.state_space import check_strategy_fits
from holecard.checking.adapter import EnvLike
from holecard.envs.base import SingleSeatEnv
from holecard.exact.solution import solution_of
from holecard.game.actions import STAND
from holecard.readers.layout import Layout
from holecard.report.blocks import Report, Text
from holecard.report.formats import plural
from holecard.report.progress import with_progress_bar
from holecard.simulation.result import Simulation, Tally, largest_payout
from holecard.simulation.simulator import simulate_strategy
from holecard.storage.sources import is_source
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:  # The checks are slow to import.
    from holecard.checking.steps import Finding

COMPILED_ROUNDS, PYTHON_ROUNDS = 10_000_000, 100_000
_LEAST_CHECK = (
    5000  # Rounds. Beyond these, checking a home-made environment takes no more than play.
)
_VERIFY_AFTER = 3000  # Rounds. By then the agent has met every total, and can be checked.


class TimeStep(NamedTuple):
    """One observation of an episode, with the action that is about to be played on it.

    Attributes:
        observation: What the agent sees.
        reward: The reward of the step that led here, or 0 after a reset.
        info: The environment's info dict.
        mask: The legal actions. This and the rest are None once the episode is over.
        probabilities: The agent's probability for each action.
        action: The action drawn from those.
    """

    observation: Any
    reward: float
    info: dict[str, Any]
    mask: Array | None = None
    probabilities: Array | None = None
    action: int | None = None


def play_episode(
    agent: Agent, env: Env, rng: np.random.Generator, seed: int | None = None
) -> Iterator[TimeStep]:
    """Play one episode, and yield each observation before its action is played.

    Args:
        agent: The player. Its memory is cleared first.
        env: The environment.
        rng: The generator from which actions are drawn.
        seed: The seed for `env.reset`.
    """
    observation, info = _returned(env.reset(seed=seed), "reset", 2)
    agent.memory, reward, over = None, 0.0, False
    while not over:
        mask = action_mask(env)
        probabilities = agent(observation, mask)
        cumulative = probabilities.cumsum()
        action = int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))
        yield TimeStep(observation, float(reward), info, mask, probabilities, action)
        observation, reward, terminated, truncated, info = _returned(env.step(action), "step", 5)
        over = terminated or truncated
    yield TimeStep(observation, float(reward), info)


def _returned(result: Any, method: str, count: int) -> Any:
    """Return the result of an environment's `reset` or `step`, which must have `count` values."""
    if not (isinstance(result, tuple | list) and len(result) == count):
        raise InputError(
            f"{method} returned {short_repr(result)}, and not Gymnasium's {count} values. "
            "If a wrapper changes the API, give the environment inside it."
        )
    return result


class StrategyAgent(Agent):
    """An `Agent` that plays a fixed `Strategy`, such as basic strategy, in a Gymnasium loop.

    It ignores the observation and reads the cards from the unwrapped environment, so observation
    wrappers do not affect it.
    """

    def __init__(self, strategy: Strategy, env: Env) -> None:
        super().__init__()
        self.strategy, self.base, self.masked = strategy, env.unwrapped, has_own_mask(env)
        if wrapper := action_wrapper(env):
            raise InputError(
                f"The wrapper {type(wrapper).__name__} changes what the actions mean. "
                "Give the environment inside it, or a function of the observation."
            )

    def __call__(self, observation: Any, mask: Array) -> Array:
        if (decision := current_decision(self.base)) is None:
            return certainty(STAND, len(mask))
        situation, upcard = decision
        probabilities = self.strategy.probabilities[situation, upcard - 1, : len(mask)]
        if self.masked:
            check_allowed(probabilities, mask)
        return probabilities


@dataclass(frozen=True)
class AgentSimulation(Simulation):
    """The result of `holecard.simulate`: an estimated expected value, and notes on the agent.

    Attributes:
        layout: The order of observation fields and of actions that was used for a table, a function
            or a model. It is None for other strategies.
        notes: Sentences that say what was declared or inferred about that format, and about the
            rules of a home-made environment.
        findings: The faults that `holecard.check` found in a home-made environment.

    Example:
        >>> import holecard
        >>> holecard.simulate(lambda state: 0, "gymnasium", rounds=10).layout.actions
        ('stand', 'hit')
    """

    layout: Layout | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    findings: "tuple[Finding, ...]" = field(default=(), repr=False)

    def as_json(self) -> dict[str, Any]:
        """Convert the simulation's result to a dict that can be written as JSON.

        Returns:
            The estimate and its statistics. For a user's table, function or model, it also says how
            the agent's observations and actions were interpreted.

        Example:
            >>> import holecard
            >>> holecard.simulate(lambda state: 0, "gymnasium", rounds=10).as_json()["rounds"]
            10
        """
        if not self.layout:
            return super().as_json()
        read: dict[str, Any] = {"layout": self.layout.as_json(), "read_as": " ".join(self.notes)}
        read["findings"] = [finding._asdict() for finding in self.findings]
        return super().as_json() | read | {"missing_states": self.missing_states}

    def report(self) -> Report:
        """Build a report of the estimated expected value, and how the agent was interpreted."""
        report, notes = super().report(), [*self.notes]
        if self.missing_states:
            notes.append(f"Its table has no values for {plural(self.missing_states, 'state')}.")
        return replace(report, blocks=[*report, Text(" ".join(notes)) if notes else None])


@with_progress_bar("Playing")
@checked
def simulate(
    strategy: SkipValidation[PlayerLike],
    rules: SkipValidation[RulesOrEnv] = None,
    rounds: RoundsLike | None = None,
    seed: Seed = 0,
    *,
    env: SkipValidation[EnvLike | None] = None,
    layout: SkipValidation[Layout | None] = None,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> AgentSimulation:
    """Estimate the expected value of a strategy or an agent by simulating rounds of blackjack.

    Each shoe is dealt down to its cut card. On holecard's own environments, control variates reduce
    the variance of the estimate. If a wrapper changes the deal or the rewards, or on any other
    environment, the estimate is a simple average.

    Args:
        strategy: Anything that `holecard.score` takes. An agent may also explore or have a memory.
        rules: The rules, any Gymnasium environment with discrete actions, or a home-made one. That
            is first checked as by `holecard.check`, and is played even if it has faults.
        rounds: How many to play. By default a strategy or a file plays 10 million in compiled
            code. An agent, or a strategy in a changed game, plays 100,000 in the Gymnasium loop.
        seed: The random seed.
        env: The environment, as an alternative to `rules`.
        layout: How a table, a function or a model orders an observation's fields and numbers its
            actions. Default: inferred.
        workers: How many cores the compiled simulator uses. Default: all.
        progress: A function that is called with the rounds done and the total.

    Returns:
        The estimate `ev`, with its standard error `se` and a 95% interval from `low` to `high`.

    Raises:
        InputError: The agent does not fit the game, or the environment cannot be played.
        Interrupted: Ctrl-C was pressed. Its `run` holds the result of the rounds so far.

    Example:
        >>> import holecard
        >>> result = holecard.simulate(lambda state: state[0] < 17, "gymnasium", rounds=500)
        >>> result.low < -0.0759 < result.high
        True
    """
    layout = read_layout(layout)
    # A name such as "basic" is worked out for the rules found, so they must not depend on `rounds`.
    to_play = int(rounds or PYTHON_ROUNDS)
    is_short = to_play < PYTHON_ROUNDS and not is_source(strategy)
    game = open_game(rules, env, layout, max(to_play, _LEAST_CHECK) if is_short else None)
    home, notes = home_made_in(game), notes_on(game)
    if home and not home.check.layout and home.follows_gymnasium:  # It may not be blackjack.
        game = home.source
    player, played_env = open_player(strategy, game, layout)

    def with_details(result: Simulation) -> AgentSimulation:
        details = {name: getattr(player, name) for name in ("layout", "notes", "missing_states")}
        if home:
            details["layout"] = player.layout or home.layout
            details |= {"notes": (*notes, *player.notes), "findings": home.check.findings}
        return AgentSimulation(**asdict(result) | details)

    try:
        play = partial(_simulate, player, played_env, rounds, seed, workers, progress)
        with watches_paused(env or rules):
            return with_details(home.run(play, seed) if home else play())
    except Interrupted as stop:
        raise Interrupted(with_details(stop.run)) from None


def _simulate(
    player: Play | Agent, env: Any, rounds: Any, seed: int, workers: int | None, progress: Progress
) -> Simulation:
    """Simulate a player in the fast compiled simulator if possible, or else in a Gymnasium loop.

    The compiled simulator takes a named strategy, a chart, a run or a file, if no wrapper changes
    the game. Functions, models and Q tables in memory play in the loop, as does anything in a
    home-made environment.

    Args:
        player: A fixed strategy with its rules (a `Play`), or an `Agent` to ask at each step.
        env: The environment. It may be None for a `Play`.
        rounds: How many rounds to play, or None for the chosen simulator's default.
        seed: The random seed.
        workers: How many cores the compiled simulator uses, or None for all.
        progress: Called with the rounds done and the total.
    """
    if isinstance(player, Agent):
        return _roll_out(player, env, rounds, seed, progress)
    strategy, rules = player.strategy, player.rules
    # A table in memory counts as an agent, so that a seed deals it the same cards as a function.
    is_agent = player.layout and not player.path
    if not (is_agent or home_made_in(env)):
        with suppress(NotEnumerable):
            if env:
                check_strategy_fits(strategy, env)
            rounds = rounds or COMPILED_ROUNDS
            return simulate_strategy(strategy, rules, rounds, seed, workers, progress)
    env, guess = env or default_env(rules), None if is_agent else strategy
    agent = StrategyAgent(strategy, env)
    return _roll_out(agent, env, rounds, seed, progress, guess)


def _roll_out(
    agent: Agent,
    env: Env,
    rounds: int | None,
    seed: int,
    progress: Progress,
    guess: Strategy | None = None,
) -> Simulation:
    """Estimate an agent's expected value per round by playing episodes in a Gymnasium loop.

    On holecard's own environments, the variance is reduced by subtracting a zero-mean measure of
    how lucky the cards were (a control variate). That needs an estimate of the agent's policy.

    Args:
        agent: The player.
        env: The environment, in which an episode is one round.
        rounds: How many rounds to play, or None for `PYTHON_ROUNDS`.
        seed: The random seed for the cards and the agent's actions.
        progress: Called with the rounds done and the total.
        guess: The first estimate of the agent's policy, which is later fitted to its actions.
            Default: basic strategy.
    """
    base, rng, moments = env.unwrapped, np.random.default_rng([seed, 1]), np.zeros(3)
    rounds, reducer, largest_win = rounds or PYTHON_ROUNDS, None, 0.0
    if isinstance(base, SingleSeatEnv):
        reducer = VarianceReducer(base, guess or solution_of(base.rules).basic, seed)
        largest_win = largest_payout(base.rules)
    start = time.perf_counter()
    try:
        with agent.preserved():
            for done in range(rounds):
                steps = play_episode(agent, env, rng, None if done else seed)
                winnings = sum(step.reward for step in steps)
                if reducer:
                    reducer.record(winnings, rounds - done)
                moments += 1, winnings, winnings**2
                largest_win = max(largest_win, abs(winnings))
                if done + 1 == min(rounds, _VERIFY_AFTER):
                    agent.verify()
                progress(done + 1, rounds)
    except KeyboardInterrupt:
        if not moments.any():
            raise
    result = Simulation.of(Tally(*moments), time.perf_counter() - start, largest_win)
    if reducer:
        result = reducer.reduce(result)
    if result.rounds < rounds:
        raise Interrupted(result)
    return result
