"""A player whose choices depend on a count: a strategy, plus index plays and insurance."""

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
from holecard.strategy.cells import ROW, ROWS, TOTAL_ROW, Row
from holecard.strategy.chart import chart_of
from holecard.strategy.strategy import Strategy

INDEX_COLUMNS = ("hand", "upcard", "index", "at_or_above", "below")
AT_RANDOM = 2**16 - 1
_USUAL = Rules()
_ORDER = (SURRENDER, SPLIT, DOUBLE, HIT)  # The order in which a player settles the questions.


class Index(NamedTuple):
    """One action from the threshold count up, another below it."""

    row: Row
    upcard: int
    threshold: int
    at_or_above: int
    below: int

    @property
    def question(self) -> int:
        """The action that this index takes or declines."""
        return next(action for action in _ORDER if action in (self.at_or_above, self.below))


class Indices(NamedTuple):
    plays: Sequence[Index] = ()
    insurance: int | None = None  # Insure from this count up.
    insurance_place: int = 0  # So many plays are listed before it.
    worths: Sequence[float] = ()  # If known: the SCORE that each row adds to those before it.
    spread: float = 12  # The worths are for bets from 1 to this.
    name: str | None = None  # Such as "best", which gives other indices in another game.
    top: int | None = None  # They are the first so many of a longer list.

    def rows(self) -> list[tuple[str, str, int, str, str]]:
        plays = [
            (str(row), card_name(upcard), count, ACTIONS[above], ACTIONS[below])
            for row, upcard, count, above, below in self.plays
        ]
        if self.insurance is not None:
            insuring = "insurance", "A", self.insurance, "insure", "decline"
            plays.insert(self.insurance_place, insuring)
        return plays

    def first(self, rows: int | None) -> "Indices":
        """With only so many of its rows."""
        if rows is None:
            return self
        cut = self._replace(worths=self.worths[:rows], top=rows)
        if self.insurance is None or self.insurance_place >= rows:
            return cut._replace(plays=self.plays[:rows], insurance=None, insurance_place=0)
        return cut._replace(plays=self.plays[: rows - 1])

    def to_csv(self) -> str:
        if not self.worths:
            return as_csv(INDEX_COLUMNS, self.rows())
        rows = zip(self.rows(), self.worths, strict=True)
        return as_csv([*INDEX_COLUMNS, "worth"], ([*row, f"{worth:.4f}"] for row, worth in rows))


NO_INDICES = Indices()


class CountingPolicy(NamedTuple):
    """The form in which kernels take a player. Without indices it is just the strategy."""

    policy: Array  # [situation, upcard - 1, action]
    indexed: (
        Array  # [situation, upcard - 1]: a row of `plays`, or AT_RANDOM to draw from the policy
    )
    plays: Array  # [row, place in COUNTS]: an action. The first five rows always take that action.
    insures: Array  # [place in COUNTS]


def actions_by_count(
    strategy: Strategy, situation: int, upcard: int, plays: Sequence[Index]
) -> Array:
    """The action at every count. Each question goes to its index, or else to the strategy."""
    rows = ROWS[ROW[situation]], ROWS[TOTAL_ROW[HAND[situation]]]
    on_row = [index for index in plays if index.upcard == upcard and index.row in rows]

    def own(legal: int) -> int:
        asked = situations(HAND[situation], FROM_SPLIT[situation], legal)
        return int(strategy.actions[asked, upcard - 1])

    pair = {index.question: index for index in on_row if index.row.kind == "pair"}
    total = {index.question: index for index in on_row if index.row.kind != "pair"}

    def choose(count: int) -> int:
        def says(index: Index) -> int:
            return index.at_or_above if count >= index.threshold else index.below

        legal, wanted = int(LEGAL[situation]), None
        splits = own(legal & ~(1 << SURRENDER)) == SPLIT
        if SPLIT in pair:
            splits = says(pair[SPLIT]) == SPLIT
        indices = pair if splits else total | pair  # An index on a total does not undo a split.
        for question in (action for action in _ORDER if LEGAL[situation] >> action & 1):
            if question in indices:
                wanted = says(indices[question])
            elif wanted is None or not legal >> wanted & 1:
                wanted = question if own(legal) == question else None
            if wanted == question:
                return question
            legal &= ~(1 << question)
        return STAND

    steps = sorted({int(COUNTS[0]), *(index.threshold for index in on_row)})
    return np.array([choose(count) for count in steps])[np.searchsorted(steps, COUNTS, "right") - 1]


def indexable_situations(strategy: Strategy, rules: Rules) -> Array:
    """[situation]: an index belongs to its total's first row, not to a later or a doubled one."""
    is_open: Array = DOUBLED == 0
    if house_of(rules).relevant_cards:
        for row in chart_of(strategy, rules).cells:
            if row.cards:
                of_total = ROWS.index(row._replace(cards=0)) == ROW
                is_open &= ~of_total | (SIZE[HAND] < row.cards)
    return is_open


def check_deterministic(strategy: Strategy) -> None:
    if not strategy.deterministic:
        raise InputError("Index plays need a strategy that does not choose at random.")


def counting_policy(
    strategy: Strategy, indices: Indices = NO_INDICES, rules: Rules = _USUAL
) -> CountingPolicy:
    if indices.plays:
        check_deterministic(strategy)
    certain = strategy.probabilities.max(axis=-1) == 1
    indexed = np.where(certain, strategy.actions, np.uint16(AT_RANDOM))
    plays = {bytes([action] * len(COUNTS)): action for action in range(len(ACTIONS))}
    is_open = indexable_situations(strategy, rules) if indices.plays else False
    for upcard in {index.upcard for index in indices.plays}:
        against = [index for index in indices.plays if index.upcard == upcard]
        rows = [ROWS.index(index.row) for index in against]
        known: dict[tuple[object, ...], int] = {}
        ruled = (np.isin(ROW, rows) | np.isin(TOTAL_ROW[HAND], rows)) & is_open
        for situation in np.flatnonzero(ruled[: len(indexed)]):
            mine = (ROW[situation], TOTAL_ROW[HAND[situation]])
            # Hands of three cards or more only differ in their row and in what the strategy does.
            does = strategy.actions[[situation, BASE_SITUATION_OF[situation]], upcard - 1]
            alike = (*mine, LEGAL[situation], *does, situation * (SIZE[HAND[situation]] == 2))
            if alike not in known:
                play = actions_by_count(strategy, int(situation), upcard, against).astype(np.uint8)
                known[alike] = plays.setdefault(play.tobytes(), len(plays))
            indexed[situation, upcard - 1] = known[alike]
    return CountingPolicy(
        strategy.probabilities,
        indexed,
        np.array([list(play) for play in plays], np.uint8),
        (np.inf if indices.insurance is None else indices.insurance) <= COUNTS,
    )
