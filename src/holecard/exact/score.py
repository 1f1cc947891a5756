"""`Score`: a strategy's exact value and its mistakes, and the tables and text that report them.

`holecard.exact.costs` prices every wrong choice on every combination of cards. That is too fine for
a reader, so this module adds those costs up by chart cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.costs import Costs
from holecard.exact.evaluation import win_draw_loss
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import ACTIONS, STAND
from holecard.game.hands import SIZE, card_name, cards_name, cards_of
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, reachable
from holecard.report.blocks import (
    Block,
    ChartCell,
    ChartGrid,
    Mark,
    Note,
    Report,
    Section,
    Table,
    Text,
    Tone,
    Verdict,
)
from holecard.report.formats import REGRET_DEFINITION, percent, points
from holecard.report.html import Reportable
from holecard.strategy.cells import (
    LETTERS,
    ROW,
    ROWS,
    Row,
    code_of,
    grid_of_rows,
    rows_by_situation,
)
from holecard.strategy.chart import Chart, chart_of
from holecard.strategy.strategy import Strategy

# The stage of the round at which a situation occurs, as bits. A mistake's name gives its stages
# unless it is also made on hands as they are dealt.
_DEALT, _AFTER_SPLIT, _AFTER_HIT = 1, 2, 4
_STAGE = np.select([SIZE[HAND] > 2, FROM_SPLIT > 0], [_AFTER_HIT, _AFTER_SPLIT], _DEALT)
_STAGE_SUFFIXES = {
    _AFTER_SPLIT: ", after a split",
    _AFTER_HIT: ", 3+ cards",
    _AFTER_SPLIT | _AFTER_HIT: ", after a split or with 3+ cards",
}
_NEVER_DEALT = Row("hard", 21)  # It always has three or more cards, so its name need not say so.

_TOLERANCE = 1e-12  # Exact values that differ by less than this, in bets, are equal.
# A verdict's tone, by how far the strategy trails basic strategy: under 0.1 points, 1 point, more.
_TONE_LIMITS: dict[Tone, float] = {"good": 1e-3, "warning": 1e-2, "bad": math.inf}
# A cell's mark, by what it costs against basic strategy. The renderers state these limits.
_MARK_LIMITS: dict[Mark, float] = {
    "better": -_TOLERANCE,
    "slight": 1e-5,
    "costly": 1e-4,
    "grave": math.inf,
}


@dataclass(frozen=True, slots=True)
class Mistake:
    """A mistake that a strategy makes, such as standing on hard 16 against a 10, and its cost.

    It sums over all the card combinations in one cell of a strategy chart that have the same action
    played and the same best action.

    Attributes:
        hand: The chart's row, such as `hard 16`. It adds `after a split` or a number of cards if
            the mistake is made only then.
        upcard: The dealer's upcard.
        played: The action that the strategy takes.
        best: The best action.
        cost: The loss that it causes, in bets per round dealt.
        frequency: How often it is made, per round dealt.
        example: The cards on which it costs most.
        decision: Where that example is in a strategy's arrays, as (situation number, upcard - 1).
    """

    hand: str
    upcard: str
    played: str
    best: str
    cost: float
    frequency: float
    example: str
    decision: tuple[int, int] = field(repr=False)


@dataclass(frozen=True)
class Score(Reportable):
    """The exact score of a strategy, for the first round from a full shoe, in bets per round.

    Attributes:
        ev: The strategy's expected result.
        regret: `optimal_ev` minus `ev`.
        basic_ev: The expected result of basic strategy.
        optimal_ev: The expected result of optimal play.
        mistakes: Its mistakes, costliest first.
        rules: The game.
        strategy: The strategy that was scored.
        missing_states: The number of states for which a Q table had no values.
        win: The probability of ending a round with a profit. It is None, as are `draw` and `loss`,
            if the strategy ever splits.
        draw: The probability of ending a round even.
        loss: The probability of ending a round with a loss, as by a surrender.

    Example:
        >>> import holecard
        >>> score = holecard.score("never-bust", "gymnasium")
        >>> worst = score.mistakes[0]
        >>> worst.played, worst.best
        ('stand', 'hit')
        >>> round(score.win + score.draw + score.loss, 9)
        1.0
    """

    ev: float
    regret: float
    basic_ev: float
    optimal_ev: float
    mistakes: list[Mistake] = field(repr=False)
    rules: Rules = field(repr=False)
    strategy: Strategy = field(repr=False, compare=False)
    missing_states: int = 0

    @cached_property
    def _outcomes(self) -> tuple[float | None, ...]:
        return win_draw_loss(solution_of(self.rules), self.strategy) or (None, None, None)

    @property
    def win(self) -> float | None:
        """The exact probability of ending a round ahead, or None if the strategy ever splits."""
        return self._outcomes[0]

    @property
    def draw(self) -> float | None:
        """The exact probability of ending a round even, or None if the strategy ever splits."""
        return self._outcomes[1]

    @property
    def loss(self) -> float | None:
        """The exact probability of ending a round behind, or None if the strategy ever splits."""
        return self._outcomes[2]

    def report(self) -> Report:
        """Describe the score for the terminal, a page or a notebook.

        Returns:
            A report of the verdict, the costliest mistakes, and the chart beside basic strategy.

        Example:
            >>> import holecard
            >>> holecard.score("random").report().blocks[0].tone
            'bad'
        """

        def chart() -> list[ChartGrid]:
            return [chart_against_basic(solution_of(self.rules), self.strategy, name="its play")]

        blocks: list[Block | None] = [
            score_verdict(self),
            outcomes_text(self),
            Note(f"Rules: {self.rules.describe(cut_card=False)}. {REGRET_DEFINITION}"),
            mistakes_table(self),
            mistakes_note(self),
            Section("Its chart beside basic strategy", chart),
        ]
        return Report("Exact score", blocks)


@cache
def _example_cards(situation: int) -> str:
    """Return the cards of a hand as text such as `A,7,2`: aces first, then from high to low.

    Args:
        situation: The number that identifies a hand's cards, split status and legal actions.
    """
    return cards_name(sorted(cards_of(HAND[situation]), key=lambda card: -((card - 2) % 10)))


@lru_cache(maxsize=16)
def _sizes_by_row(rules: Rules) -> list[int]:
    """Find how many cards a hand can have in each row of a strategy chart, such as hard 16.

    Returns:
        A bit mask for each row in `ROWS`, with bit n set if hands of n cards occur. All the masks
        are 0 unless a rule, such as a five-card Charlie, depends on the number of cards.
    """
    sizes = np.zeros(len(ROWS), int)
    if house_of(rules).relevant_cards:
        occurring = np.flatnonzero(reachable(rules).any(axis=1))
        np.bitwise_or.at(sizes, ROW[occurring], _size_bits(occurring, rules))
    return list(sizes.tolist())


def _size_bits(situation: Array, rules: Rules) -> Array:
    """Encode each hand's number of cards n as the bit `1 << n`, so that sizes can form sets.

    n is capped at the largest size that the rules treat specially, which is 0 in most games.

    Args:
        situation: An array of situation numbers, each of which identifies a hand and its legal
            actions.
        rules: The game.
    """
    cards = np.minimum(SIZE[HAND[situation]], house_of(rules).relevant_cards)
    bits: Array = 1 << cards.astype(int)
    return bits


@cache
def _hand_name(row: Row, stages: int, sizes: int, possible: int) -> str:
    """Label the hands on which a mistake is made, such as `hard 16` or `hard 16, 3+ cards`.

    A qualifier is added only where the mistake is confined to some of the chart row's hands.

    Args:
        row: The chart's row.
        stages: When the mistake is made, as a bit mask of `_DEALT`, `_AFTER_SPLIT` and
            `_AFTER_HIT`.
        sizes: A bit mask with bit n set if the mistake is made with n cards.
        possible: The same mask for all the hands of the row, or 0 if no rule depends on the number
            of cards.
    """
    if row.kind == "doubled":
        return str(row)
    if not possible or stages == _AFTER_SPLIT:
        return str(row) if row == _NEVER_DEALT else f"{row}{_STAGE_SUFFIXES.get(stages, '')}"
    if sizes == possible:
        return str(row)
    cards = [number for number in range(sizes.bit_length()) if sizes >> number & 1]
    fewest, most = cards[0], cards[-1]
    consecutive = len(cards) == most - fewest + 1
    if consecutive and most == possible.bit_length() - 1:
        return str(row._replace(cards=fewest))
    if consecutive and most > fewest:
        return f"{row}, {fewest}-{most} cards"
    return f"{row}, {' or '.join(map(str, cards))} cards"


def _group_mistakes(solution: Solution, costs: Costs) -> list[Mistake]:
    """Merge the costs of single card combinations into a list of mistakes, costliest first.

    Entries of `costs` are summed if they have the same chart cell (such as hard 16 against a 10),
    the same action played and the same best action.
    """
    situation, up, played, cost, frequency = costs
    best = solution.best_actions[situation, up]
    rows, row_of = rows_by_situation(solution.chart.cells)
    shape = len(rows), 10, len(ACTIONS), len(ACTIONS)
    group = np.ravel_multi_index((row_of[situation], up, played, best), shape)
    total, frequencies = np.bincount(group, cost), np.bincount(group, frequency)

    # Find each group's stages and numbers of cards, for its name, and its costliest member.
    stages, worst = np.zeros(len(total), int), np.full(len(total), -np.inf)
    np.bitwise_or.at(stages, group, _STAGE[situation])
    sizes, possible = np.zeros(len(total), int), _sizes_by_row(solution.rules)
    np.bitwise_or.at(sizes, group, _size_bits(situation, solution.rules))
    np.maximum.at(worst, group, cost)
    costliest = np.flatnonzero(cost == worst[group])
    example = np.zeros(len(total), int)
    example[group[costliest]] = costliest

    listed = np.flatnonzero(total > 1e-15)
    listed = listed[np.argsort(-total[listed], kind="stable")]
    examples = np.column_stack([situation, up, played, best])[example[listed]].tolist()
    sums = (column[listed].tolist() for column in (stages, sizes, total, frequencies))
    return [
        Mistake(
            hand=_hand_name(ROWS[ROW[where]], stage_bits, cards, possible[ROW[where]]),
            upcard=card_name(column + 1),
            played=ACTIONS[action],
            best=ACTIONS[better],
            cost=group_cost,
            frequency=group_frequency,
            example=_example_cards(where),
            decision=(where, column),
        )
        for (where, column, action, better), stage_bits, cards, group_cost, group_frequency in zip(
            examples, *sums, strict=True
        )
    ]


def score_strategy(strategy: Strategy, solution: Solution) -> Score:
    """Score a strategy exactly in the game that `solution` solves."""
    costs = solution.costs(strategy)
    ev, optimal = solution.best_ev - float(costs.cost.sum()), solution.optimal_ev
    mistakes = _group_mistakes(solution, costs)
    scored = strategy.with_rules(solution.rules)
    return Score(ev, optimal - ev, solution.basic_ev, optimal, mistakes, solution.rules, scored)


def score_results(score: Score) -> dict[str, Any]:
    """Return a score's `ev`, `regret`, `basic_ev` and `optimal_ev` as a dict, for JSON."""
    return {name: getattr(score, name) for name in ("ev", "regret", "basic_ev", "optimal_ev")}


