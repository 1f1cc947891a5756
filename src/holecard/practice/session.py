"""A practice session and a drill, with no input or output of their own.

Each is a `Dialogue`, which any front end can drive one answer at a time:

    while session.prompt:
        show(session.take_messages(), session.prompt)
        session.answer(read())      # InputError means that the same prompt still stands.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from holecard._util.errors import InputError
from holecard._util.validation import check
from holecard.counting.betting import Amount, format_amount
from holecard.envs.handle import RoundState
from holecard.envs.render import VisibleHand, as_text, visible_hands
from holecard.exact.advice import DECLINE, INSURE, pays_even_money
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.hands import ACE, NATURAL, card_name, cards_name, hand_of
from holecard.game.house import insurance_payoff
from holecard.game.rules import MAX_HANDS
from holecard.game.shoe import cut_card_is_out, open_round
from holecard.game.table import deal
from holecard.practice.card import PracticeCard, PracticeRamp
from holecard.practice.results import (
    Error,
    MissedHands,
    Question,
    QuestionKind,
    SessionResults,
    format_cost,
)
from holecard.practice.table import PracticeTable

MessageKind = Literal["heading", "shuffle", "table", "tray", "text", "detail", "right", "wrong"]
Returned = TypeVar("Returned")

QUIZ_EVERY = 5  # The default mean number of rounds between two quizzes of the count.
KEYS = {  # Each choice's key, and its meaning for the help.
    "stand": ("s", "take no more cards"),
    "hit": ("h", "take a card"),
    "double": ("d", "double the bet, and take exactly one more card"),
    "surrender": ("r", "give up the hand, and lose half of the stake"),
    "split": ("p", "play the pair as two hands, with a bet on each"),
    "insure": ("y", "bet half as much again, at 2 to 1, that the dealer has blackjack"),
    "decline": ("n", "take no insurance; a play, such as s or h, declines it too"),
}
_TIE = 1e-12
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "truncate": math.trunc,
    "round": lambda count: math.floor(count + 0.5),
}


class Message(NamedTuple):
    """A piece of output for the practising player, such as a heading or feedback on an answer.

    `kind` lets the front end choose a style. A message of the kind "table" shows the cards, and
    also has them as data in `hands`, for a front end that draws them.
    """

    kind: MessageKind
    text: str
    hands: Sequence[Sequence[VisibleHand]] = ()


class Decision(NamedTuple):
    """A choice of action or of insurance that the practising player faces.

    Attributes:
        text: The situation in words, such as "10,6 against 10".
        values: Returns each choice's exact value, in bets. It is slow, so it is called only if
            needed. It must be called before the choice is made, since it reads the table.
        place: For a choice of action, its index in a strategy's arrays, as (situation number,
            upcard - 1). None for insurance.
    """

    text: str
    values: Callable[[], dict[str, float]]
    place: tuple[int, int] | None = None


class Prompt(NamedTuple):
    """A question that is waiting for the player's answer.

    Attributes:
        kind: What is asked for: "bet", "play", "insurance", "running_count", "true_count", or
            "deal" to start the next round.
        choices: The answers to offer. If there are none, the answer is a number.
        also_accepted: Answers that are valid but not listed. When insurance is offered, the player
            may answer with an action such as "hit", which declines it, as at a real table.
        usual_bet: The bet that an empty answer makes.
        limits: The table's minimum and maximum bet.
        decision: The situation and the value of each choice, for a play or insurance in a session.
    """

    kind: QuestionKind | Literal["deal"]
    choices: tuple[str, ...] = ()
    also_accepted: Sequence[str] = ()
    usual_bet: float | None = None
    limits: tuple[float, float] | None = None
    decision: Decision | None = None

    def parse(self, text: str) -> str | float:
        """Return the choice or number that the player's typed `text` means, or raise InputError."""
        text = text.strip().lower().replace("−", "-")
        if self.choices:
            if text not in (*self.choices, *self.also_accepted):
                raise InputError("That is not one of the choices here.")
            return text
        if self.kind == "bet":
            return self._parse_bet(text)
        if not re.fullmatch(r"[-+]? ?(\d{1,6}\.?\d*|\.\d+)", text):
            raise InputError("Give a number such as 3, -2 or 1.5.")
        return float(text.replace(" ", ""))

    def _parse_bet(self, text: str) -> float:
        if not text and self.usual_bet is not None:
            return self.usual_bet
        if re.fullmatch(r"\W?0+(\.0*)?", text):
            return 0.0
        try:
            bet: float = check("bet", text, Amount)
        except InputError:
            raise InputError("Give an amount, or 0 to sit out.") from None
        least, most = self.limits or (bet, bet)
        if bet < least:
            raise InputError(f"The table takes at least {format_amount(least)}.")
        if bet > most:
            raise InputError(f"The table takes at most {format_amount(most)}.")
        return bet


