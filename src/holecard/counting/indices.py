"""Sets of index plays: the best ones, the well-known ones, or a user's own, and their values.

An index's value, which results call its `worth`, is the SCORE that it adds to the indices listed
before it.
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

# Gains in standard deviations a round. At a SCORE of 35, the first adds 0.005 to it.
_WORTH_LEARNING, _NEGLIGIBLE = 4e-7, 4e-9


def _score_added(model: CountModel, candidates: Iterable[Candidate]) -> tuple[float, ...]:
    total_gains = np.cumsum([0, *(candidate.gain for candidate in candidates)])
    return tuple(np.diff(model.score(total_gains)).tolist())


@lru_cache(maxsize=16)
def best_indices(
    strategy: Strategy, rules: Rules, system: System, spread: float = SPREAD
) -> Indices:
    """Return every index that is worth learning with this strategy, best first, with its value."""
    from scipy.optimize import isotonic_regression

    model = count_model(strategy, rules, system, spread)
    ranked = rank_indices(model.decisions, _WORTH_LEARNING * model.sd)
    if not ranked:
        return Indices(spread=spread)
    # An index that adds more than the one before it does so thanks to that one, so they share.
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
    """Return any indices with their values, which are negative for those that do harm.

    With `drop_harmful`, those are left out, and the others are valued without them.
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
    """Return the count, with its fraction, from which the play's upper action is the better one."""
    gain = np.subtract(*decisions.gains([], play))
    last_loss = int(np.cumsum(gain).argmin())
    if not 0 < last_loss < len(COUNTS) - 1 or not gain[last_loss] < 0 < gain[last_loss + 1]:
        return np.nan
    return float(np.interp(0, gain[last_loss : last_loss + 2], COUNTS[last_loss : last_loss + 2]))


@lru_cache(maxsize=16)
def well_known_indices(
    strategy: Strategy, rules: Rules, system: System, spread: float = SPREAD
) -> Indices:
    """Return the well-known plays, with computed indices where the published ones do not fit."""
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
    """Return the indices that a user asks for, in this game.

    Args:
        wanted: A name, a file, or a saved run's indices. Those that have a name are derived afresh.
        strategy: The strategy that they modify.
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
    """What a folder records of its indices, beside their rows."""

    name: Literal["best", "well-known"] | None
    top: Top | None
    spread: Spread
    worths: tuple[Real, ...]


def index_origin(indices: Indices) -> dict[str, Any]:
    """Return the `index_origin` of a result's JSON: the set's name, its length and its values."""
    return {field: getattr(indices, field) for field in _StoredOrigin.model_fields}


def saved_indices(rows: list[list[Any]], origin: dict[str, Any] | None) -> Indices:
    """Rebuild stored indices. Release 0.1.0 stored no `origin`, so it is inferred."""
    indices = indices_in([grid_of([INDEX_COLUMNS, *rows], "", "indices")])
    if origin is None:
        is_published = bool(rows) and indices == read_indices(WELL_KNOWN)
        return indices._replace(name="well-known" if is_published else None)
    indices = indices._replace(**dict(_StoredOrigin(**origin)))
    if len(indices.worths) not in (0, len(rows)):
        raise ValueError("its indices and their values do not match")
    return indices
