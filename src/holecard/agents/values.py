"""Exact values, keyed as the user keys them."""

from collections.abc import Hashable, Iterable, Mapping

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard.agents.api import Place, Player, one_place, score
from holecard.agents.environments import Env, observation_wrappers, rules_of
from holecard.agents.estimates import best_play
from holecard.agents.questions import Questions
from holecard.exact.evaluation import Evaluation, evaluate
from holecard.exact.export import Values, states_of, values_by_key, values_of
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules, read_rules
from holecard.readers.qtables import key_of
from holecard.strategy.strategy import Strategy


def _key(observation: object) -> Hashable:
    if isinstance(observation, Mapping):
        return tuple((name, _key(part)) for name, part in sorted(observation.items()))
    return key_of(observation)


def _keyed(evaluation: Evaluation, keys: Iterable[Hashable]) -> Values:
    """`keys` has one for each row of the evaluation. Rows that share one are pooled."""
    numbers: dict[Hashable, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    pooled = evaluation.pooled(group, len(numbers))
    return values_by_key(numbers, pooled.v, pooled.q)


def _by_observation(env: Env, strategy: Strategy | None) -> Values:
    """Those of the strategy, or else of best play."""
    asked = Questions(env)
    if strategy:
        own = evaluate(solution_of(asked.rules), strategy).pooled(asked.number, len(asked.seen))
        return _keyed(own, map(_key, asked.seen))
    best = best_play(asked.rules).pooled(asked.number, len(asked.seen))
    return _keyed(best._replace(v=np.fmax.reduce(best.q, axis=1)), map(_key, asked.seen))


def _by_state(rules: Rules, strategy: Strategy) -> Values:
    own = evaluate(solution_of(rules), strategy)
    met = own.visits > 0
    return _keyed(Evaluation(*(part[met] for part in own)), states_of(rules, met))


def game_of(place: Place) -> Rules:
    """The rules, or those of an environment whose wrappers leave its game as it is."""
    place = one_place(place)
    if not isinstance(place, gym.Env):
        return read_rules(place)
    observation_wrappers(place)
    return rules_of(place)


def values(rules: Place = None, agent: Player | None = None) -> Values:
    """V* as `v[state]` and Q* as `q[state][action]`, for every decision of the game.

    Given an environment, the states are its observations. Given an `agent`, which is anything
    that `score` takes, the values are those of its own play.
    """
    if isinstance(agent, gym.Env):
        raise InputError("The environment comes first here: holecard.values(env, agent).")
    if isinstance(rules, gym.Env):
        one_place(rules)
        return _by_observation(rules, None if agent is None else score(agent, rules).strategy)
    if agent is None:
        return values_of(solution_of(game_of(rules)))
    scored = score(agent, rules)
    return _by_state(scored.rules, scored.strategy)
