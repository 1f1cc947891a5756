"""Whatever a user calls a set of indices: a name, a file, or those of a saved run."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Integer
from holecard.counting.betting import SPREAD
from holecard.counting.indices.best import best_indices, with_worths
from holecard.counting.indices.well_known import well_known_indices
from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.readers.index_tables import read_indices
from holecard.storage.sources import known_name
from holecard.strategy.index_plays import NO_INDICES, Indices
from holecard.strategy.strategy import Strategy

Top = Annotated[Integer, Field(ge=1, le=1000)]
DERIVED = {"best": best_indices, "well-known": well_known_indices}
_NAMES = (*DERIVED, "none")


def indices_for(
    wanted: str | Path | Indices,
    strategy: Strategy,
    rules: Rules,
    system: System,
    spread: float = SPREAD,
    top: int | None = None,
) -> Indices:
    """The first `top` of them. A name is applied to this game, also when a saved run brings it."""
    if isinstance(wanted, Indices):
        if wanted.name:
            top = wanted.top if top is None else top
            return indices_for(wanted.name, strategy, rules, system, spread, top)
        indices = wanted
        if wanted.worths:  # They were graded for another game, perhaps.
            indices = with_worths(wanted, strategy, rules, system, spread)
    elif (name := known_name(wanted, _NAMES)) in DERIVED:
        return DERIVED[name](strategy, rules, system, spread)._replace(name=name).first(top)
    elif name:
        indices = NO_INDICES
    elif wanted and Path(wanted).exists():
        indices = read_indices(Path(wanted), rules, system)
    else:
        raise InputError(
            f"The indices {short_repr(str(wanted))} are neither a file nor a name ({', '.join(_NAMES)})."
        )
    if top is not None and not indices.rows():
        raise InputError("There are no indices to take the top of. Give --indices best as well.")
    return indices.first(top)