# Part of a dialogue: it yields each prompt, and is sent the parsed answer.
Script = Generator[Prompt, Any, Returned]


class Dialogue:
    """An exchange of questions and answers with a player, which any front end can drive.

    The front end shows `take_messages()` and `prompt`, passes the player's reply to `answer`, and
    repeats.

    Args:
        script: A generator that yields each prompt, and is sent the parsed answer.

    Attributes:
        prompt: The question that is waiting, or None once the dialogue has ended.
    """

    def __init__(self, script: Script[None]) -> None:
        self._messages: list[Message] = []
        self._script = script
        self.prompt: Prompt | None = next(script, None)

    def answer(self, text: str) -> None:
        """Answer the prompt, and continue to the next one.

        Raises:
            InputError: If the answer does not fit the prompt. Nothing has changed.
        """
        if self.prompt is None:
            raise InputError("There is nothing left to answer.")
        answer, self.prompt = self.prompt.parse(text), None
        with suppress(StopIteration):
            self.prompt = self._script.send(answer)

    def take_messages(self) -> list[Message]:
        """Return the messages that are waiting to be shown to the player, and clear them."""
        messages, self._messages = self._messages, []
        return messages

    def _say(self, kind: MessageKind, text: str) -> None:
        self._messages.append(Message(kind, text))


