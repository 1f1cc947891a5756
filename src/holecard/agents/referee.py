"""The luck of rounds that someone else's agent played, through someone else's wrappers.

Each round is played again on a twin table that nobody else can touch, and luck is read there. If
the twin ever sees other cards, the game is not the one whose chances we know: luck then stays in.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.game.count import COUNTS
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.shoe import open_round
from holecard.game.situations import observations, unique_rows
from holecard.game.table import TABLE, act, begin, deal
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    SHOE_ACCUMULATOR,
    RunningSums,
    close_shoe,
    new_accumulator,
    prepare_round,
    record_round,
    round_control_variates,
)
from holecard.simulation.control_variates import ValueBaseline, value_baseline
from holecard.strategy.strategy import Strategy

# Each round goes into four sets of books: for a bet of one and as staked, without luck and with it.
_FLAT, _STAKED, _FLAT_REAL, _STAKED_REAL = range(4)
_KINDS = 4
_FIRST_LESSON = 128  # Rounds before the estimate first follows the agent's own play.
_TOO_LUCKY = 6  # Standard errors. Whoever has such luck knows cards that are not in view.


@kernel
def _replay(twin: Record, table: Record, choices: Array) -> bool:
    """Whether the same choices bring the same round."""
    deal(twin)
    begin(twin)
    for nth in range(table.moved):
        move = table.moves[nth]
        if twin.over or twin.situation != move.situation:
            return False
        choices[twin.situation, twin.upcard - 1, move.action] += 1
        act(twin, move.action)
    ours, theirs = twin.shoe, table.shoe
    same = twin.over and table.over and twin.reward == table.reward
    same &= ours.top == theirs.top and ours.generator.counter == theirs.generator.counter
    for place in range(ours.start, ours.top):
        same &= ours.cards[place] == theirs.cards[place]
    return bool(same)


@called_kernel
def _settle(
    octets: tuple[Array, Array, Array, Array],
    rounds: Array,
    estimate: ValueBaseline,
    choices: Array,
    bets: Array,
    trusted: bool,
) -> tuple[bool, float]:
    """Gives whether the game is still to be trusted, and the luck of the last round."""
    tables, twins = octets[0].view(TABLE), octets[1].view(TABLE)
    accounts, books = octets[2].view(SHOE_ACCUMULATOR), octets[3].view(ACCUMULATOR)
    luck = 0.0
    for nth in range(len(rounds)):
        env, place, bet, insured, left = rounds[nth]
        table, twin, first = tables[env], twins[env], env * (_KINDS + 1)
        luck = drift = 0.0
        if trusted:
            shoe_account = accounts[first + _KINDS]  # It follows the cards, and holds no totals.
            open_round(twin.shoe)
            prepare_round(shoe_account, books[_FLAT], twin, estimate, left)
            trusted = _replay(twin, table, choices)
            if trusted:
                luck, drift = round_control_variates(shoe_account, twin, estimate, insured > 0)
        won = table.reward + insured * insurance_payoff(table.dealer.hand)
        bets[place] += bet
        for kind in range(_KINDS):
            account, fair = accounts[first + kind], kind < _FLAT_REAL
            stake = bet if kind in (_STAKED, _STAKED_REAL) else 1
            if table.shoe.start == 0 and not table.shoe.ran_dry:
                close_shoe(account, books[kind])
            record_round(
                account, books[kind], place, stake * won, fair * stake * luck, fair * drift
            )
    return trusted, luck


@called_kernel
def _close(accounts: Array, books: Array) -> None:
    for first in range(0, len(accounts), _KINDS + 1):
        for kind in range(_KINDS):
            close_shoe(accounts[first + kind], books[kind])


class Entries(NamedTuple):
    books: Array  # [kind]
    bets: Array  # Their sum, by count.

    def plus(self, other: "Entries") -> "Entries":
        return Entries(self.books + other.books, self.bets + other.bets)

    def ledgers(self, fair: bool) -> tuple[RunningSums, RunningSums]:
        """For a bet of one, and for the agent's own."""
        flat, staked = (_FLAT, _STAKED) if fair else (_FLAT_REAL, _STAKED_REAL)
        return RunningSums(self.books[flat]), RunningSums(self.books[staked])

    @property
    def too_lucky(self) -> bool:
        fair, real = RunningSums(self.books[_FLAT]), RunningSums(self.books[_FLAT]).real
        luck = real.total - fair.adjusted_sums[:, 1].sum()
        return bool(luck**2 > _TOO_LUCKY**2 * (real.squares + real.rounds))


def no_entries() -> Entries:
    return Entries(np.tile(new_accumulator(), (_KINDS, 1)), np.zeros(len(COUNTS)))


class Referee:
    """The estimate starts from `guess` and follows the agent's past play. It asks nothing."""

    def __init__(self, rules: Rules, guess: Strategy, tables: int = 1) -> None:
        self.rules, self.strategy = rules, guess.extended_to(rules)
        self.trusted, self.rounds = True, 0
        self.twins = np.zeros(tables, TABLE)
        self._guess, self._estimate = self.strategy.probabilities, value_baseline(guess, rules)
        self._choices, self._next_lesson = np.zeros(self._guess.shape), _FIRST_LESSON
        self._accounts, self._entries = (
            np.zeros(tables * (_KINDS + 1), SHOE_ACCUMULATOR),
            no_entries(),
        )
        self._octets = self.twins.view(np.uint8), self._accounts.view(np.uint8)

    def sit_down(self, tables: Array) -> None:
        """At copies of these tables, whose shoes are fresh."""
        self.twins.view(np.uint8)[: tables.nbytes] = tables.view(np.uint8)

    def settle(self, table_octets: Array, rounds: Array) -> float:
        """Enter rounds that have just ended, and give the luck of the last.

        A row is the table, the count's place, the bet, whether insured, and the rounds left.
        """
        books, bets = self._entries
        octets = table_octets, *self._octets, books.ravel().view(np.uint8)
        self.trusted, luck = _settle(
            octets, rounds, self._estimate, self._choices, bets, self.trusted
        )
        self.rounds += len(rounds)
        return luck

    @property
    def lesson_is_due(self) -> bool:
        return self.trusted and self.rounds >= self._next_lesson

    def learn(self) -> None:
        """Only between shoes, since the drift within one is measured by one estimate."""
        rows = observations(self.rules, "total")[:, 0]
        first, which = unique_rows(rows)  # Hands that look alike are taken to be played alike.
        pooled = np.zeros((len(first), *self._choices.shape[1:]))
        np.add.at(pooled, which, self._choices[: len(rows)])
        self.strategy = Strategy.weighted(pooled[which] + 1e-6 * self._guess[: len(rows)])
        self._estimate = value_baseline(self.strategy, self.rules)
        self._next_lesson = 2 * self.rounds

    def close(self) -> Entries:
        """What has been entered since the last time."""
        entries, self._entries = self._entries, no_entries()
        _close(self._accounts, entries.books.ravel().view(ACCUMULATOR))
        return entries
