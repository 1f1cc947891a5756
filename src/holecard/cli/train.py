"""The command `train`, which trains one learner once."""

import sys
from contextlib import redirect_stdout
from typing import Any

from holecard.cli.options import (
    RULE_FLAGS,
    Force,
    Json,
    Options,
    Out,
    Rounds,
    Seed,
    Workers,
    flags_of,
    rules_from,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.experiments.run import train as train_learner
from holecard.experiments.training import CounterOptions
from holecard.storage.folder import new_path

COUNTER_FLAGS = flags_of(CounterOptions, "Counting")


@with_flags(counting=COUNTER_FLAGS, rules=RULE_FLAGS)
def train(
    *,
    algo: str = "model",
    rounds: Rounds = None,
    observe: str = "total",
    seed: Seed = 0,
    step_size: float | None = None,
    discount: float | None = None,
    exploration: float | None = None,
    hidden: int | None = None,
    workers: Workers = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
    counting: Options,
    rules: Options,
) -> int:
    """Learn blackjack from scratch, score the result exactly, and write a report.

    Args:
        algo: model (default), q-learning, double-q, sarsa, expected-sarsa, monte-carlo,
            policy-gradient, neural-sarsa, dqn, ppo, gp-q, or your own as FILE.py:Class.
            Settings may follow, as in ucb.py:UCB:c=0.5.
        observe: What the learner is shown: total (default) or composition; count or shoe to
            learn bets as well.
        step_size: A constant step size, in place of the learner's schedule.
        discount: The discount factor. Default: 1.
        exploration: A constant epsilon, in place of the learner's schedule.
        hidden: The number of units in a network's hidden layer.
    """
    options: dict[str, Any] = counting | {"observe": observe, "workers": workers, "force": force}
    options.update(step_size=step_size, discount=discount, exploration=exploration, hidden=hidden)
    options["out"] = out or new_path("train")
    with redirect_stdout(sys.stderr):  # What a learner prints must not end up in the JSON.
        run, folder, status = run_with_progress(
            "Training", train_learner, rules_from(rules), algo, rounds, seed, **options
        )
    show(run, json, out=folder)
    return status
