"""A game as a Markov decision process, for value iteration and other textbook methods.

This is possible only with an infinite deck and no splits. Otherwise the next state would depend on
more than the current one. The states are found by a breadth-first search from the deal.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.files import as_csv
from holecard.exact.dealer import dealer_outcomes
from holecard.exact.values import State, state_of
from holecard.game.actions import ACTIONS, DOUBLE, ONLY_STAND, STAND, SURRENDER
from holecard.game.hands import NEXT
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.report.blocks import Report, Verdict
from holecard.report.formats import preview_blocks
from holecard.report.html import render_cell


class Transition(NamedTuple):
    """One outcome of an action, as in the `P` of Gymnasium's toy-text environments.

    The next `state` is None if the round has ended.
    """

    probability: float
    state: State | None
    reward: float
    terminated: bool


class Transitions(NamedTuple):
    """A game's transition table, which `holecard.transitions` returns.

    Attributes:
        start: The probability of each state after the deal.
        P: For each state and legal action, a list of (probability, next state, reward, terminated).

    Example:
        >>> import holecard
        >>> table = holecard.transitions("gymnasium")
        >>> round(sum(table.start.values()), 9)
        1.0
    """

    start: dict[State, float]
    P: dict[State, dict[int, list[Transition]]]

    def __repr__(self) -> str:
        return f"Transitions(start: {len(self.start):,} states, P: {len(self.P):,} states)"

    @property
    def rows(self) -> list[dict[str, object]]:
        """The table as a list of dicts, one for each outcome, which `pandas.DataFrame` takes.

        States are numbered. The rows whose action is `deal` give the start probabilities.
        """
        number: dict[State | None, int] = {state: index for index, state in enumerate(self.P)}
        columns = list(next(iter(self.P)).cells())
        if not any(state.cards for state in self.P):
            columns.remove("cards")
        blank = [None] * len(columns)
        rows: list[list[object]] = [
            [None, *blank, "deal", p, number[state], 0.0] for state, p in self.start.items()
        ]
        for state, actions in self.P.items():
            cells = [number[state], *map(state.cells().get, columns)]
            for action, outcomes in actions.items():
                for p, following, reward, _ in outcomes:
                    rows.append([*cells, ACTIONS[action], p, number.get(following), reward])
        header = ["state", *columns, "action", "probability", "next_state", "reward"]
        return [dict(zip(header, row, strict=True)) for row in rows]

    def to_csv(self) -> str:
        """Format the transition table as CSV, with one line for each outcome of an action.

        Returns:
            CSV text with a header line and the same columns as `rows`.

        Example:
            >>> import holecard
            >>> holecard.transitions("gymnasium").to_csv().startswith("state,")
            True
        """
        rows = self.rows
        return as_csv([*rows[0]], ([*row.values()] for row in rows))

    def report(self) -> Report:
        """Describe the transition table for the terminal, a page or a notebook.

        Returns:
            A report of the first few transitions.

        Example:
            >>> import holecard
            >>> holecard.transitions("gymnasium").report().title
            'Transition table'
        """
        verdict = f"A Markov decision process of {len(self.P):,} states, with rewards in bets."
        moves = [row for row in self.rows if row["action"] != "deal"]
        return Report("Transition table", [Verdict(verdict), *preview_blocks(moves)])

    def _repr_html_(self) -> str:
        return render_cell(self)


class _Node(NamedTuple):
    """An entry in the breadth-first search that lists the states of the Markov decision process.

    Many hands can share a state, so `hand` is the number of one example, from which next states are
    found. `outcomes` is the probability of each way that the dealer's hand can end.
    """

    state: State
    hand: int
    doubled: bool
    outcomes: Array  # The probability of each dealer outcome.


def _start_nodes(rules: Rules, shares: Array) -> list[_Node]:
    """List the states that the deal can produce, from which the search for all states starts.

    Each comes as a `_Node`, whose `outcomes` hold the probability of being dealt that state and of
    the dealer then finishing in each way (17, 18, a bust and so on). They add up to the probability
    of starting in that state. If the dealer's peek has found a natural, the player can only stand.

    Args:
        rules: The game.
        shares: The probability of drawing each card, aces first.
    """
    house = house_of(rules)
    joint = dealer_outcomes(np.array([rules.deck_size * shares]), False, house)[0]
    is_natural = np.arange(house.outcome_count) == house.outcome_count - 1
    dealt: dict[State, _Node] = {}
    for first, second, up in np.ndindex(10, 10, 10):
        hand = int(NEXT[first + 1, second + 1])
        legal, shown = house.offered()[hand, up], house.peek and not house.peek_waits[up]
        for outcomes, actions in (
            (~is_natural, legal),
            (is_natural, ONLY_STAND if shown else legal),
        ):
            if (probability := shares[first] * shares[second] * joint[up] * outcomes).any():
                state = state_of(rules, hand, up + 1, False, actions)
                before = dealt[state].outcomes if state in dealt else 0
                dealt[state] = _Node(state, hand, False, before + probability)
    return list(dealt.values())


def _transitions_from(
    rules: Rules, shares: Array, node: _Node, action: int, queue: list[_Node]
) -> list[Transition]:
    """List the (probability, next state, reward, terminated) outcomes of one action in one state.

    Args:
        rules: The game.
        shares: The probability of drawing each card, aces first.
        node: The state, with an example hand and the probabilities of the dealer's results.
        action: The action taken.
        queue: The states still to be explored. Those that the action can lead to are appended.
    """
    house, upcard = house_of(rules), node.state.upcard
    probabilities: dict[tuple[State | None, float], float] = defaultdict(float)

    def end(outcomes: Array, hand: int, doubled: bool, surrendered: bool = False) -> None:
        paid = house.paid(doubled=doubled, surrendered=surrendered)[hand]
        for probability, reward in zip(outcomes, paid.tolist(), strict=True):
            probabilities[None, reward] += probability

    if action in (STAND, SURRENDER):
        end(node.outcomes, node.hand, node.doubled, action == SURRENDER)
    else:
        live, doubled = node.outcomes.copy(), action == DOUBLE
        live[-1] *= not house.peek  # A delayed peek comes before the card is drawn.
        end(node.outcomes - live, node.hand, False)
        for share, after in zip(shares, NEXT[node.hand, 1:].tolist(), strict=True):
            legal = house.offered(doubled=doubled)[after, upcard - 1]
            if legal == ONLY_STAND:
                end(share * live, after, doubled)
            elif probability := share * live.sum():
                following = state_of(rules, after, upcard, False, legal)
                probabilities[following, 0.0] += probability
                queue.append(_Node(following, after, doubled, live / live.sum()))
    return [
        Transition(float(probability), following, reward, following is None)
        for (following, reward), probability in probabilities.items()
        if probability
    ]


def transitions_of(rules: Rules, shoe: Sequence[int] | None = None) -> Transitions:
    """Express a game as a Markov decision process: its start states and its transition table.

    Cards are drawn with replacement, in the proportions of `shoe` (the number of each card, aces
    first) or, by default, of the rules' deck.

    Raises:
        InputError: The deck is finite, or the rules allow splits.
    """
    if not rules.infinite or rules.max_hands > 1:
        raise InputError(
            "A transition table needs an infinite deck and no splits, or what comes next would "
            "depend on more than the state. Use decks inf and max_hands 1, or the preset gymnasium."
        )
    counts = np.array(shoe or rules.deck)
    shares = counts / counts.sum()
    dealt = _start_nodes(rules, shares)
    start = {node.state: float(node.outcomes.sum()) for node in dealt}
    queue = [node._replace(outcomes=node.outcomes / start[node.state]) for node in dealt]
    table: dict[State, dict[int, list[Transition]]] = {}
    for node in queue:  # The queue grows as draws lead to new states.
        if node.state not in table:
            table[node.state] = {
                a: _transitions_from(rules, shares, node, a, queue) for a in node.state.actions
            }
    return Transitions(start, table)
