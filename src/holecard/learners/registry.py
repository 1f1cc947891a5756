"""The learners by name. Each is imported when asked for, as two of them need JAX."""

from importlib import import_module

from holecard.learners.base import Learner
from holecard.support.errors import InputError, brief, missing_extra

LEARNERS = {
    "model": "model.Model",
    "q-learning": "tabular.QLearning",
    "double-q": "tabular.DoubleQ",
    "sarsa": "tabular.Sarsa",
    "expected-sarsa": "tabular.ExpectedSarsa",
    "monte-carlo": "tabular.MonteCarlo",
    "policy-gradient": "policy_gradient.PolicyGradient",
    "neural-sarsa": "neural_sarsa.NeuralSarsa",
    "dqn": "dqn.DQN",
    "ppo": "ppo.PPO",
}


def name_of(algo: str | type[Learner]) -> str:
    return algo.strip().lower().replace("_", "-") if isinstance(algo, str) else algo.__name__


def learner_class(algo: str | type[Learner]) -> type[Learner]:
    if not isinstance(algo, str):
        return algo
    if (name := name_of(algo)) not in LEARNERS:
        raise InputError(f"There is no algorithm {brief(algo)}. Use {', '.join(LEARNERS)}.")
    module, kind = LEARNERS[name].split(".")
    try:
        found: type[Learner] = getattr(import_module(f"holecard.learners.{module}"), kind)
    except ImportError as error:
        raise missing_extra(name, "neural") from error
    return found
