"""The `holecard log` command, which records a strategy's rounds as a dataset for offline RL."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from holecard._util.errors import InputError
from holecard.agents.scoring import read_layout
from holecard.cli.options import (
    LAYOUT_FLAGS,
    RULE_FLAGS,
    Json,
    Options,
    Seed,
    rules_from,
    with_flags,
)
from holecard.cli.output import run_with_progress, show
from holecard.offline.log import DATASETS
from holecard.offline.log import log as log_rounds
from holecard.storage.sources import open_source, own_rules


@with_flags(rules=RULE_FLAGS, layout=LAYOUT_FLAGS)
def log(
    strategy: str,
    /,
    *,
    rounds: Annotated[Any, Parameter(help="How many to record. Default: 10k. At most 1M.")] = None,
    epsilon: float = 0.0,
    observe: Any = None,
    seed: Seed = 0,
    out: Path = DATASETS,
    name: str | None = None,
    json: Json = False,
    rules: Options,
    layout: Options,
) -> int:
    """Play a strategy, and save its rounds and action probabilities as a Minari offline-RL dataset.

    Args:
        strategy: A chart or Q table file, a run folder, or basic, optimal, mimic-the-dealer,
            never-bust or random.
        epsilon: The probability of a random legal action at each decision. Default: 0.
        observe: What observations show of the hand: its total, or its composition (the cards).
            Default: what the strategy depends on.
        out: The folder of datasets, to which this one is added. Default: runs/datasets.
        name: The dataset is NAME-v0, or the next version. Default: the strategy's name.
    """
    declared = read_layout(layout)
    game = rules_from(rules, own_rules(open_source(strategy, declared)))
    if "penetration" in rules and game.cut:
        raise InputError(
            "A dataset's rounds are all dealt from a full shoe, where its exact value holds. "
            "Leave out --penetration."
        )
    options = {"layout": declared, "epsilon": epsilon, "observe": observe, "out": out, "name": name}
    outcome = run_with_progress("Logging", log_rounds, strategy, game, rounds, seed, **options)
    show(outcome.result, json, strategy=strategy)
    return outcome.status
