"""Whatever a user calls a strategy: a name, a chart file, a run or its folder."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from holecard._util.errors import InputError, short_repr
from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.readers.reader import read_chart
from holecard.storage.manifest import (
    ARRAYS,
    MANIFEST,
    damaged,
    read_arrays,
    read_manifest,
    reporting_damage,
)
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import FIXED_STRATEGIES, Strategy

NAMES = ("basic", "optimal", *FIXED_STRATEGIES)


@runtime_checkable
class Played(Protocol):
    """A run of any kind: a strategy, with the rules that it was made for."""

    @property
    def strategy(self) -> Strategy: ...

    @property
    def rules(self) -> Rules: ...


class Stored(NamedTuple):
    strategy: Strategy
    rules: Rules
    folder: Path
    kind: str
    of_agent: bool = False


def _stored(folder: Path) -> Stored:
    saved = read_manifest(folder)
    if saved["kind"] not in ("train", "count"):
        raise InputError(f"{folder} holds no strategy. Name a folder made by train or count.")
    with reporting_damage(folder):
        strategy = Strategy(read_arrays(folder)["probabilities"])
        request = saved["request"]
        return Stored(
            strategy, Rules(**request["rules"]), folder, saved["kind"], "agent" in request
        )


Source = str | Chart | Strategy | Played  # The text is one of NAMES.


def is_source(given: Any) -> bool:
    return isinstance(given, Source | Path)


def known_name(given: object, names: tuple[str, ...] = NAMES) -> str | None:
    name = given.lower().replace("_", "-") if isinstance(given, str) else None
    return name if name in names else None


def open_source(given: Any, also: tuple[str, ...] = ()) -> Source:
    """`also` has more names, which only the caller knows how to play."""
    names = (*NAMES, *also)
    if not is_source(given):
        raise InputError(
            f"{short_repr(given)} is not a strategy, a strategy's name, a file or a run."
        )
    if not isinstance(given, str | Path):
        return given
    if name := known_name(given, names):
        return name
    path = Path(given)
    if (path / MANIFEST).exists():
        return _stored(path)
    if (path / ARRAYS).exists():  # Its chart is only a summary, and must not pass for the run.
        raise damaged(path, f"{MANIFEST} is missing")
    if not (given and path.exists()):
        raise InputError(
            f"{short_repr(str(given))} is not a file, a folder or a strategy ({', '.join(names)})."
        )
    return read_chart(path)


def own_rules(source: Source) -> Rules:
    return source.rules if isinstance(source, Played) else Rules()


def strategy_under(source: Source, rules: Rules) -> Strategy:
    if getattr(source, "of_agent", False):
        raise InputError(
            "This run holds an agent's results, and not the agent, so it cannot play again. "
            "Give the agent itself to holecard.count(agent, env)."
        )
    if isinstance(source, str):
        return (
            FIXED_STRATEGIES[source](rules)
            if source in FIXED_STRATEGIES
            else getattr(solution_of(rules), source)
        )
    if isinstance(source, Chart):
        return source.strategy(rules)
    return source if isinstance(source, Strategy) else source.strategy