def score_verdict(score: Score, subject: str = "It") -> Verdict:
    """Write a report's headline: what a strategy earns, and how it compares with basic strategy.

    The verdict's tone (good, warning or bad) depends on how far the strategy trails basic strategy.

    Args:
        score: The score.
        subject: How the sentence starts, such as `After 50,000 rounds, q-learning`.
    """
    lead, basic_regret = score.ev - score.basic_ev, score.optimal_ev - score.basic_ev
    gaps = f", with {score.missing_states:,} of its states missing" if score.missing_states else ""
    text = f"{subject} earns exactly {percent(score.ev)} of its bet per round{gaps}. "
    if abs(score.regret) <= _TOLERANCE:
        text += "It plays optimally."
    elif basic_regret <= _TOLERANCE:  # Basic strategy is optimal, so a comparison adds nothing.
        text += f"Its regret is {points(score.regret)} points."
    elif abs(lead) <= _TOLERANCE:
        text += f"It equals printed basic strategy, whose regret is {points(basic_regret)} points."
    else:
        verb = "beats" if lead > 0 else "trails"
        text += (
            f"Its regret is {points(score.regret)} points, so it {verb} "
            f"printed basic strategy, whose regret is {points(basic_regret)}."
        )
    return Verdict(text, next(tone for tone, limit in _TONE_LIMITS.items() if -lead < limit))


