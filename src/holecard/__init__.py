"""A laboratory for learning blackjack by reinforcement learning, with exact scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gymnasium import register

from holecard.support.version import __version__ as __version__

if TYPE_CHECKING:
    from holecard import envs as envs
    from holecard.benchmarking.api import benchmark as benchmark
    from holecard.benchmarking.result import Benchmark as Benchmark
    from holecard.counting.api import count as count
    from holecard.counting.card.api import indices as indices
    from holecard.counting.card.card import Card as Card
    from holecard.counting.ranking.api import rank as rank
    from holecard.counting.ranking.ranking import Ranking as Ranking
    from holecard.counting.run import CountRun as CountRun
    from holecard.exact.advice import Advice as Advice
    from holecard.exact.export import Values as Values
    from holecard.exact.score import Score as Score
    from holecard.exact.solution import Solution as Solution
    from holecard.exact.transitions import Transitions as Transitions
    from holecard.game.rules import Rules as Rules
    from holecard.grading.agent_score import AgentScore as AgentScore
    from holecard.grading.agents import Greedy as Greedy
    from holecard.grading.api import score as score
    from holecard.grading.api import simulate as simulate
    from holecard.grading.classes import grade as grade
    from holecard.grading.gradebook import Grades as Grades
    from holecard.grading.values import values as values
    from holecard.grading.watch import Watch as Watch
    from holecard.learners.base import BatchLearner as BatchLearner
    from holecard.learners.base import Learner as Learner
    from holecard.learners.steps import Seen as Seen
    from holecard.learners.steps import Step as Step
    from holecard.learners.steps import Steps as Steps
    from holecard.offline.api import log as log
    from holecard.offline.result import Log as Log
    from holecard.published.api import reproduce as reproduce
    from holecard.published.results import Reproduction as Reproduction
    from holecard.saving import load as load
    from holecard.saving import save as save
    from holecard.simulation.result import Simulation as Simulation
    from holecard.solving.api import advise as advise
    from holecard.solving.api import solve as solve
    from holecard.solving.api import transitions as transitions
    from holecard.strategy.table import Strategy as Strategy
    from holecard.support.errors import InputError as InputError
    from holecard.support.errors import Interrupted as Interrupted
    from holecard.support.errors import Unsaved as Unsaved
    from holecard.training.api import compare as compare
    from holecard.training.api import train as train
    from holecard.training.comparison import Comparison as Comparison
    from holecard.training.run import Run as Run

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "support.errors": ["InputError", "Interrupted", "Unsaved"],
    "game.rules": ["Rules"],
    "strategy.table": ["Strategy"],
    "learners.base": ["Learner", "BatchLearner"],
    "learners.steps": ["Seen", "Step", "Steps"],
    "solving.api": ["solve", "advise", "transitions"],
    "grading.api": ["score", "simulate"],
    "grading.agents": ["Greedy"],
    "grading.classes": ["grade"],
    "grading.gradebook": ["Grades"],
    "grading.values": ["values"],
    "grading.watch": ["Watch"],
    "training.api": ["train", "compare"],
    "benchmarking.api": ["benchmark"],
    "benchmarking.result": ["Benchmark"],
    "offline.api": ["log"],
    "offline.result": ["Log"],
    "published.api": ["reproduce"],
    "saving": ["save", "load"],
    "counting.api": ["count"],
    "counting.ranking.api": ["rank"],
    "counting.ranking.ranking": ["Ranking"],
    "counting.run": ["CountRun"],
    "counting.card.api": ["indices"],
    "counting.card.card": ["Card"],
    "training.run": ["Run"],
    "training.comparison": ["Comparison"],
    "published.results": ["Reproduction"],
    "exact.solution": ["Solution"],
    "exact.advice": ["Advice"],
    "exact.export": ["Values"],
    "exact.transitions": ["Transitions"],
    "exact.score": ["Score"],
    "grading.agent_score": ["AgentScore"],
    "simulation.result": ["Simulation"],
}


def _imported(name: str) -> object:
    if name == "envs":
        return import_module("holecard.envs")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"holecard.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'holecard' has no attribute {name!r}")


if not TYPE_CHECKING:  # A type checker would accept any name.
    __getattr__ = _imported


def __dir__() -> list[str]:
    return ["envs", *(name for names in _HOMES.values() for name in names)]


# The environments enforce their own order of calls, and the tests run Gymnasium's checker.
_BARE: dict[str, Any] = {"order_enforce": False, "disable_env_checker": True}
register(
    "holecard/Blackjack-v0",
    "holecard.envs.blackjack:BlackjackEnv",
    vector_entry_point="holecard.envs.vector:BlackjackVectorEnv",
    **_BARE,
)
register("holecard/Classic-v0", "holecard.envs.classic:ClassicEnv", **_BARE)
register(
    "holecard/Counting-v0",
    "holecard.envs.counting:CountingEnv",
    vector_entry_point="holecard.envs.counting_vector:CountingVectorEnv",
    **_BARE,
)
