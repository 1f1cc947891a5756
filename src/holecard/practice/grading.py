"""Each answer, judged by the card at the real count, and told to the player."""

import math
from collections.abc import Callable

from holecard.counting.bets.money import figure
from holecard.exact.advice import DECLINE, INSURE, Held
from holecard.game.hands import card_name, cards_name
from holecard.practice import costs
from holecard.practice.card import OwnCard, Ramp
from holecard.practice.missed import Question
from holecard.practice.table import TableView
from holecard.practice.tally import BET, INSURANCE, PLAY, RUNNING, TRUE, Error, Tally, amount
from holecard.report.terminal import print_text

_TIE = 1e-12
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "truncate": math.trunc,
    "round": lambda count: math.floor(count + 0.5),
}


class Grader:
    """It never tells the count after a right choice."""

    def __init__(self, card: OwnCard, table: TableView, tally: Tally) -> None:
        self.card, self.table, self.tally = card, table, tally

    def _at(self, for_bets: bool = False) -> str:
        return f" at {self.table.count_words(for_bets)}" if self.card.system else ""

    def _right(self, kind: str, words: str = "Right.") -> None:
        self.tally.note(kind, True)
        print_text(words, "green")

    def _wrong(self, kind: str, question: Question, answer: str, loss: float, bet: float) -> None:
        """The `loss` is for each unit of the `bet`."""
        known = kind == INSURANCE or costs.is_known(self.card, self.table)
        self.tally.note(kind, False, Error(kind, question, answer, loss * bet, known))
        right = question.right[0]
        effect = "costs" if loss * bet >= 0 else "happens to gain"
        if kind == BET:
            size = amount(abs(loss * bet))
            words = f"Your ramp{self._at(True)}: {right}. Your {answer} {effect} {size}."
        else:
            judge = f"Your card{self._at()}" if self.card.strategy else "Best"
            choice = "insurance" if answer == INSURE else "refusal" if answer == DECLINE else answer
            words = f"{judge}: {right}. Your {choice} {effect} {abs(loss):.2%} of the bet."
        print_text(words, "red")

    def bet(self, ramp: Ramp, bet: float) -> None:
        count = self.table.count(for_bets=True)
        if ramp.allows(bet, count):
            return self._right(BET)
        right = ramp.bet(count)
        question = Question(text=f"The bet{self._at(True)}", right=(figure(right),))
        self._wrong(BET, question, figure(bet), costs.edge(self.card, self.table), right - bet)

    def insurance(self, answer: str, bet: float) -> None:
        value = costs.insurance_value(self.card, self.table)
        insures = self.card.insures(self.table.count()) if self.card.strategy else value > _TIE
        right = INSURE if insures else DECLINE
        if answer == right:
            return self._right(INSURANCE)
        text = f"Insurance with {cards_name(self.table.held().cards)}{self._at()}"
        question = Question(text=text, choices=(INSURE, DECLINE), right=(right,))
        self._wrong(INSURANCE, question, answer, value if insures else -value, bet)

    def play(self, held: Held, choices: list[str], answer: str, bet: float) -> None:
        card, table = self.card, self.table
        if card.strategy:
            right = card.plays(table.situation, table.upcard, table.count())
            if answer in right:
                return self._right(PLAY)
        values = costs.play_values(card, table, held)
        if not card.strategy:
            right = [action for action in choices if values[action] >= max(values.values()) - _TIE]
            if answer in right:
                return self._right(
                    PLAY, f"Right: to {answer} is best, worth {values[answer]:+.2%}."
                )
        comma = "," * bool(held.split_card or held.doubled)
        text = f"{held}{comma} against {card_name(table.upcard)}{self._at()}"
        question = Question(text=text, choices=tuple(choices), right=tuple(right))
        self._wrong(PLAY, question, answer, values[right[0]] - values[answer], bet)

    def _quizzed(self, kind: str, is_right: bool, truth: str) -> None:
        self.tally.note(kind, is_right)
        print_text("Right." if is_right else f"No: it is {truth}.", "green" if is_right else "red")

    def running_count(self, answer: float) -> None:
        running = self.table.running_count()
        self._quizzed(RUNNING, abs(answer - running) < 1e-9, f"{running:+g}")

    def true_count(self, answer: float) -> None:
        """An answer with decimals is rounded as the card rounds."""
        count, rounding = self.table.count(), self.table.system.rounding
        division = f"{self.table.running_count():+g} / {self.table.decks_left():.3g}"
        truth = f"{count:+d} ({division}, rounding: {rounding})"
        self._quizzed(TRUE, _ROUNDINGS[rounding](answer) == count, truth)
