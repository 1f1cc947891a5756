"""The order of a sitting: shuffle, bet, deal, insurance, play, and now and then a quiz."""

from typing import NoReturn

import numpy as np

from holecard.envs.handle import RoundState
from holecard.exact.advice import DECLINE, INSURE
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import ACE, NATURAL, hand_of
from holecard.game.house import insurance_payoff
from holecard.game.rules import MAX_HANDS, Rules
from holecard.practice.asking import ask_bet, ask_count, choose
from holecard.practice.card import OwnCard
from holecard.practice.grading import Grader
from holecard.practice.table import TableView
from holecard.practice.tally import Tally
from holecard.report.terminal import print_text

_RESCUE = "You may rescue the double: surrender, and lose only the first bet."


def _pays_even_money(rules: Rules) -> bool:
    """Whether an insured natural wins one bet, whatever the dealer has."""
    return rules.natural == "casino" and rules.blackjack_pays == 1.5 and not rules.player_21_wins


class Sitting:
    def __init__(self, card: OwnCard, rng: np.random.Generator, quiz_every: int) -> None:
        self.card, self.rng, self.quiz_every = card, rng, quiz_every
        self.table, self.tally = TableView(card, rng), Tally(card)
        self.grader = Grader(card, self.table, self.tally)
        self.basic = solution_of(card.rules).basic
        self.bet = min(filter(None, card.ramp.steps.values())) if card.ramp else 1.0
        self.shuffles = -1  # As last announced.
        self.next_quiz = self._quiz_gap()

    def _quiz_gap(self) -> int:
        return self.quiz_every and int(self.rng.integers(1, 2 * self.quiz_every))

    def run(self) -> NoReturn:
        """Until the player stops it."""
        while True:
            self._open()
            self._play_out(self._insure())
            self._quiz()

    def _open(self) -> None:
        table = self.table
        table.open_round()
        if table.shuffles != self.shuffles and not self.card.rules.infinite:
            start = f" The running count is {table.running_count():+g}." if self.card.system else ""
            print_text(f"\nThe shoe is shuffled.{start}", "bold yellow")
        self.shuffles = table.shuffles
        print_text(f"\nRound {self.tally.rounds + 1}", "bold")
        if ramp := self.card.ramp:
            print_text(table.tray(), "dim")
            self.bet = ask_bet(self.bet, ramp.limits)
            self.grader.bet(ramp, self.bet)
        table.handle.deal()

    def _show(self, turn: int | None) -> None:
        table = self.table
        if table.shuffles != self.shuffles and not self.card.rules.infinite:
            self.shuffles = table.shuffles
            again = " Count again, from the cards on the table." * bool(self.card.system)
            print_text(f"The shoe ran out, and the discards are shuffled.{again}", "bold yellow")
        print_text(table.shown(turn))
        if self.card.system and turn is not None:
            print_text(table.tray(), "dim")

    def _insure(self) -> str:
        """Insure, decline, or a play, which waves insurance off as it does at a table."""
        if self.table.upcard != ACE or not self.bet:
            return DECLINE
        self._show(0)
        natural = hand_of(self.table.held().cards) == NATURAL
        print_text("Even money?" if natural and _pays_even_money(self.card.rules) else "Insurance?")
        answer = choose([INSURE, DECLINE], also=ACTIONS)
        self.grader.insurance(INSURE if answer == INSURE else DECLINE, self.bet)
        return answer

    def _choose(self, now: RoundState, signalled: str) -> int:
        table = self.table
        if now.turn >= MAX_HANDS or not self.bet:
            return int(self.basic.actions[table.situation, now.upcard - 1])
        held = table.held(now.turn, now.legal)
        choices = [ACTIONS[action] for action in np.flatnonzero(MASKS[now.legal])]
        answer = signalled
        if signalled not in choices:
            self._show(now.turn)
            if held.doubled:
                print_text(_RESCUE, "dim")
            answer = choose(choices)
        self.grader.play(held, choices, answer, self.bet)
        return ACTIONS.index(answer)

    def _play_out(self, insurance: str) -> None:
        felt, tally, signalled = self.table.handle, self.tally, insurance
        now = felt.begin()
        while not now.over:
            now, signalled = felt.step(self._choose(now, signalled)), ""
        side_bet = self.bet * insurance_payoff(hand_of(felt.dealer())) * (insurance == INSURE)
        won = self.bet * float(self.table.record["reward"]) + side_bet + 0.0
        tally.rounds, tally.winnings = tally.rounds + 1, tally.winnings + won
        if not self.bet:
            print_text("You sit out, and another player has your seat.")
        self._show(None)
        insured = f" (insurance {side_bet:+,.10g})" * (insurance == INSURE)
        print_text(f"This round {won:+,.10g}{insured}, in all {tally.winnings:+,.10g}.")

    def _quiz(self) -> None:
        """Also at the end of each shoe, while the count still stands."""
        table = self.table
        if not (self.card.system and self.quiz_every):
            return
        if self.tally.rounds < self.next_quiz and not table.cut_card_is_out:
            return
        self.next_quiz = self.tally.rounds + self._quiz_gap()
        print_text()
        self.grader.running_count(ask_count("Running count?"))
        if table.balanced and not table.cut_card_is_out:
            print_text(table.tray(), "dim")
            self.grader.true_count(ask_count("True count?"))
