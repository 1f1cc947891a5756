"""Opening whatever a user calls a strategy: a name, a file, a run's folder or a saved score.

`open_source` turns the user's argument into a `Source`: a built-in strategy's name, a chart, a
table read from a file, or a result that holds a strategy. `own_rules` returns the rules to use for
a source when the user gives none, and `strategy_under` its action probabilities under any rules.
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
    """Any result that holds a strategy and its rules, such as a training run or a score."""

    @property
    def strategy(self) -> Strategy:
        """The result's policy: the action probabilities for every hand and upcard."""

    @property
    def rules(self) -> Rules:
        """The rules under which the strategy was trained or scored."""


class SavedStrategy(NamedTuple):
    """A strategy and its rules, as loaded from the folder of a saved run or score.

    Attributes:
        of_agent: Whether the folder came from measuring a user's own card-counting agent. The agent
            itself was not saved, so such a folder cannot be played again.
        estimates: A saved score's action values, if it has any.
    """

    strategy: Strategy
    rules: Rules
    of_agent: bool = False
    estimates: Estimates | None = None


class ReadStrategy(NamedTuple):
    """A strategy chart or a Q table that was read from a user's file.

    Attributes:
        policy: The chart or the table.
        layout: The format of the file's states and actions, declared or inferred.
        notes: Sentences for the user about how the file was interpreted.
        rules: The rules to play it under if the user gives none.
        path: The file.
    """

    policy: Chart | QTable
    layout: Layout
    notes: tuple[str, ...]
    rules: Rules
    path: Path


Source = str | Chart | Strategy | ReadStrategy | HasStrategy  # A string is one of `NAMES`.


def is_source(given: Any) -> bool:
    """Return whether `given` is a ready-made strategy, or the name or path of one.

    That covers any string or path, a chart, a `Strategy`, a run and a score, all of which
    `open_source` accepts. It is false for a function, a model or a Q table in memory.
    """
    return isinstance(given, Source | Path)


def known_name(given: object, names: tuple[str, ...] = NAMES) -> str | None:
    """Return the entry of `names`, the built-in strategies, that `given` spells, or else None.

    Case is ignored and `_` counts as `-`, so "Never_Bust" gives "never-bust".
    """
    name = given.lower().replace("_", "-") if isinstance(given, str) else None
    return name if name in names else None


def open_source(given: Any, layout: Layout | None = None, also: tuple[str, ...] = ()) -> Source:
    """Resolve a user's strategy argument: recognise a built-in name, or load a file or a folder.

    A zip archive, or a folder that is not a saved result, is searched for the one strategy in it.
    Pass the result to `strategy_under` to get its action probabilities.

    Args:
        given: A name such as "basic", or a path. A chart, a `Strategy`, a run or a score is
            returned as it is.
        layout: The format of a file's states and actions, or None to infer it.
        also: Further names to accept and return, which the caller handles itself.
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
    """Find and open the one strategy among some files, folders and zip archives.

    Args:
        paths: Where to search.
        layout: The format of the files' states and actions, or None to infer it.
        rules: The rules under which to compare files, since two that play identically count as one
            strategy. With None, each file is played under its own default rules.
    """

    def play(source: Source) -> Array:
        return strategy_under(source, rules or own_rules(source)).probabilities

    return find_strategy(paths, partial(open_path, layout=layout), play)


def open_path(path: Path, layout: Layout | None = None) -> SavedStrategy | ReadStrategy:
    """Load the strategy in a file, a saved run or score, or a folder of one chart's several files.

    `layout` declares the format of a file's states and actions. With None, that is inferred.
    """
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
    """Load the strategy and its rules from the folder of a saved run or score.

    A score's action values are loaded too. Stored results such as the expected value are not
    returned, since they could have been edited.
    """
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
    """Return the rules under which to play a user's loaded strategy, if the user gives none.

    If `source` is a training run or a score, these are the rules stored with it. For a file, they
    are those that its table implies. For a built-in name or a bare chart, they are `Rules()`.
    """
    return getattr(source, "rules", None) or Rules()


def origin_of(source: Source) -> str | Chart | None:
    """Return the built-in strategy's name or the chart that a loaded strategy was given as.

    Unlike stored action probabilities, a name such as "basic" or a chart can be applied afresh to
    other rules. The result is None if `source` is anything else, such as a Q table or a run.
    """
    origin = source.policy if isinstance(source, ReadStrategy) else source
    return origin if isinstance(origin, str | Chart) else None


def strategy_under(source: Source, rules: Rules) -> Strategy:
    """Return the `Strategy` (action probabilities) that `source` plays under `rules`.

    `source` is a user's strategy as `open_source` loaded it. A built-in strategy's name, a chart or
    a Q table is worked out for `rules`. The strategy stored with a training run or a score is
    returned as it is.
    """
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
