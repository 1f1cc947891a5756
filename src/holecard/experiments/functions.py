"""Running a user's training function, `train(env, rounds, seed)`, as one run of an experiment.

The function gets a Gymnasium environment that enforces the budget (`envs/budget.py`), and returns
an agent. That agent is scored by `holecard.score` or, if it counts cards, by `holecard.count`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from holecard._util.errors import InputError
from holecard._util.parallel import Progress
from holecard.agents.environments import Env, NotEnumerable, only_hits_or_stands, wrappers_of
from holecard.agents.scoring import score
from holecard.counting.count import count
from holecard.envs.budget import (
    ONE_PROCESS,
    Budget,
    Budgeted,
    BudgetedBlackjack,
    BudgetedClassic,
    BudgetedCounting,
    budgeted,
)
from holecard.experiments.run import LearningCurve
from holecard.experiments.training import Training, seeded_globals, takes_by_name
from holecard.readers.layout import Layout


def function_curve(training: Training, progress: Progress) -> LearningCurve:
    """Call a user's training function once, and score the agent that it returns.

    Args:
        training: The function, its settings, the game, the budget and the seed.
        progress: Called with the rounds played so far, and their total. It may raise to stop.

    Returns:
        Two points of (rounds, seconds, regret or SCORE), with the same result. The first is at the
        number of rounds that the function played, and the second at its budget.
    """
    shows_cards = training.track == "knows-rules"
    budget = Budget(_env_maker(training), training.rounds, training.seed, shows_cards, progress)
    with seeded_globals(training.seed), budgeted(budget) as env:
        start = time.perf_counter()
        returned = _call_training_function(training, env)
        seconds = time.perf_counter() - start
        result = _measure(training, *_agent_and_env(returned, env), progress)
    return [(budget.played, seconds, result), (training.rounds, seconds, result)]


def _env_maker(training: Training) -> Callable[..., Budgeted]:
    """Return a function that creates the environment for a run's rules and observation."""
    rules, observe = training.rules, training.observe
    if counting := training.counting:
        system = {"system": counting.system} if observe == "count" else {}
        return partial(
            BudgetedCounting, rules=rules, observe=observe, spread=counting.spread, **system
        )
    rules = rules.replace(penetration=0)  # A full shoe for each round is the game that is scored.
    if observe == "total" and only_hits_or_stands(rules):
        return partial(BudgetedClassic, rules=rules)
    return partial(BudgetedBlackjack, rules=rules, observe=observe)


def _call_training_function(training: Training, env: Env) -> Any:
    """Call the user's `train(env, rounds, seed)` with its settings, and return its result."""
    function, arguments = training.function, {"rounds": training.rounds, "seed": training.seed}
    assert function
    try:
        if takes_by_name(function):
            return function(env, **arguments, **training.settings)
        return function(env, *arguments.values(), **training.settings)
    except (EOFError, ConnectionResetError, BrokenPipeError) as error:
        # This is all that a vector environment reports when its child process has failed.
        raise InputError(
            f"It raised {error!r}, as if a child process failed. {ONE_PROCESS}"
        ) from error


def _agent_and_env(returned: Any, env: Env) -> tuple[Any, Env, Layout | None]:
    """Find the agent in what a training function returned, and the environment to score it on.

    Args:
        returned: The agent, or a tuple of the agent and then a wrapped environment, a `Layout` or
            both. A Stable-Baselines3 model brings the wrappers that it was trained behind.
        env: The environment that the function was given.

    Returns:
        The agent, its environment without the budget, and its layout if one was declared.
    """
    agent, layout, own_env = returned, None, None
    if isinstance(returned, tuple) and 2 <= len(returned) <= 3:
        agent, *others = returned
        for other in others:
            if isinstance(other, gym.Env):
                own_env = other
            elif isinstance(other, Layout):
                layout = other
            else:
                raise InputError(
                    f"The function returned a tuple with a {type(other).__name__} after the agent. "
                    "Return the agent alone, or with its wrapped environment or a holecard.Layout."
                )
    if agent is None:
        raise InputError(
            "The function returned None. Return the agent: a Q table, a function of the "
            "observation, a PyTorch module or a Stable-Baselines3 model."
        )
    return agent, _for_scoring(own_env or _env_of_model(agent) or env), layout


def _env_of_model(agent: Any) -> Env | None:
    """Return one of the environments that a Stable-Baselines3 model was trained on, or None."""
    vector = agent.get_env() if hasattr(agent, "get_vec_normalize_env") else None
    return next(iter(getattr(getattr(vector, "unwrapped", None), "envs", ())), None)


def _for_scoring(trained_on: Env) -> Env:
    """Turn an environment that was used in training into one on which the agent can be scored.

    The budget is lifted. Wrappers that decide what the agent observes or may do are kept, and those
    that only served training, such as one that scales the rewards, are removed. Both are done in
    place, so an agent that holds the environment and reads its hidden state is still detected.
    """
    env: Any = trained_on.unwrapped
    if not isinstance(env, Budgeted):
        raise InputError(
            f"The agent was trained on a {type(env).__name__} of the function's own, whose rounds "
            "are not counted. Train on env, or on copies from copy.deepcopy(env)."
        )
    env.__class__ = env.plain  # type: ignore[assignment]
    for wrapper in reversed([*wrappers_of(trained_on)]):
        translates = isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper)
        if translates or type(wrapper).step is gym.Wrapper.step:
            wrapper.env, env = env, wrapper
    return env


def _measure(
    training: Training, agent: Any, env: Env, layout: Layout | None, progress: Progress
) -> float:
    """Return an agent's exact regret in bets or, for a card counter, its SCORE on new rounds."""
    if counting := training.counting:
        if layout:
            raise InputError("A counter takes no layout. Return a function of the observation.")
        run = count(agent, env, rounds=counting.test_rounds, seed=training.seed, progress=progress)
        ratio = run.win_rate / run.sd if run.sd else 0.0
        return 1e6 * ratio * abs(ratio)
    try:
        return score(agent, env, layout=layout).regret
    except NotEnumerable as error:
        raise InputError(f"The agent cannot be scored exactly: {error.reason}.") from None