class Session(Dialogue):
    """A practice session: it deals round after round, and grades each of the player's choices.

    The player is asked to bet, insure and play, and now and then is quizzed on the count. The
    feedback on a right answer never reveals the count.

    Args:
        card: The strategy card, the right bets and plays, that the player is graded against.
        rng: Seeds the shoe and spaces the quizzes.
        quiz_every: The mean number of rounds between two quizzes, or 0 for none.
        ask_to_deal: Whether to wait for the answer "deal" after a round, if no bet is asked for. A
            front end that shows one round at a time needs this pause.

    Attributes:
        table: The cards and the count.
        results: The totals so far.
    """

    def __init__(
        self,
        card: PracticeCard,
        rng: np.random.Generator,
        quiz_every: int = QUIZ_EVERY,
        ask_to_deal: bool = False,
    ) -> None:
        self.card, self._rng, self._quiz_every = card, rng, quiz_every
        self.table, self.results = PracticeTable(card, rng), SessionResults(card)
        self._basic = solution_of(card.rules).basic  # How the other players play.
        self._bet = min(filter(None, card.ramp.steps.values())) if card.ramp else 1.0
        self._announced_shuffles, self._ask_to_deal = -1, ask_to_deal
        self._schedule_quiz()
        super().__init__(self._rounds())

    def _rounds(self) -> Script[None]:
        table = self.table
        while True:
            open_round(table.shoe)
            if self._was_shuffled():
                start = f" The running count is {table.running_count():+g}."
                self._say("shuffle", "The shoe is shuffled." + start * bool(self.card.system))
            self._say("heading", f"Round {self.results.rounds + 1}")
            if self.card.ramp:
                yield from self._ask_bet(self.card.ramp)
            deal(table.record)
            answer = ""
            if table.upcard == ACE and self._bet:
                answer = yield from self._ask_insurance()
            state, insured = table.handle.begin(), answer == INSURE
            while not state.over:
                action = yield from self._next_action(state, answer)
                state, answer = table.handle.step(action), ""
            self._settle(insured)
            if self.card.system and self._quiz_every:
                yield from self._quiz()
            if self._ask_to_deal and not self.card.ramp:
                yield Prompt("deal", ("deal",))

    def _was_shuffled(self) -> bool:
        """Return whether the shoe has been shuffled since the last call."""
        before = self._announced_shuffles
        self._announced_shuffles = int(self.table.shoe["shuffles"])
        return self._announced_shuffles != before and not self.card.rules.infinite

    def _show_table(self, turn: int | None) -> None:
        counting = bool(self.card.system)
        if self._was_shuffled():
            recount = " Count again, from the cards on the table." * counting
            self._say("shuffle", f"The shoe ran out, and the discards are shuffled.{recount}")
        hands = list(visible_hands(self.table.handle, turn, first_is_you=True))
        self._messages.append(Message("table", as_text(hands), hands))
        if counting and turn is not None:
            self._say("tray", self.table.tray())

    def _ask_bet(self, ramp: PracticeRamp) -> Script[None]:
        table = self.table
        self._say("tray", table.tray())
        self._bet = bet = yield Prompt("bet", usual_bet=self._bet, limits=ramp.limits)
        count = table.count(for_bets=True)
        if ramp.accepts(bet, count):
            return self._grade("bet", True)
        right, at_count = ramp.bet(count), table.at_count(for_bets=True)
        question = Question(text=f"The bet{at_count}", right=(format_amount(right),))
        cost = table.edge() * (right - bet)
        self._record_error(Error(question, format_amount(bet), cost), format_cost(abs(cost)))

    def _ask_insurance(self) -> Script[str]:
        """Offer the player insurance, grade the decision, and return the answer.

        The answer is "insure", "decline", or an action such as "hit", which declines insurance too.
        """
        card, table, cards = self.card, self.table, self.table.hand().cards
        self._show_table(0)
        even_money = hand_of(cards) == NATURAL and pays_even_money(card.rules)
        self._say("text", "Even money?" if even_money else "Insurance?")
        decision = Decision(
            f"Insurance with {cards_name(cards)}",
            lambda: {INSURE: table.insurance_value(), DECLINE: 0.0},
        )
        answer: str = yield Prompt("insurance", (INSURE, DECLINE), ACTIONS, decision=decision)
        by_card = [INSURE if card.insures(table.count()) else DECLINE] if card.strategy else []
        self._grade_choice("insurance", decision, INSURE if answer == INSURE else DECLINE, by_card)
        return answer

    def _next_action(self, state: RoundState, answer: str) -> Script[int]:
        """Return the number of the action to take on the hand whose turn it is.

        Other players follow basic strategy. The practising player is asked, and is graded.

        Args:
            state: Whose turn it is, the dealer's upcard and the legal actions.
            answer: The player's reply to an offer of insurance just now, or "". If it was a legal
                action, such as "hit", that is taken without asking again.
        """
        card, table, situation = self.card, self.table, int(self.table.record["situation"])
        if state.turn >= MAX_HANDS or not self._bet:  # It is another player's turn.
            return int(self._basic.actions[situation, state.upcard - 1])
        hand = table.hand(state.turn, state.legal)
        choices = tuple(compress(ACTIONS, MASKS[state.legal]))
        text = hand.against(card_name(state.upcard))
        decision = Decision(text, lambda: table.play_values(hand), (situation, state.upcard - 1))
        if answer not in choices:
            self._show_table(state.turn)
            if hand.doubled:
                rescue = "You may rescue the double: surrender, and lose only the first bet."
                self._say("detail", rescue)
            answer = yield Prompt("play", choices, decision=decision)
        by_card = card.plays(situation, state.upcard, table.count()) if card.strategy else []
        self._grade_choice("play", decision, answer, by_card)
        return ACTIONS.index(answer)

    def _grade_choice(
        self, kind: QuestionKind, decision: Decision, answer: str, by_card: list[str]
    ) -> None:
        """Grade the practising player's choice of action or of insurance, and give feedback.

        Args:
            kind: "play" for an action such as hit or stand, or "insurance".
            decision: The situation, and the value of each choice.
            answer: The player's choice.
            by_card: The choices that the player's strategy card prescribes. If it is empty, the
                choices with the best exact value are right.
        """
        if answer in by_card:
            return self._grade(kind, True)
        values = decision.values()
        best = max(values.values())
        right = by_card or [choice for choice in values if values[choice] >= best - _TIE]
        if answer in right:
            feedback = f"Right: to {answer} is best, at {best:+.2%} of the bet."
            return self._grade(kind, True, feedback)
        text = decision.text + self.table.at_count()
        question = Question(text=text, choices=tuple(values), right=tuple(right))
        loss = values[right[0]] - values[answer]
        self._record_error(Error(question, answer, loss * self._bet), f"{abs(loss):.2%} of the bet")

    def _settle(self, insured: bool) -> None:
        side_bet = self._bet * insurance_payoff(hand_of(self.table.handle.dealer())) * insured
        won = self._bet * float(self.table.record["reward"]) + side_bet
        self.results.add_round(won)
        if not self._bet:
            self._say("text", "You sit out, and another player has your seat.")
        self._show_table(None)
        insurance = f" (insurance {side_bet:+,.10g})" * insured
        total = self.results.winnings
        self._say("text", f"This round {won:+z,.10g}{insurance}, in all {total:+,.10g}.")

    def _schedule_quiz(self) -> None:
        gap = self._quiz_every and int(self._rng.integers(1, 2 * self._quiz_every))
        self._next_quiz = self.results.rounds + gap

    def _quiz(self) -> Script[None]:
        """Quiz the player on the running and true count, if a quiz is due or the shoe has ended."""
        table, shoe_is_over = self.table, cut_card_is_out(self.table.shoe)
        if self.results.rounds < self._next_quiz and not shoe_is_over:
            return
        self._schedule_quiz()
        running = table.running_count()
        is_right = abs((yield Prompt("running_count")) - running) < 1e-9
        self._grade("running_count", is_right, "Right." if is_right else f"No: it is {running:+g}.")
        if table.balanced and not shoe_is_over:
            self._say("tray", table.tray())
            count, rounding = table.count(), table.system.rounding
            is_right = _ROUNDINGS[rounding]((yield Prompt("true_count"))) == count
            truth = f"{count:+d} ({running:+g} / {table.decks_left():.3g}, rounding: {rounding})"
            self._grade("true_count", is_right, "Right." if is_right else f"No: it is {truth}.")

    def _grade(self, kind: QuestionKind, is_right: bool, feedback: str = "Right.") -> None:
        self.results.add_answer(kind, is_right)
        self._say("right" if is_right else "wrong", feedback)

    def _record_error(self, error: Error, size: str) -> None:
        """Add an error to the session's results, and tell the player the right answer and the cost.

        Args:
            error: The question, the player's wrong answer and its expected cost.
            size: The cost as text for the message, without a sign, such as "1.20% of the bet".
        """
        question, answer, cost = error
        self.results.errors.append(error)
        at_count = self.table.at_count(for_bets=question.kind == "bet")
        judge = f"Your card{at_count}" if self.card.strategy else "Best"
        effect = "costs" if cost >= 0 else "happens to gain"
        feedback = f"{judge}: {question.right[0]}. Your answer, {answer}, {effect} {size}."
        self._grade(question.kind, False, feedback)


