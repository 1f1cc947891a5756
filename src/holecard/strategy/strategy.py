"""The one form that every way of playing takes."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard._util.shown import shown
from holecard.game.actions import ACTIONS, MASKS, SPLIT, STAND
from holecard.game.hands import CARDS, PAIR, SIZE, SOFT, TOTAL
from holecard.game.rules import Rules
from holecard.game.situations import (
    BASE_SITUATION_OF,
    BASE_SITUATIONS,
    FROM_SPLIT,
    HAND,
    MASK,
    SITUATION_COUNTS,
    situation_count,
)

STRATEGY_SHAPE = BASE_SITUATIONS, 10, len(ACTIONS)  # More situations follow in some games.


@shown
@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """A probability for each legal action of every decision, under any rules.

    `probabilities[situation, upcard - 1, action]`; `holecard.game.situations` numbers the rows.
    """

    probabilities: Array
    display_rules: Rules | None = field(default=None, init=False)  # For a notebook's chart.

    def __post_init__(self) -> None:
        try:
            table = np.array(self.probabilities, float, order="C")
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.shape[1:] != STRATEGY_SHAPE[1:] or len(table) not in SITUATION_COUNTS:
            raise InputError(f"A strategy is an array of probabilities of shape {STRATEGY_SHAPE}.")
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
    def from_actions(cls, actions: Array) -> Self:
        """Always `actions[situation, upcard - 1]`."""
        return cls(np.eye(len(ACTIONS)).take(actions, axis=0))

    @classmethod
    def greedy(cls, values: Array) -> Self:
        """The legal action of highest value. Ties go to the first, so to standing."""
        return cls.from_actions(best_legal(values))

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

    def with_rules(self, rules: Rules) -> Self:
        """The same play, shown under these rules."""
        twin = copy(self)  # The table is shared, and not checked again.
        object.__setattr__(twin, "display_rules", rules)
        return twin

    def extended_to(self, rules: Rules) -> Self:
        """With every situation of these rules. In those that it lacks, it only hits or stands."""
        own = self.probabilities
        if len(own) >= situation_count(rules):
            return self
        return self.weighted(
            np.concatenate([own, own[BASE_SITUATION_OF[len(own) : situation_count(rules)]]])
        )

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
    count = len(values) if np.ndim(values) == len(STRATEGY_SHAPE) else BASE_SITUATIONS
    return np.where(
        MASK[:count, None], np.broadcast_to(values, (count, *STRATEGY_SHAPE[1:])), otherwise
    )


def best_legal(values: Array) -> Array:
    return _where_legal(values, -np.inf).argmax(axis=-1)


_HIT_OR_STAND = 1, 1, 0, 0, 0


class View(NamedTuple):
    hands: Array  # [hand]: whether it looks like this one.
    upcard: int
    from_split: int
    mask: tuple[int, ...]
    bust: bool = False


def _unknown(observation: object) -> InputError:
    return InputError(
        f"{short_repr(observation)} is not an observation that a strategy knows. Give one of "
        "Blackjack-v1, (total, upcard, usable ace) with the dealer's ace as 1, or of Blackjack-v0."
    )


def whole_numbers(observation: object) -> tuple[int, ...]:
    try:
        numbers = np.array(observation, float)
        if numbers.ndim == 1 and all(map(float.is_integer, numbers.tolist())):
            return tuple(map(int, numbers))
    except (TypeError, ValueError, OverflowError):
        pass
    raise _unknown(observation)


def _totalling(total: int, soft: int, cards: int | None = None) -> Array:
    hands: Array = (total == TOTAL) & (soft == SOFT) & (max(cards or 2, 2) <= SIZE)
    if cards and hands.any():  # The highest count stands for that many cards or more.
        hands &= SIZE[hands].min() == SIZE
    return hands


def _view(row: tuple[int, ...]) -> View:
    if len(row) in (3, 4):
        total, upcard, soft, *cards = row
        return View(_totalling(total, soft, *cards), upcard, 0, _HIT_OR_STAND, total > 21)
    if len(row) in (9, 10):
        total, soft, upcard, from_split = row[:4]
        return View(_totalling(total, soft, *row[9:]), upcard, from_split, row[4:9], total > 21)
    if len(row) == 18:
        held, (_, upcard, from_split) = row[:10], row[10:13]
        hands: Array = np.count_nonzero(CARDS - np.array(held), axis=1) == 0
        return View(hands, upcard, from_split, row[13:])
    raise _unknown(row)


def action_at(probabilities: Array, row: tuple[int, ...]) -> int:
    """The one action that a strategy takes on every hand that shows as this observation."""
    view = _view(row)
    if not (1 <= view.upcard <= 10 and np.equal(MASKS, view.mask).all(axis=1).any()):
        raise _unknown(row)
    if view.bust or sum(view.mask) == 1:
        return STAND
    hands = view.hands & (PAIR > 0) if view.mask[SPLIT] else view.hands
    offered = np.equal(MASK, view.mask).all(axis=1)
    alike = hands[HAND] & (view.from_split == FROM_SPLIT) & offered
    if not alike.any():
        raise _unknown(row)
    chances = probabilities[alike[: len(probabilities)], view.upcard - 1]
    if not len(chances):
        raise InputError(
            f"The strategy was made for rules that never offer the choice in {short_repr(row)}. "
            "Solve or train under the rules of this environment."
        )
    actions = np.flatnonzero(chances.any(axis=0))
    if len(actions) == 1:
        return int(actions[0])
    choices = " or ".join(ACTIONS[action] for action in actions)
    if (chances.max(axis=1) < 1).any():
        raise InputError(
            f"On {short_repr(row)} the strategy may {choices} by chance, so it has no one action. "
            "Play it with holecard.simulate(strategy, env)."
        )
    raise InputError(
        f"On {short_repr(row)} the strategy would {choices} according to the cards, which this "
        "observation does not show. Use basic strategy, or Blackjack-v0 with observe='composition'."
    )


def hitting_below(hard: int | Array, soft: int | Array) -> Strategy:
    """Hit below these totals (one for each upcard, or one for all) and stand otherwise."""
    hand = HAND[:BASE_SITUATIONS, None]
    hits = TOTAL[hand] < np.where(SOFT[hand], soft, hard)
    return Strategy.greedy(hits[..., None] * np.array([0, 1, 0, 0, 0]))


FIXED_STRATEGIES: dict[str, Callable[[Rules], Strategy]] = {
    "mimic-the-dealer": lambda rules: hitting_below(17, 17),
    "never-bust": lambda rules: hitting_below(12, 17),
    "random": lambda rules: Strategy.weighted(np.ones((situation_count(rules), 1, 1))),
}
