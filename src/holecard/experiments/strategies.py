"""Whatever a user calls a strategy: a name, a chart file, a run or its folder."""

from pathlib import Path
from typing import Any

from holecard.exact.solution import solution_of
from holecard.experiments.counting import CountRun
from holecard.experiments.folder import MANIFEST, damaged
from holecard.experiments.saved import ARRAYS, load_run
from holecard.experiments.training import Run
from holecard.game.rules import Rules
from holecard.strategy.chart import Chart
from holecard.strategy.fixed import FIXED
from holecard.strategy.read_chart import read_chart
from holecard.strategy.table import Strategy
from holecard.support.errors import InputError, brief

NAMES = ("basic", "optimal", *FIXED)
Source = str | Chart | Strategy | Run | CountRun  # The text is one of NAMES.


def is_source(given: Any) -> bool:
    return isinstance(given, Source | Path)


def open_source(given: Any) -> Source:
    if not is_source(given):
        raise InputError(f"{brief(given)} is not a strategy, a strategy's name, a file or a run.")
    if not isinstance(given, str | Path):
        return given
    if isinstance(given, str) and (name := given.lower().replace("_", "-")) in NAMES:
        return name
    path = Path(given)
    if (path / MANIFEST).exists():
        return load_run(path)
    if (path / ARRAYS).exists():  # Its chart is only a summary, and must not pass for the run.
        raise damaged(path, f"{MANIFEST} is missing")
    if not (given and path.exists()):
        raise InputError(
            f"{brief(str(given))} is not a file, a folder or a strategy ({', '.join(NAMES)})."
        )
    return read_chart(path)


def own_rules(source: Source) -> Rules:
    return source.rules if isinstance(source, Run | CountRun) else Rules()


def strategy_under(source: Source, rules: Rules) -> Strategy:
    if isinstance(source, str):
        return FIXED[source]() if source in FIXED else getattr(solution_of(rules), source)
    if isinstance(source, Chart):
        return source.strategy(rules)
    return source if isinstance(source, Strategy) else source.strategy
