"""Lists of index plays for a game: the best ones, the well-known ones, or those in a user's file.

An index play, or index, is a deviation from the chart at certain counts. Its value, which results
call its `worth`, is how much it raises SCORE (the counter's risk-adjusted win rate) when it is
added to the indices listed before it.
"""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Checked, Integer, Real
from holecard.counting.betting import SPREAD, Spread
from holecard.counting.count_model import CountModel, count_model
from holecard.counting.index_search import (
    Candidate,
    DecisionValues,
    as_candidates,
    as_indices,
    best_threshold,
    rank_indices,
)
from holecard.exact.solution import solution_of
from holecard.game.count import COUNTS, System
from holecard.game.hands import DECK
from holecard.game.rules import Rules
from holecard.readers.grid import grid_of
from holecard.readers.index_tables import indices_in, read_indices
from holecard.storage.sources import known_name
from holecard.strategy.index_plays import INDEX_COLUMNS, NO_INDICES, Index, Indices
from holecard.strategy.strategy import Strategy

Top = Annotated[Integer, Field(ge=1, le=1000)]

# Don Schlesinger's Illustrious 18 and Fab 4, which are for Hi-Lo in a shoe game.
WELL_KNOWN = Path(__file__).with_name("well_known_indices.csv")
_PUBLISHED_GAME = Rules()
_SHOE_DECKS = 4  # A game with this many decks or more is a shoe game.
_MAX_SHIFT = 0.5  # Rules that move a play's break-even count by less leave its index alone.

# The least gain at which to list a best index, and to keep a well-known one, in standard deviations
# of a round's winnings. At a SCORE of 35, the first adds 0.005 to it.
_WORTH_LEARNING, _NEGLIGIBLE = 4e-7, 4e-9


def _score_added(model: CountModel, candidates: Iterable[Candidate]) -> tuple[float, ...]:
    total_gains = np.cumsum([0, *(candidate.gain for candidate in candidates)])
    return tuple(np.diff(model.score(total_gains)).tolist())


@lru_cache(maxsize=16)
def best_indices(
    strategy: Strategy, rules: Rules, system: System, spread: float = SPREAD
) -> Indices:
    """Derive the index plays (deviations by count) that gain enough to be worth learning.

    Args:
        strategy: The base strategy, from which they deviate.
        rules: The game.
        system: The counting system.
        spread: The largest bet, in minimum bets.

    Returns:
        The index plays, best first. `worths` holds what each adds to SCORE, the counter's
        risk-adjusted win rate.
    """
    from scipy.optimize import isotonic_regression

    model = count_model(strategy, rules, system, spread)
    ranked = rank_indices(model.decisions, _WORTH_LEARNING * model.sd)
    if not ranked:
        return Indices(spread=spread)
    # An index that adds more than the one before it builds on that one, so the two are averaged.
    values = isotonic_regression(_score_added(model, ranked), increasing=False).x
    return as_indices(ranked)._replace(worths=tuple(values.tolist()), spread=spread)


def with_values(
    indices: Indices,
    strategy: Strategy,
    rules: Rules,
    system: System,
    spread: float,
    drop_harmful: bool = False,
) -> Indices:
    """Return a list of index plays with `worths` filled in: what each adds to those before it.

    Worth is measured in SCORE, the counter's risk-adjusted win rate. A harmful play's is negative.

    Args:
        indices: The index plays to value, which may have been made for another game.
        strategy: The base strategy, from which they deviate.
        rules: The game.
        system: The counting system.
        spread: The largest bet, in minimum bets.
        drop_harmful: Whether to leave out the harmful plays, and value the others without them.
    """
    model = count_model(strategy, rules, system, spread)
    kept: list[Candidate] = []
    for _, threshold, play in as_candidates(indices):
        gain = model.decisions.gain_at(as_indices(kept).plays, play, threshold)
        if gain >= 0 or not drop_harmful:
            kept.append(Candidate(gain, threshold, play))
    values = _score_added(model, kept)
    return as_indices(kept)._replace(
        worths=values, spread=spread, name=indices.name, top=indices.top
    )


def _break_even_count(decisions: DecisionValues, play: Index | None) -> float:
    """Return the fractional count at which an index play's two actions are equally good.

    The result is NaN unless the action `play.at_or_above` overtakes the other as the count rises.

    Args:
        decisions: The value of each action at each count.
        play: The index play, or None for insuring against declining.
    """
    gain = np.subtract(*decisions.gains([], play))
    last_loss = int(np.cumsum(gain).argmin())
    if not 0 < last_loss < len(COUNTS) - 1 or not gain[last_loss] < 0 < gain[last_loss + 1]:
        return np.nan
    return float(np.interp(0, gain[last_loss : last_loss + 2], COUNTS[last_loss : last_loss + 2]))


