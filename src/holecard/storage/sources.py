"""Opening whatever a user calls a strategy: a name, a file, a run's folder or a saved score.

`open_source` turns the user's argument into a `Source`. `own_rules` returns the rules that a source
brings with it, and `strategy_under` its play under any rules.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.exact.solution import solution_of
from holecard.exact.values import Estimates
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules
from holecard.game.situations import situation_count
from holecard.readers.layout import Layout
from holecard.readers.qtable import QTable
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
from holecard.storage.search import Found, find_strategy, is_archive, saved_kind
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
        of_agent: Whether the folder holds only the results of a user's counting agent.
        estimates: A saved score's action values, if it has any.
    """

    strategy: Strategy
    rules: Rules
    of_agent: bool = False
    estimates: Estimates | None = None


class ReadStrategy(NamedTuple):
    """A chart or a table from a user's file, with how it was read.

    Attributes:
        layout: The conventions that were declared or inferred.
        notes: Sentences that say what was understood.
        rules: The rules that it plays unless others are given.
        path: Its file.
    """

    policy: Chart | QTable
    layout: Layout
    notes: tuple[str, ...]
    rules: Rules
    path: Path


Source = str | Chart | Strategy | ReadStrategy | HasStrategy  # A string is one of `NAMES`.


def is_source(given: Any) -> bool:
    """Return whether `open_source` takes this, as opposed to its being an agent."""
    return isinstance(given, Source | Path)


def known_name(given: object, names: tuple[str, ...] = NAMES) -> str | None:
    """Return the standard spelling of a built-in strategy's name, or None."""
    name = given.lower().replace("_", "-") if isinstance(given, str) else None
    return name if name in names else None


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
    is_saved = path.is_dir() and (saved_kind(path) or (path / ARRAYS).exists())
    if is_saved or not (path.is_dir() or is_archive(path.name)):
        return open_path(path, layout)
    return search_source([path], layout).source


def search_source(
    paths: Sequence[Path], layout: Layout | None, rules: Rules | None = None
) -> Found:
    """Find the one strategy among files, folders and zip archives.

    Two files count as one if they play alike, under `rules` or else each under its own.
    """

    def play(source: Source) -> Array:
        return strategy_under(source, rules or own_rules(source)).probabilities

    return find_strategy(paths, partial(open_path, layout=layout), play)


def open_path(path: Path, layout: Layout | None = None) -> SavedStrategy | ReadStrategy:
    """Open a file, a saved folder, or a folder that holds one chart in several files."""
    if (path / MANIFEST).exists():
        return _open_saved(path)
    if (path / ARRAYS).exists():  # Its chart is only a summary, and must not pass for the run.
        raise damaged(path, f"{MANIFEST} is missing")
    policy, layout, notes = read_strategy(path, layout)
    rules = getattr(policy, "default_rules", Rules())
    if path.name == "q.csv":  # A run's own table plays that run's rules.
        with suppress(InputError, KeyError, TypeError):
            rules = Rules(**parse_manifest(path.parent)["request"]["rules"])
    return ReadStrategy(policy, layout, notes, rules, path)


def _open_saved(folder: Path) -> SavedStrategy:
    """Read the strategy and the rules. Stored figures could be edited, and are never used."""
    manifest = read_manifest(folder)
    kind, request = manifest["kind"], manifest["request"]
    if kind not in ("train", "count", "score") or (kind == "score" and "results" in manifest):
        raise InputError(
            f"{folder} holds no single strategy. Name a folder made by train or count, or the "
            "saved score of one strategy."
        )
    if kind == "score" and ARRAYS not in manifest["files"]:
        raise InputError(
            f"{folder} is a score saved by holecard 0.2.0, which stored its figures and its page "
            "but not the strategy, so it cannot be scored again. Save the score again with this "
            "holecard, or give the Q table or chart itself."
        )
    with reporting_damage(folder):
        arrays = read_arrays(folder)
        strategy = Strategy(arrays["probabilities"])
        if kind != "score":
            return SavedStrategy(strategy, Rules(**request["rules"]), "agent" in request)
        rules = Rules(**manifest["rules"])
        estimates = _saved_estimates(arrays, rules) if "q" in arrays else None
        return SavedStrategy(strategy, rules, estimates=estimates)


def _saved_estimates(arrays: dict[str, Array], rules: Rules) -> Estimates:
    q = checked_array(arrays, "q", (len(arrays["q"]), len(ACTIONS)), finite=False)
    state_of = checked_array(arrays, "state_of", (situation_count(rules), 10)).astype(int)
    if state_of.max() >= len(q) or np.isinf(q).any():
        raise ValueError(f"`q` in {ARRAYS} is not valid")
    return Estimates(state_of, q)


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
    policy = source.policy if isinstance(source, ReadStrategy) else source
    match policy:
        case QTable():
            return policy.play(rules).strategy
        case Chart():
            return policy.strategy(rules)
        case "basic" | "optimal":
            return getattr(solution_of(rules), policy)
        case str():
            return FIXED_STRATEGIES[policy](rules)
    return policy if isinstance(policy, Strategy) else policy.strategy