class Drill(Dialogue):
    """A drill that asks the questions missed in practice again, until each is answered right.

    They come in a random order. One that is missed again goes to the back of the queue.

    Attributes:
        waiting: The questions that have not yet been answered right.
        asked: The number of answers so far.
        wrong: How many of them were wrong.
    """

    def __init__(self, missed: MissedHands, rng: np.random.Generator) -> None:
        order = rng.permutation(len(missed.questions))
        self.waiting = deque(missed.questions[position] for position in order)
        self.asked = self.wrong = 0
        super().__init__(self._questions())

    def _questions(self) -> Script[None]:
        while self.waiting:
            question = self.waiting[0]
            self._say("heading", f"Drill, {len(self.waiting)} to go")
            self._say("text", f"{question.text}.")
            answer = yield Prompt(question.kind, question.choices)
            self.asked += 1
            if (answer if question.choices else format_amount(answer)) in question.right:
                self.waiting.popleft()
                self._say("right", "Right.")
            else:
                self.wrong += 1
                self.waiting.rotate(-1)
                self._say("wrong", f"No: {question.right[0]}. It will come again.")

    def as_json(self) -> dict[str, int]:
        """Return how many answers the player gave, how many were wrong, and the questions left."""
        return {"asked": self.asked, "wrong": self.wrong, "left": len(self.waiting)}

    def summary(self) -> str:
        """Return a sentence that says how many answers were right and how many questions remain."""
        right = self.asked - self.wrong
        return f"Drill: {right} of {self.asked} answers right, {len(self.waiting)} left to learn."
