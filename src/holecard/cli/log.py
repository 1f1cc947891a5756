"""log."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import holecard
from holecard.cli.options import NO_RULE_FLAGS, Json, RuleFlags, Seed, about


def log(
    strategy: str,
    /,
    *,
    rounds: Annotated[Any, about("Default: 10k. At most 1M, and about 25 kB each.")] = None,
    epsilon: float = 0.0,
    observe: Any = None,
    seed: Seed = 0,
    out: Path | None = None,
    name: str | None = None,
    json: Json = False,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> int:
    """Record a strategy's rounds and action probabilities as a Minari dataset.

    Args:
        strategy: A chart or Q table file, a run folder, or basic, optimal, mimic-the-dealer,
            never-bust or random.
        epsilon: The chance of a random legal action at each decision. Default: 0.
        observe: total or composition. By default, what the strategy goes by.
        out: The folder of datasets, to which this one is added. Default: runs/datasets.
        name: The dataset is NAME-v0, or the next version. By default, the strategy's name.
    """
    from holecard._util.validation import without_none
    from holecard.cli import printing
    from holecard.offline.result import log_words
    from holecard.storage.sources import open_source, own_rules

    rules = flags.over(own_rules(open_source(strategy)))
    if flags.penetration is not None and rules.cut:
        raise holecard.InputError(
            "A dataset's rounds are all dealt from a full shoe, where its exact value holds. "
            "Leave out --penetration."
        )
    options = without_none({"epsilon": epsilon, "observe": observe, "out": out, "name": name})
    work = partial(holecard.log, strategy, rules, rounds, seed, **options)
    result, _, status = printing.finished("Logging", work)
    if json:
        printing.print_json({"strategy": strategy} | result.as_json())
        return status
    verdict, lines = log_words(result)
    printing.say(verdict, "bold")
    for line in lines:
        printing.say(line)
    return status
