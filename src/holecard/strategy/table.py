"""The one form that every way of playing takes."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.shown import shown
from holecard.game.actions import ACTIONS, STAND
from holecard.game.rules import Rules
from holecard.game.situations import EXTENTS, MASK, NEAREST_USUAL, USUAL, extent
from holecard.strategy.lookup import action_at, whole_numbers

SHAPE = USUAL, 10, len(ACTIONS)  # More situations follow in some games.


@shown
@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """A probability for each legal action of every decision, under any rules.

    `probabilities[situation, upcard - 1, action]`; `holecard.game.situations` numbers the rows.
    """

    probabilities: Array
    shown_under: Rules | None = field(default=None, init=False)  # For a notebook's chart.

    def __post_init__(self) -> None:
        try:
            table = np.array(self.probabilities, float, order="C")
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.shape[1:] != SHAPE[1:] or len(table) not in EXTENTS:
            raise InputError(f"A strategy is an array of probabilities of shape {SHAPE}.")
        sums = table @ np.ones(len(ACTIONS))
        if not (table.min() >= 0 and np.abs(sums - 1).max() < 1e-9):
            raise InputError("A strategy's probabilities must add up to 1 in every decision.")
        if (np.ones(10) @ table)[~MASK[: len(table)]].any():
            raise InputError("A strategy may not give an illegal action any probability.")
        table.flags.writeable = False
        object.__setattr__(self, "probabilities", table)

    def __repr__(self) -> str:
        kind = "deterministic" if self.deterministic else "partly random"
        return f"Strategy({kind}, {self.actions.size:,} decisions)"

    @classmethod
    def choosing(cls, actions: Array) -> Self:
        """Always `actions[situation, upcard - 1]`."""
        return cls(np.eye(len(ACTIONS)).take(actions, axis=0))

    @classmethod
    def greedy(cls, values: Array) -> Self:
        """The legal action of highest value. Ties go to the first, so to standing."""
        return cls.choosing(best_legal(values))

    @classmethod
    def weighted(cls, weights: Array) -> Self:
        """Legal actions in proportion to their weights; standing where none has any."""
        legal = _where_legal(weights, 0.0)
        legal[..., STAND] += ~legal.any(axis=-1)
        return cls(legal / legal.sum(axis=-1, keepdims=True))

    def __call__(self, observation: ArrayLike) -> int:
        """The action for an observation of Blackjack-v1, Classic-v0 or Blackjack-v0."""
        row = whole_numbers(observation)
        if row not in self._answers:
            self._answers[row] = action_at(self.probabilities, row)
        return self._answers[row]

    @cached_property
    def _answers(self) -> dict[tuple[int, ...], int]:
        return {}

    def meant_for(self, rules: Rules) -> Self:
        """The same play, shown under these rules."""
        twin = copy(self)  # The table is shared, and not checked again.
        object.__setattr__(twin, "shown_under", rules)
        return twin

    def covering(self, rules: Rules) -> Self:
        """With every situation of these rules. In those that it lacks, it only hits or stands."""
        own = self.probabilities
        if len(own) >= extent(rules):
            return self
        return self.weighted(np.concatenate([own, own[NEAREST_USUAL[len(own) : extent(rules)]]]))

    @cached_property
    def actions(self) -> Array:
        """[situation, upcard - 1]: the likeliest action."""
        likeliest: Array = self.probabilities.argmax(axis=-1).astype(np.uint8)
        return likeliest

    @cached_property
    def deterministic(self) -> bool:
        return bool(np.count_nonzero(self.probabilities) == self.actions.size)


def _where_legal(values: Array, otherwise: float) -> Array:
    """Values that are not by situation are for the usual ones."""
    count = len(values) if np.ndim(values) == len(SHAPE) else USUAL
    return np.where(MASK[:count, None], np.broadcast_to(values, (count, *SHAPE[1:])), otherwise)


def best_legal(values: Array) -> Array:
    return _where_legal(values, -np.inf).argmax(axis=-1)
