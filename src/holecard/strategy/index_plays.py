"""Index plays: the deviations from a base strategy that a card counter makes at certain counts.

An index such as "16 against 10: stand at 0 or above" names a row of the chart, an upcard and a
threshold count. Several indices can apply to one hand. 8,8 against 10 may have one for surrender,
one for splitting and one for standing on 16. A player considers the actions in a fixed order:
surrender, split, double, hit. Each is decided by its index if it has one, and otherwise by the base
strategy. `counting_policy` works this out in advance for every count, so that the simulator needs
only two table lookups.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import as_csv
from holecard.game.actions import ACTIONS, DOUBLE, HIT, SPLIT, STAND, SURRENDER
from holecard.game.count import COUNTS
from holecard.game.hands import SIZE, card_name
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import BASE_SITUATION_OF, DOUBLED, FROM_SPLIT, HAND, LEGAL, situations
from holecard.strategy.cells import ROW, ROWS, TOTAL_ROW, Row, rows_by_situation
from holecard.strategy.chart import chart_of
from holecard.strategy.strategy import Strategy

INDEX_COLUMNS = ("hand", "upcard", "index", "at_or_above", "below")
AT_RANDOM = 2**16 - 1  # In `CountingPolicy.indexed`: sample the action from the policy.
_DEFAULT_RULES = Rules()
_DECISION_ORDER = (SURRENDER, SPLIT, DOUBLE, HIT)  # The order in which a player considers actions.


class Index(NamedTuple):
    """A card counter's index play, such as "hard 16 against 10: stand at a count of 0 or above".

    For one chart row and upcard, it gives one action at or above a threshold count, and another
    below it.
    """

    row: Row
    upcard: int
    threshold: int
    at_or_above: int
    below: int

    @property
    def question(self) -> int:
        """The action, such as doubling, that this count-dependent deviation switches on or off.

        An index play names one action for high counts and another for low. A player considers
        actions in the order surrender, split, double, hit, and this is whichever of the two comes
        first. For "16 against 10: stand at 0 or above, otherwise hit", it is hitting.
        """
        return next(
            action for action in _DECISION_ORDER if action in (self.at_or_above, self.below)
        )


class Indices(NamedTuple):
    """A card counter's index plays (actions that change with the count), and when to insure.

    Attributes:
        plays: The index plays, in the order in which they are listed.
        insurance: The count from which to take insurance, or None for never.
        insurance_place: How many plays are listed before insurance.
        worths: If known, what each play (or insurance) adds to those listed before it, in SCORE:
            the win rate per 100 rounds with a bankroll of 10,000 and optimal bets.
        spread: The ratio of the largest bet to the smallest for which `worths` were computed.
        name: The name of a built-in set, such as `best`, whose indices depend on the game.
        top: If the list was shortened, the number of plays that were asked for.
    """

    plays: Sequence[Index] = ()
    insurance: int | None = None
    insurance_place: int = 0
    worths: Sequence[float] = ()
    spread: float = 12
    name: str | None = None
    top: int | None = None

    def rows(self) -> list[tuple[str, str, int, str, str]]:
        """Return each index play, and insurance, as (hand, upcard, count, at or above, below).

        The last two are the names of the actions to take at or above that count, and below it.
        """
        plays = [
            (str(row), card_name(upcard), count, ACTIONS[above], ACTIONS[below])
            for row, upcard, count, above, below in self.plays
        ]
        if self.insurance is not None:
            insuring = "insurance", "A", self.insurance, "insure", "decline"
            plays.insert(self.insurance_place, insuring)
        return plays

    def first(self, rows: int | None) -> "Indices":
        """Return a copy with only the first `rows` index plays, counting insurance as one.

        If `rows` is None, all are kept.
        """
        if rows is None:
            return self
        shortened = self._replace(worths=self.worths[:rows], top=rows)
        if self.insurance is None or self.insurance_place >= rows:
            return shortened._replace(plays=self.plays[:rows], insurance=None, insurance_place=0)
        return shortened._replace(plays=self.plays[: rows - 1])

    def to_csv(self) -> str:
        """Return the index plays (actions that change with the count) as CSV text, one per line.

        If it is known how much each play adds to the counter's win rate, a `worth` column gives
        that.
        """
        if not self.worths:
            return as_csv(INDEX_COLUMNS, self.rows())
        rows = zip(self.rows(), self.worths, strict=True)
        return as_csv([*INDEX_COLUMNS, "worth"], ([*row, f"{worth:.4f}"] for row, worth in rows))


NO_INDICES = Indices()


class CountingPolicy(NamedTuple):
    """A strategy and its count-dependent deviations (index plays), as lookup tables.

    The action is `plays[indexed[situation, upcard - 1], position of the count in COUNTS]`. A
    situation is a hand's cards, whether it came from a split, and its legal actions.

    Attributes:
        policy: The base strategy's probabilities, indexed [situation, upcard - 1, action].
        indexed: For each decision, the row of `plays` to use, or `AT_RANDOM` to sample from
            `policy`.
        plays: Actions, indexed [row, position in COUNTS]. The first five rows hold actions 0 to 4
            at every count, for the decisions that do not depend on the count.
        insures: Whether to take insurance, by position in COUNTS.
    """

    policy: Array
    indexed: Array
    plays: Array
    insures: Array


def actions_by_count(
    strategy: Strategy, situation: int, upcard: int, plays: Sequence[Index]
) -> Array:
    """Return the action that a card counter takes in one decision, at each count in `COUNTS`.

    The legal actions are considered in the order surrender, split, double, hit. An index play on an
    action says whether to take it at this count. If it says no, the action that it names instead is
    taken when its turn comes, unless that action has an index play of its own. Otherwise the base
    strategy chooses among the actions that remain.

    Args:
        strategy: The base strategy, which ignores the count.
        situation: The number that identifies the hand's cards, split status and legal actions.
        upcard: The dealer's card, with the ace as 1.
        plays: The index plays. Those for other hands or upcards are ignored.
    """
    rows = ROWS[ROW[situation]], ROWS[TOTAL_ROW[HAND[situation]]]
    applicable = [index for index in plays if index.upcard == upcard and index.row in rows]

    def base_action(legal: int) -> int:
        asked = situations(HAND[situation], FROM_SPLIT[situation], legal)
        return int(strategy.actions[asked, upcard - 1])

    on_pair = {index.question: index for index in applicable if index.row.kind == "pair"}
    on_total = {index.question: index for index in applicable if index.row.kind != "pair"}

    def choose(count: int) -> int:
        def indexed_action(index: Index) -> int:
            return index.at_or_above if count >= index.threshold else index.below

        legal, wanted = int(LEGAL[situation]), None
        splits = base_action(legal & ~(1 << SURRENDER)) == SPLIT
        if SPLIT in on_pair:
            splits = indexed_action(on_pair[SPLIT]) == SPLIT
        # An index on a total does not apply to a pair that is split.
        indices = on_pair if splits else on_total | on_pair
        for question in (action for action in _DECISION_ORDER if LEGAL[situation] >> action & 1):
            if question in indices:
                wanted = indexed_action(indices[question])
            elif wanted is None or not legal >> wanted & 1:
                wanted = question if base_action(legal) == question else None
            if wanted == question:
                return question
            legal &= ~(1 << question)
        return STAND

    steps = sorted({int(COUNTS[0]), *(index.threshold for index in applicable)})
    return np.array([choose(count) for count in steps])[np.searchsorted(steps, COUNTS, "right") - 1]


def indexable_situations(strategy: Strategy, rules: Rules) -> Array:
    """Return a boolean mask of the situations in which index plays may change the action.

    A situation is a hand's cards, whether it came from a split, and its legal actions. An index
    play (a card counter's deviation) on a total, such as hard 16, changes only that total's
    ordinary chart row. It leaves alone doubled hands, and hands for which the strategy's chart has
    a separate row for N or more cards.
    """
    indexable: Array = DOUBLED == 0
    if house_of(rules).relevant_cards:
        rows, row_of = rows_by_situation(chart_of(strategy, rules).cells)
        indexable &= np.array([row.cards == 0 for row in rows])[row_of]
    return indexable


def check_deterministic(strategy: Strategy) -> None:
    """Raise `InputError` if a strategy chooses at random, since index plays cannot modify it."""
    if not strategy.deterministic:
        raise InputError("Index plays need a strategy that does not choose at random.")


def counting_policy(
    strategy: Strategy, indices: Indices = NO_INDICES, rules: Rules = _DEFAULT_RULES
) -> CountingPolicy:
    """Precompute a card counter's action for every decision and count, for the simulator.

    Args:
        strategy: The base strategy, which ignores the count.
        indices: The index plays, which override it at certain counts, and the count at which to
            insure.
        rules: The game.
    """
    if indices.plays:
        check_deterministic(strategy)
    certain = strategy.probabilities.max(axis=-1) == 1
    indexed = np.where(certain, strategy.actions, np.uint16(AT_RANDOM))
    # Each distinct list of actions by count, with its row in `CountingPolicy.plays`.
    plays = {bytes([action] * len(COUNTS)): action for action in range(len(ACTIONS))}
    indexable = indexable_situations(strategy, rules) if indices.plays else False
    for upcard in {index.upcard for index in indices.plays}:
        against = [index for index in indices.plays if index.upcard == upcard]
        rows = [ROWS.index(index.row) for index in against]
        row_by_key: dict[tuple[object, ...], int] = {}
        affected = (np.isin(ROW, rows) | np.isin(TOTAL_ROW[HAND], rows)) & indexable
        for situation in np.flatnonzero(affected[: len(indexed)]):
            own_rows = (ROW[situation], TOTAL_ROW[HAND[situation]])
            # Hands of three or more cards with the same rows and base actions share one result.
            base_actions = strategy.actions[[situation, BASE_SITUATION_OF[situation]], upcard - 1]
            key = (
                *own_rows,
                LEGAL[situation],
                *base_actions,
                situation * (SIZE[HAND[situation]] == 2),
            )
            if key not in row_by_key:
                play = actions_by_count(strategy, int(situation), upcard, against).astype(np.uint8)
                row_by_key[key] = plays.setdefault(play.tobytes(), len(plays))
            indexed[situation, upcard - 1] = row_by_key[key]
    return CountingPolicy(
        strategy.probabilities,
        indexed,
        np.array([list(play) for play in plays], np.uint8),
        (np.inf if indices.insurance is None else indices.insurance) <= COUNTS,
    )