def outcomes_text(score: Score) -> Text | None:
    """Write a report's sentence on how often a strategy wins, draws and loses, unless it splits."""
    if score.win is None:
        return None
    return Text(
        f"It wins {score.win:.2%} of rounds, draws {score.draw:.2%} and loses {score.loss:.2%}."
    )


def scores_table(scores: Sequence[tuple[str, Score]]) -> Table:
    """Tabulate each (name, score) pair's expected value, regret and lead over basic strategy."""
    rows = [
        [name, percent(score.ev), points(score.regret), points(score.ev - score.basic_ev)]
        for name, score in scores
    ]
    return Table(["Strategy", "EV, exact", "Regret, points", "Over basic, points"], rows)


def mistakes_table(score: Score, most: int = 10, visits: Sequence[str] | None = None) -> Table:
    """Make a report's table of a scored strategy's costliest mistakes.

    Args:
        score: The score.
        most: How many mistakes to list.
        visits: An optional extra column. For each listed mistake, text that says how often a
            learner tried the action played and the best action in training.
    """
    header = ["Hand", "Upcard", "Plays", "Best", "Example", "Cost, points", "Per 1,000 rounds"]
    rows = [
        [m.hand, m.upcard, m.played, m.best, m.example, points(m.cost), f"{1000 * m.frequency:.3g}"]
        for m in score.mistakes[:most]
    ]
    if visits is not None:
        header.append("Visits: played / best")
        rows = [[*row, tried] for row, tried in zip(rows, visits, strict=True)]
    return Table(header, rows, text_columns=5)