@lru_cache(maxsize=16)
def well_known_indices(
    strategy: Strategy, rules: Rules, system: System, spread: float = SPREAD
) -> Indices:
    """Return the Illustrious 18 and Fab 4 index plays, adapted to a game and a counting system.

    Their published thresholds are for Hi-Lo in a shoe game. A threshold that does not suit `rules`
    or `system` is computed afresh, and the play is dropped if it then gains next to nothing.

    Args:
        strategy: The base strategy, from which the plays deviate.
        rules: The game.
        system: The counting system.
        spread: The largest bet, in minimum bets.
    """
    published = read_indices(WELL_KNOWN)
    same_count = system.name == "hi-lo" and system.rounding != "round"
    same_count &= np.array_equal(rules.deck, DECK)
    if same_count and rules == _PUBLISHED_GAME:
        return published
    model = count_model(strategy, rules, system, spread)

    def still_fits(play: Index | None) -> bool:
        theirs = count_model(solution_of(_PUBLISHED_GAME).basic, _PUBLISHED_GAME, system, spread)
        here, there = (_break_even_count(each.risk_neutral, play) for each in (model, theirs))
        return abs(here - there) < _MAX_SHIFT

    kept: list[Candidate] = []
    for candidate in as_candidates(published):
        chosen, (_, threshold, play) = as_indices(kept).plays, candidate
        is_harmful = (
            rules.packs < _SHOE_DECKS and model.decisions.gain_at(chosen, play, threshold) < 0
        )
        if same_count and still_fits(play) and not is_harmful:
            kept.append(candidate)
        elif (best := best_threshold(model.decisions, chosen, play)).gain > _NEGLIGIBLE * model.sd:
            kept.append(best)
    return as_indices(kept)


_DERIVED = {"best": best_indices, "well-known": well_known_indices}
_NAMES = (*_DERIVED, "none")


def indices_for(
    wanted: str | Path | Indices,
    strategy: Strategy,
    rules: Rules,
    system: System,
    spread: float = SPREAD,
    top: int | None = None,
) -> Indices:
    """Return the index plays (deviations by count) that a user's `indices` option asks for.

    Args:
        wanted: "best", "well-known", "none", the path of a file, or a saved run's index plays. If
            those were made as "best" or "well-known", they are derived afresh for this game.
        strategy: The base strategy, from which they deviate.
        rules: The game.
        system: The counting system.
        spread: The largest bet, in minimum bets.
        top: How many of the first rows to keep. Default: all.
    """
    game = strategy, rules, system, spread
    if isinstance(wanted, Indices) and wanted.name:
        top, wanted = top or wanted.top, wanted.name
    if isinstance(wanted, Indices):
        indices = with_values(wanted, *game) if wanted.worths else wanted
    elif (name := known_name(wanted, _NAMES)) in _DERIVED:
        return _DERIVED[name](*game)._replace(name=name).first(top)
    elif name:
        indices = NO_INDICES
    elif wanted and Path(wanted).exists():
        indices = read_indices(Path(wanted), rules, system)
    else:
        raise InputError(
            f"The indices {short_repr(str(wanted))} are neither a file nor a name "
            f"({', '.join(_NAMES)})."
        )
    if top is not None and not indices.rows():
        raise InputError("--top needs --indices, such as `--indices best --top 20`.")
    return indices.first(top)


class _StoredOrigin(Checked):
    """The schema of the saved metadata of a list of index plays (deviations from the chart).

    Attributes:
        name: The built-in list, "best" or "well-known", from which the plays came, if any.
        top: The number of rows to which the list was cut, if it was.
        spread: The largest bet, in minimum bets, for which `worths` were computed.
        worths: What each row adds to SCORE, the counter's risk-adjusted win rate.
    """

    name: Literal["best", "well-known"] | None
    top: Top | None
    spread: Spread
    worths: tuple[Real, ...]


def index_origin(indices: Indices) -> dict[str, Any]:
    """Return how a list of index plays was made, to be saved in a result's JSON with the plays.

    The keys are `name` (the built-in list, if any), `top` (the number of rows that it was cut to),
    `worths` (the value of each row) and `spread` (the bet spread that those values assume).
    """
    return {field: getattr(indices, field) for field in _StoredOrigin.model_fields}


def saved_indices(rows: list[list[Any]], origin: dict[str, Any] | None) -> Indices:
    """Rebuild a list of index plays from what a saved result stores.

    Args:
        rows: For each play, its hand, upcard and index, and the actions at or above and below that.
        origin: The list's metadata: the built-in list that it came from (`name`), how many rows
            were kept (`top`), each row's value (`worths`) and the bet `spread` that those assume.
            Release 0.1.0 saved none, and the list is then named "well-known" if it equals the
            published one.
    """
    indices = indices_in([grid_of([INDEX_COLUMNS, *rows], "", "indices")])
    if origin is None:
        is_published = bool(rows) and indices == read_indices(WELL_KNOWN)
        return indices._replace(name="well-known" if is_published else None)
    indices = indices._replace(**dict(_StoredOrigin(**origin)))
    if len(indices.worths) not in (0, len(rows)):
        raise ValueError("its indices and their values do not match")
    return indices
