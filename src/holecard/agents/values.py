"""`holecard.values`: exact state and action values, keyed the way the user keys them."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard.agents.adapters import Translator, observation_key
from holecard.agents.environments import RulesOrEnv, StateSpace, default_env, game_of, rules_or_env
from holecard.agents.scoring import PlayerLike, read_layout, score
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.solution import solution_of
from holecard.exact.values import Values, optimal_evaluation, states_of, values_by_key, values_of
from holecard.readers.layout import Layout


def values(
    rules: RulesOrEnv = None, agent: PlayerLike | None = None, *, layout: Layout | None = None
) -> Values:
    """Compute V and Q exactly, for optimal play or for an agent's own policy.

    Args:
        rules: An environment, whose observations become the keys, or rules, whose keys are `State`
            tuples that tell every different decision apart.
        agent: Anything that `holecard.score` takes. Default: optimal play, which gives V* and Q*.
        layout: The user's format for states and actions. It applies to `agent`, and to the keys,
            actions and reward unit of the result. States below its `first_total` are left out.

    Returns:
        `v[state]` and `q[state][action]` for every state with a choice, in initial bets.

    Raises:
        InputError: The game's states cannot be listed, or the agent cannot be scored exactly.

    Example:
        >>> import gymnasium as gym, holecard
        >>> v, q = holecard.values(gym.make("Blackjack-v1"), lambda state: state[0] < 20)
        >>> round(v[13, 2, 1], 6)
        -0.277204
    """
    if isinstance(agent, gym.Env):
        raise InputError("The environment comes first here: holecard.values(env, agent).")
    game, layout = rules_or_env(rules), read_layout(layout)
    scored = None if agent is None else score(agent, game, layout=layout)
    known_rules = scored.rules if scored else game_of(game)
    solution = solution_of(known_rules)
    by_observation = layout or isinstance(game, gym.Env)  # Otherwise the keys are `State` tuples.
    if not (by_observation or scored):
        return values_of(solution)
    evaluation = evaluate(solution, scored.strategy) if scored else optimal_evaluation(known_rules)
    if not by_observation:
        visited = evaluation.visits > 0
        by_decision = Evaluation(*(part[visited] for part in evaluation))
        return _keyed(by_decision, states_of(known_rules, visited))

    env = game if isinstance(game, gym.Env) else default_env(known_rules, layout)
    states = StateSpace(env)
    translator = Translator(env, layout or Layout())
    keys = [observation_key(translator(*state)[0]) for state in states]
    by_state = evaluation.pooled(states.state_of, len(keys))
    if not scored:  # Hands that share an observation must share an action.
        by_state = by_state._replace(v=np.fmax.reduce(by_state.q, axis=1))
    unit, used = translator.layout.unit or 1, translator.layout
    by_state = by_state._replace(v=unit * by_state.v, q=unit * by_state.q)
    actions = {own: name.partition("/")[0] for own, name in used.action_names.items()}
    return replace(_keyed(by_state, keys, actions), layout=used)


def _keyed(
    evaluation: Evaluation, keys: Iterable[Hashable], actions: Mapping[Any, str] | None = None
) -> Values:
    """Convert arrays of exact values to the dicts `v[key]` and `q[key][action]` for a user.

    Args:
        evaluation: State values, action values and visit frequencies, with a row for each state.
        keys: The user's key for each row. Rows that share a key are averaged, weighted by their
            visits. A row whose key is None is left out.
        actions: The standard name, such as "hit", of each of the user's own actions, if known.
    """
    numbers: dict[Hashable, int] = {}
    group = [-1 if key is None else numbers.setdefault(key, len(numbers)) for key in keys]
    pooled = evaluation.pooled(np.array(group), len(numbers))
    return values_by_key(numbers, pooled.v, pooled.q, actions)
