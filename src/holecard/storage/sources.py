"""Opening whatever a user calls a strategy: a name, a file, a run's folder or a saved score.

`open_source` turns the user's argument into a `Source`. `own_rules` returns the rules that a source
brings with it, and `play_under` or `strategy_under` its play under any rules.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules
from holecard.game.situations import situation_count
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable, TablePlay
from holecard.readers.reader import read_strategy
from holecard.storage.manifest import (
    ARRAYS,
    MANIFEST,
    checked_array,
    damaged,
    parse_manifest,
    read_arrays,
    read_manifest,
    reporting_damage,
)
from holecard.storage.search import find_strategy, is_archive
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import FIXED_STRATEGIES, Strategy

NAMES = ("basic", "optimal", *FIXED_STRATEGIES)


@runtime_checkable
class HasStrategy(Protocol):
    """A run or a score of any kind."""

    @property
    def strategy(self) -> Strategy:
        """Its play."""

    @property
    def rules(self) -> Rules:
        """The rules that it was made for."""


class SavedStrategy(NamedTuple):
    """The strategy in a saved folder.

    Attributes:
        kind: The command that wrote the folder.
        of_agent: Whether the folder holds only the results of a user's counting agent.
        estimates: A saved score's action values, as the `state_of` and `q` of a `TablePlay`.
    """

    strategy: Strategy
    rules: Rules
    folder: Path
    kind: str
    of_agent: bool = False
    estimates: tuple[Array, Array] | None = None


class ReadStrategy(NamedTuple):
    """A user's chart or table, with how it was read.

    Attributes:
        layout: The conventions that were declared or inferred.
        notes: Sentences that say what was understood.
        rules: The rules that it plays unless others are given.
        path: Its file, or None for a table in memory.
        greedy: Whether its numbers are declared to be action values.
    """

    policy: Chart | QTable
    layout: Layout
    notes: tuple[str, ...]
    rules: Rules
    path: Path | None
    greedy: bool


Source = str | Chart | Strategy | ReadStrategy | HasStrategy  # A string is one of `NAMES`.


def is_source(given: Any) -> bool:
    """Return whether `open_source` takes this, as opposed to its being an agent."""
    return isinstance(given, Source | Path)


def known_name(given: object, names: tuple[str, ...] = NAMES) -> str | None:
    """Return the standard spelling of a built-in strategy's name, or None."""
    name = given.lower().replace("_", "-") if isinstance(given, str) else None
    return name if name in names else None


def is_run(folder: Path) -> bool:
    """Return whether a folder has the files of one that holecard saved."""
    return (folder / MANIFEST).exists() or (folder / ARRAYS).exists()


def open_source(given: Any, layout: Layout | None = None, also: tuple[str, ...] = ()) -> Source:
    """Open a user's strategy argument.

    Args:
        given: A name, the path of a file or a folder, or a `Source`, which is returned as it is.
        layout: The conventions of a file, where they are not to be inferred.
        also: More names to accept, which only the caller knows how to play.
    """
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
    if not (given and path.exists()):
        raise InputError(
            f"{short_repr(str(given))} is not a file, a folder or a strategy ({', '.join(names)})."
        )
    if is_archive(path.name) or (path.is_dir() and not is_run(path)):
        return find_strategy([path], partial(open_path, layout=layout)).source
    return open_path(path, layout)


def open_path(path: Path, layout: Layout | None = None) -> SavedStrategy | ReadStrategy:
    """Open a file, a saved folder, or a folder that holds one chart in several files."""
    if (path / MANIFEST).exists():
        return _open_saved(path)
    if (path / ARRAYS).exists():  # Its chart is only a summary, and must not pass for the run.
        raise damaged(path, f"{MANIFEST} is missing")
    source = read_source(path, layout)
    if path.name == "q.csv":  # A run's own table plays that run's rules.
        with suppress(InputError, KeyError, TypeError):
            return source._replace(rules=Rules(**parse_manifest(path.parent)["request"]["rules"]))
    return source


def read_source(
    data: Any, layout: Layout | None, greedy: bool = False, training: bool = False
) -> ReadStrategy:
    """Read a chart or a table from a path or from memory. See `read_strategy` for the arguments."""
    policy, used, notes = read_strategy(data, layout, training=training)
    rules = policy.default_rules if isinstance(policy, QTable) else Rules()
    return ReadStrategy(
        policy, used, notes, rules, data if isinstance(data, Path) else None, greedy
    )


def _open_saved(folder: Path) -> SavedStrategy:
    """Read the strategy and the rules. Stored figures could be edited, and are never used."""
    manifest = read_manifest(folder)
    kind, request = manifest["kind"], manifest["request"]
    if kind == "score" and ARRAYS not in manifest["files"] and "results" not in manifest:
        raise InputError(
            f"{folder} is a score saved by holecard 0.2.0, which stored its figures and its page "
            "but not the strategy, so it cannot be scored again. Save the score again with this "
            "holecard, or give the Q table or chart itself."
        )
    if kind not in ("train", "count", "score") or (kind == "score" and "results" in manifest):
        raise InputError(
            f"{folder} holds no single strategy. Name a folder made by train or count, or the "
            "saved score of one strategy."
        )
    with reporting_damage(folder):
        arrays = read_arrays(folder)
        rules = Rules(**(manifest if kind == "score" else request)["rules"])
        saved = SavedStrategy(Strategy(arrays["probabilities"]), rules, folder, kind)
        if kind != "score":
            return saved._replace(of_agent="agent" in request)
        return saved._replace(estimates=_saved_estimates(arrays, rules) if "q" in arrays else None)


def _saved_estimates(arrays: dict[str, Array], rules: Rules) -> tuple[Array, Array]:
    q = checked_array(arrays, "q", (len(arrays["q"]), len(ACTIONS)), finite=False)
    state_of = checked_array(arrays, "state_of", (situation_count(rules), 10)).astype(int)
    if state_of.max() >= len(q) or np.isinf(q).any():
        raise ValueError(f"`q` in {ARRAYS} is not valid")
    return state_of, q


def own_rules(source: Source) -> Rules:
    """Return the rules that a source plays unless others are given."""
    return getattr(source, "rules", None) or Rules()


def origin_of(source: Source) -> str | Chart | None:
    """Return the name or the chart that a source is, if it is one."""
    origin = source.policy if isinstance(source, ReadStrategy) else source
    return origin if isinstance(origin, str | Chart) else None


def strategy_under(source: Source, rules: Rules) -> Strategy:
    """Return a source's play under these rules."""
    if getattr(source, "of_agent", False):
        raise InputError(
            "This run holds an agent's results, and not the agent, so it cannot play again. "
            "Give the agent itself to holecard.count(agent, env)."
        )
    if isinstance(source, ReadStrategy):
        if isinstance(source.policy, QTable):
            return source.policy.play(rules, source.greedy).strategy
        source = source.policy
    if isinstance(source, str):
        if source in FIXED_STRATEGIES:
            return FIXED_STRATEGIES[source](rules)
        return getattr(solution_of(rules), source)
    if isinstance(source, Chart):
        return source.strategy(rules)
    return source if isinstance(source, Strategy) else source.strategy


def play_under(source: Source, rules: Rules) -> TablePlay:
    """Return a source's play under these rules, with its action values if it has any for them."""
    if isinstance(source, ReadStrategy) and isinstance(source.policy, QTable):
        return source.policy.play(rules, source.greedy)
    estimates = own_rules(source) == rules and getattr(source, "estimates", None)
    state_of, q = estimates or (np.empty(0), None)
    return TablePlay(strategy_under(source, rules), state_of, q, 0)
