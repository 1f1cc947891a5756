"""What a strategy or an agent is worth."""

from typing import Any

import gymnasium as gym

from holecard.envs.blackjack import BlackjackEnv
from holecard.envs.counting import CountingEnv
from holecard.exact.score import Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules, read_rules
from holecard.grading.environments import play_out, rules_of, strategy_of
from holecard.runs.sources import is_source, open_source, own_rules, strategy_under
from holecard.simulation.result import Simulation
from holecard.simulation.simulate import simulate_strategy
from holecard.strategy.table import Strategy
from holecard.support.checks import Rounds, Seed, Workers, checked
from holecard.support.errors import InputError
from holecard.support.threads import Progress, quietly

COMPILED_ROUNDS, PYTHON_ROUNDS = 100_000_000, 100_000


def _one_game(rules: Any, env: Any) -> Any:
    game = env if rules is None else rules
    if rules is not None and env is not None:
        raise InputError(
            "Give rules or an environment, not both. An environment has its own rules."
        )
    if hasattr(game, "num_envs"):
        raise InputError("Give a single environment, from gym.make, and not a vector of them.")
    if isinstance(getattr(game, "unwrapped", None), CountingEnv):
        raise InputError(
            "An episode of Counting-v0 is a whole shoe, which has no exact score or value per "
            "round here. Measure a counter with holecard.count."
        )
    return game


def _as_env(game: Any) -> gym.Env[Any, Any]:
    return game if isinstance(game, gym.Env) else BlackjackEnv(game)


def _as_strategy(strategy: Any, game: Any) -> tuple[Strategy, Rules]:
    source = open_source(strategy)
    if isinstance(game, gym.Env):
        rules = rules_of(game)
    else:
        rules = own_rules(source) if game is None else read_rules(game)
    return strategy_under(source, rules), rules


def score(strategy: Any, rules: Any = None, *, env: Any = None) -> Score:
    """The exact `ev`, `regret` and `mistakes` of a way of playing.

    `strategy` is a `Strategy`, a run, a name such as "basic", a chart file or a run folder; or an
    agent: a function of the observation, a Q table or a Stable-Baselines3 model. The second
    argument is the rules or an environment.
    """
    game = _one_game(rules, env)
    if is_source(strategy):
        table, rules = _as_strategy(strategy, game)
    else:
        env = _as_env(game)
        table, rules = strategy_of(strategy, env), rules_of(env)
    return score_strategy(table, solution_of(rules))


@checked
def simulate(
    strategy: Any,
    rules: Any = None,
    rounds: Rounds | None = None,
    seed: Seed = 0,
    *,
    env: Any = None,
    workers: Workers | None = None,
    progress: Progress = quietly,
) -> Simulation:
    """`ev` with its standard error `se`, by playing to the cut card. Takes what `score` takes.

    A strategy plays 100 million compiled rounds by default. An agent, which may be random or have
    any wrappers, plays 100,000 through the Gymnasium loop.
    """
    game = _one_game(rules, env)
    if not is_source(strategy):
        return play_out(strategy, _as_env(game), rounds or PYTHON_ROUNDS, seed, progress)
    table, rules = _as_strategy(strategy, game)
    return simulate_strategy(table, rules, rounds or COMPILED_ROUNDS, seed, workers, progress)