def mistakes_note(score: Score, most: int = 10) -> Note:
    """Write the note under a table of mistakes: how costs are defined, or that there are none.

    `most` is how many mistakes the table lists. If the score has more, the note says so.
    """
    count = len(score.mistakes)
    if not count:
        return Note("It makes no mistakes.")
    shown = f"These are the {most} costliest of {count:,} mistakes. " if count > most else ""
    return Note(
        f"{shown}A mistake's cost is how often it is made times how much worse it is than the best "
        "action. The costs of all mistakes add up to the regret."
    )


def chart_against_basic(
    solution: Solution,
    strategy: Strategy,
    chart: Chart | None = None,
    basic: Chart | None = None,
    name: str = "learned",
) -> ChartGrid:
    """Lay out a strategy's chart beside basic strategy, and mark each difference by its cost.

    A cell that can never be played, such as one against an upcard that the deck lacks, is not
    marked. For the marked chart alone, replace the result's `reference` with None.

    Args:
        solution: The solution of the game's full shoe.
        strategy: The strategy, whose mistakes give the costs.
        chart: The chart to show for the strategy. By default, each cell is what the strategy does
            with most of that cell's hands.
        basic: The chart to compare with. By default, the solution's basic strategy.
        name: What to call the strategy in the panels' titles.
    """
    rules = solution.rules
    chart, basic = chart or chart_of(strategy, rules), basic or solution.chart
    shown = basic.cells | chart.cells
    rows, row_of = rows_by_situation(shown)
    playable, extra_cost = np.zeros((2, len(rows), 10))  # [row, upcard - 1]
    situation, up = np.nonzero(reachable(rules))
    playable[row_of[situation], up] = True
    for sign, play in ((1, strategy), (-1, basic.strategy(rules))):
        costs = solution.costs(play)
        np.add.at(extra_cost, (row_of[costs.situation], costs.up), sign * costs.cost)
    legal_after_hit = int(np.bitwise_or.reduce(house_of(rules).offered()[SIZE > 2], axis=None))

    def code_in(source: Chart, row: Row, upcard: int) -> str:
        """Return the action code, such as `Dh`, of the chart `source` for a row and an upcard.

        If the row is for hands of N or more cards, actions that are legal only on two cards are
        removed from the code.
        """
        code = source.codes(row)[upcard - 1]
        if not row.cards:
            return code
        actions = map(LETTERS.index, code.upper())
        return code_of([*(action for action in actions if legal_after_hit >> action & 1), STAND])

    def marked_cell(row: Row, upcard: int) -> ChartCell:
        code, basic_code = code_in(chart, row, upcard), code_in(basic, row, upcard)
        cell = rows.index(row), upcard - 1
        if code == basic_code or not playable[cell]:
            return ChartCell(code)
        cost = extra_cost[cell]
        mark = next(mark for mark, limit in _MARK_LIMITS.items() if cost < limit)
        effect = f"{'gains' if mark == 'better' else 'costs'} {points(abs(cost))} points"
        return ChartCell(code, mark, f"Basic strategy has {basic_code}. This {effect}.")

    reference = grid_of_rows(shown, lambda row, upcard: ChartCell(code_in(basic, row, upcard)))
    grid = grid_of_rows(shown, marked_cell, solution.shoe)
    return replace(grid, reference=reference.panels, name=name)
