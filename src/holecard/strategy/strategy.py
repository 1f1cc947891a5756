"""`Strategy`: the one form to which every chart, Q table, network and function is converted.

The solver and the simulator take only this form, so each is written once. The second half of the
module maps an environment's observation back to decisions, so that a strategy can act as an agent.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS, HIT_OR_STAND, MASKS, SPLIT, STAND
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
from holecard.report.blocks import Note, Report
from holecard.report.html import Reportable
from holecard.strategy.cells import grid_of_cells, nearest_cells

STRATEGY_SHAPE = BASE_SITUATIONS, 10, len(ACTIONS)  # Some games have more situations.


@dataclass(frozen=True, eq=False, repr=False)
class Strategy(Reportable):
    """A way of playing: a probability for each legal action of every decision.

    A strategy is not tied to one set of rules, so it can be scored under any. Call it with an
    observation to use it as an agent in an environment.

    Attributes:
        probabilities: A read-only array indexed [situation, upcard - 1, action]. A situation is a
            hand's cards, whether it came from a split, and its legal actions.
            `holecard.game.situations` numbers them.
        display_rules: The rules under which a notebook shows its chart. They do not affect play.

    Raises:
        InputError: The array has the wrong shape, or is not a distribution over the legal actions.

    Example:
        >>> import holecard
        >>> basic = holecard.solve("gymnasium").basic
        >>> basic((16, 10, 0))  # Hard 16 against a 10: hit.
        1
    """

    probabilities: Array
    display_rules: Rules | None = field(default=None, init=False)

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
        """Make a deterministic strategy.

        Args:
            actions: A legal action for each decision, indexed [situation, upcard - 1]. A situation
                is a hand's cards, whether it came from a split, and its legal actions.

        Returns:
            The strategy that always takes those actions.

        Example:
            >>> import holecard
            >>> never_hit = holecard.Strategy.from_actions(0 * holecard.solve().basic.actions)
            >>> never_hit((5, 10, 0))
            0
        """
        return cls(np.eye(len(ACTIONS)).take(actions, axis=0))

    @classmethod
    def greedy(cls, values: Array) -> Self:
        """Make the greedy strategy of a table of action values.

        Args:
            values: Indexed [situation, upcard - 1, action], or one value for each action. A
                situation is a hand's cards, whether it came from a split, and its legal actions.

        Returns:
            The strategy that takes the legal action of highest value. A tie goes to the action with
            the lowest number, so to standing.

        Example:
            >>> import holecard
            >>> holecard.Strategy.greedy([0, 1, 0, 0, 0])((20, 6, 0))
            1
        """
        return cls.from_actions(best_legal(values))

    @classmethod
    def weighted(cls, weights: Array) -> Self:
        """Make a strategy that chooses at random.

        Args:
            weights: Indexed [situation, upcard - 1, action], or one weight for each action. A
                situation is a hand's cards, whether it came from a split, and its legal actions.

        Returns:
            The strategy that takes each legal action in proportion to its weight. It stands where
            no legal action has any weight.

        Example:
            >>> import holecard
            >>> holecard.Strategy.weighted([1, 1, 0, 0, 0]).deterministic
            False
        """
        legal = _where_legal(weights, 0.0)
        legal[..., STAND] += ~legal.any(axis=-1)
        return cls(legal / legal.sum(axis=-1, keepdims=True))

    def __call__(self, observation: ArrayLike) -> int:
        """Choose the action for an observation.

        Args:
            observation: An observation of `Blackjack-v1`, `Classic-v0` or `Blackjack-v0`.

        Returns:
            The action's number: 0 stand, 1 hit, 2 double, 3 surrender or 4 split.

        Raises:
            InputError: The observation is not valid, or does not determine one action, because the
                strategy is random there or depends on cards that the observation does not show.
        """
        row = _as_integers(observation)
        if row not in self._action_cache:
            self._action_cache[row] = _action_for(self.probabilities, row)
        return self._action_cache[row]

    @cached_property
    def _action_cache(self) -> dict[tuple[int, ...], int]:
        return {}

    def with_rules(self, rules: Rules) -> Self:
        """Label the strategy with the rules under which to display it.

        Args:
            rules: The game that the strategy is meant for.

        Returns:
            A strategy that plays the same, with `display_rules` set.

        Example:
            >>> import holecard
            >>> holecard.solve().basic.with_rules(holecard.Rules(decks=2)).display_rules
            Rules(decks=2)
        """
        same = copy(self)  # A shallow copy shares the table, and skips checking it again.
        object.__setattr__(same, "display_rules", rules)
        return same

    def extended_to(self, rules: Rules) -> Self:
        """Extend the strategy to the extra decisions that some rules offer after a hit or a double.

        A strategy made for an ordinary game has no entries for, say, doubling on three cards.

        Args:
            rules: The game to be played, which may allow more actions after a hit.

        Returns:
            A strategy that covers every decision of those rules. In an added decision it plays as
            it would if it could only hit or stand.

        Example:
            >>> import holecard
            >>> basic = holecard.solve().basic
            >>> extended = basic.extended_to(holecard.Rules(double_rescue=True))
            >>> len(extended.actions) > len(basic.actions)
            True
        """
        own = self.probabilities
        if len(own) >= situation_count(rules):
            return self
        return self.weighted(
            np.concatenate([own, own[BASE_SITUATION_OF[len(own) : situation_count(rules)]]])
        )

    @cached_property
    def actions(self) -> Array:
        """The most probable action of each decision, indexed [situation, upcard - 1].

        A situation is a hand's cards, whether it came from a split, and its legal actions.
        """
        likeliest: Array = self.probabilities.argmax(axis=-1).astype(np.uint8)
        return likeliest

    @cached_property
    def deterministic(self) -> bool:
        """Whether the strategy always takes the same action in the same decision."""
        return bool(np.count_nonzero(self.probabilities) == self.actions.size)

    def report(self) -> Report:
        """Describe the strategy for the terminal, a page or a notebook.

        Returns:
            A report with the strategy as a chart for `display_rules`. Each cell shows what the
            strategy does with most of that cell's hands.

        Example:
            >>> import holecard
            >>> holecard.solve().optimal.report().title
            'Strategy'
        """
        rules = self.display_rules or Rules()
        cells = nearest_cells(self.extended_to(rules).probabilities, rules)
        game = rules.describe(cut_card=False)
        note = Note(f"Each cell is what the strategy does with most such hands. Rules: {game}.")
        return Report("Strategy", [grid_of_cells(cells, rules.shoe), note])


def _where_legal(values: Array, otherwise: float) -> Array:
    """Return a table of numbers for each action, with `otherwise` wherever the action is illegal.

    The result is indexed [situation, upcard - 1, action]. A situation is a hand's cards, whether it
    came from a split, and its legal actions. `values` has that shape or is broadcast to it, so one
    number per action will do.
    """
    count = len(values) if np.ndim(values) == len(STRATEGY_SHAPE) else BASE_SITUATIONS
    return np.where(
        MASK[:count, None], np.broadcast_to(values, (count, *STRATEGY_SHAPE[1:])), otherwise
    )


def best_legal(values: Array) -> Array:
    """Return the legal action of highest value in each decision, indexed [situation, upcard - 1].

    `values` has a further axis for the action, or is just one value per action. A situation is a
    hand's cards, whether it came from a split, and its legal actions.
    """
    return _where_legal(values, -np.inf).argmax(axis=-1)


def _unknown_observation(observation: object) -> InputError:
    return InputError(
        f"{short_repr(observation)} is not an observation that a strategy knows. Give one of "
        "Blackjack-v1, (total, upcard, usable ace) with the dealer's ace as 1, or of Blackjack-v0."
    )


def _as_integers(observation: object) -> tuple[int, ...]:
    try:
        numbers = np.array(observation, float)
        if numbers.ndim == 1 and all(map(float.is_integer, numbers.tolist())):
            return tuple(map(int, numbers))
    except (TypeError, ValueError, OverflowError):
        pass
    raise _unknown_observation(observation)


def _hands_with_total(total: int, soft: int, cards: int | None = None) -> Array:
    """Return a boolean mask, by hand number, of the hands that match an observed total.

    Args:
        total: The hand's total.
        soft: 1 if an ace counts as 11, or else 0.
        cards: The number of cards, if the observation shows it. Observations cap that number, so if
            no hand of this total has exactly so many cards, the next larger size matches.
    """
    hands: Array = (total == TOTAL) & (soft == SOFT) & (max(cards or 2, 2) <= SIZE)
    if cards and hands.any():  # The largest number observed also covers larger hands.
        hands &= SIZE[hands].min() == SIZE
    return hands


def _parse_observation(row: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
    """Decode an environment's observation. Its length tells which environment it is from.

    Returns:
        A boolean mask, by hand number, of the hands that could give this observation. Then a tuple
        of the upcard, whether the hand came from a split, and a 0 or 1 for each action's being
        legal.
    """
    if len(row) in (3, 4):  # Blackjack-v1 and Classic-v0, which offer only hit and stand.
        total, upcard, soft, *cards = row
        return _hands_with_total(total, soft, *cards), (upcard, 0, *MASKS[HIT_OR_STAND])
    if len(row) in (9, 10):  # Blackjack-v0, observing the total.
        return _hands_with_total(*row[:2], *row[9:]), row[2:9]
    if len(row) == 18:  # Blackjack-v0, observing the composition.
        return np.count_nonzero(np.not_equal(CARDS, row[:10]), axis=1) == 0, row[11:]
    raise _unknown_observation(row)


def _action_for(probabilities: Array, row: tuple[int, ...]) -> int:
    """Return the action that a strategy takes on an environment's observation.

    Args:
        probabilities: The strategy's table, as in `Strategy.probabilities`.
        row: The observation, as a tuple of integers.

    Raises:
        InputError: The observation is not valid or not covered by the strategy, or the strategy
            does not take one and the same action on all the hands that give it.
    """
    hands, (upcard, from_split, *mask) = _parse_observation(row)
    if not (1 <= upcard <= 10 and np.equal(MASKS, mask).all(axis=1).any()):
        raise _unknown_observation(row)
    if row[0] > 21 or sum(mask) == 1:  # The hand is bust, or has no choice.
        return STAND
    if mask[SPLIT]:
        hands &= PAIR > 0
    matching = hands[HAND] & (from_split == FROM_SPLIT) & np.equal(MASK, mask).all(axis=1)
    if not matching.any():
        raise _unknown_observation(row)
    rows = probabilities[matching[: len(probabilities)], upcard - 1]
    if not len(rows):
        raise InputError(
            f"The strategy was made for rules that never offer the choice in {short_repr(row)}. "
            "Solve or train under the rules of this environment."
        )
    actions = np.flatnonzero(rows.any(axis=0))
    if len(actions) == 1:
        return int(actions[0])
    choices = " or ".join(ACTIONS[action] for action in actions)
    if (rows.max(axis=1) < 1).any():
        raise InputError(
            f"On {short_repr(row)} the strategy may {choices} at random, so it has no one action. "
            "Play it with holecard.simulate(strategy, env)."
        )
    raise InputError(
        f"On {short_repr(row)} the strategy would {choices} according to the cards, which this "
        "observation does not show. Use basic strategy, or Blackjack-v0 with observe='composition'."
    )


def hit_below(hard: int, soft: int) -> Strategy:
    """Make the strategy that hits below these hard and soft totals, and otherwise stands."""
    hand = HAND[:BASE_SITUATIONS, None]
    hits = TOTAL[hand] < np.where(SOFT[hand], soft, hard)
    return Strategy.greedy(hits[..., None] * np.array([0, 1, 0, 0, 0]))


# The named strategies that need neither the solver nor learning.
FIXED_STRATEGIES: dict[str, Callable[[Rules], Strategy]] = {
    "mimic-the-dealer": lambda rules: hit_below(17, 17),
    "never-bust": lambda rules: hit_below(12, 17),
    "random": lambda rules: Strategy.weighted(np.ones((situation_count(rules), 1, 1))),
}
