"""The results of a practice session: what the player was asked, and what the errors cost.

The questions that were answered wrongly can be saved in a JSON file, to be drilled later.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from holecard._util.errors import InputError
from holecard._util.files import as_json, check_writable, read_text, write_all
from holecard._util.validation import Checked
from holecard.counting.betting import format_amount
from holecard.exact.advice import DECLINE, INSURE
from holecard.game.actions import ACTIONS
from holecard.practice.card import PracticeCard
from holecard.practice.table import FEWEST_CARDS
from holecard.report.blocks import Block, Note, Report, Table, Text, Verdict
from holecard.report.formats import plural

QuestionKind = Literal["bet", "play", "insurance", "running_count", "true_count"]

_CHOICES: tuple[QuestionKind, ...] = "bet", "play", "insurance"  # Count quizzes have no cost.
_HEADINGS: dict[QuestionKind, str] = {
    "bet": "Bets",
    "play": "Plays",
    "insurance": "Insurance",
    "running_count": "Running count",
    "true_count": "True count",
}
_ERRORS_LISTED = 5
_METHOD = (
    "An error's cost is its exact expected loss: for the cards then unseen if you count and "
    f"{FEWEST_CARDS} or more were left, and otherwise for a full shoe. It is below 0 where the "
    "cards happened to favour the error. The risk that a larger bet adds is not priced. The cost "
    "an hour is not a forecast, since other rounds will bring other errors."
)

# A file identifies its card only by its description, whose wording differs between releases. Two
# descriptions are of the same card if these parts agree, in lower case and without commas.
_CARD_TERMS = (
    r"(?:tags|indices): .*",
    r"(?:other players|rounding|index plays): \w+",
    r"play: (?:.*with no count|the \w+|\w+)",
    r"insurance: (?:never|from [+−]?\d+)",
    r"ramp:(?: (?:sit out|[\d.]+) (?:below|from|at every) [+−]?\w+)+",
    r"running count from \S+|left known [\w ]+|side count",
)


def format_cost(cost: float) -> str:
    """Format a cost with two decimals, or with three if it is below 1."""
    return f"{cost:z,.{2 if abs(cost) >= 1 else 3}f}"


class Question(Checked):
    """A bet, play or insurance decision from a practice session, kept so that it can be drilled.

    Attributes:
        text: The situation, such as "10,6 against 10 at true count +1".
        choices: The possible answers. With none, the question asks for a bet.
        right: The right answers.
    """

    text: str
    choices: tuple[str, ...] = ()
    right: Annotated[tuple[str, ...], Field(min_length=1)]

    @property
    def kind(self) -> QuestionKind:
        """The kind of decision that the question asks for: "bet", "insurance" or "play"."""
        if not self.choices:
            return "bet"
        return "insurance" if INSURE in self.choices else "play"

    @model_validator(mode="after")
    def _check_answerable(self) -> Self:
        if self.choices and not set(self.right) <= set(self.choices) <= {*ACTIONS, INSURE, DECLINE}:
            raise ValueError("should have its right answer among its choices")
        return self


class MissedHands(Checked):
    """The questions that a player got wrong in practice, as saved in a JSON file for later drills.

    Attributes:
        rules: The game.
        card: Sentences that describe the strategy and bets that decided the right answers.
        questions: What was answered wrongly.
    """

    rules: dict[str, Any]
    card: tuple[str, ...]
    questions: tuple[Question, ...] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load a JSON file of questions missed in practice. Any other file raises InputError."""
        text = read_text(path)
        try:
            return cls(**json.loads(text))
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"{path} is not a file of missed hands. Name one that holecard play wrote."
            ) from None

    def already_in(self, path: Path) -> tuple[Question, ...]:
        """Check that these missed questions can be added to `path`, and return those saved there.

        If there is no file yet, this object's questions are returned instead. Raise InputError if
        the folder cannot be written, or if the file's questions were graded under other rules or
        against another strategy.
        """
        check_writable(path.parent)
        saved = self.read(path) if path.exists() else self
        if saved._game_and_card() != self._game_and_card():
            raise InputError(
                f"{path} holds hands missed with another game or card. Name another file."
            )
        return saved.questions

    def _game_and_card(self) -> tuple[dict[str, Any], list[list[str]]]:
        text = "\n".join(self.card).lower().replace(",", "")
        return self.rules, [re.findall(term, text) for term in _CARD_TERMS]

    def add_to(self, path: Path) -> None:
        """Append this object's missed questions to the JSON file at `path`, without duplicates."""
        questions = tuple(dict.fromkeys([*self.already_in(path), *self.questions]))
        merged = self.model_copy(update={"questions": questions})
        path.parent.mkdir(parents=True, exist_ok=True)
        write_all({path: as_json(merged.model_dump(mode="json"))})


class Error(NamedTuple):
    """A wrong bet, play or insurance decision.

    Attributes:
        question: What was asked.
        answer: What the player answered.
        cost: The expected loss, at the bet that was made.
    """

    question: Question
    answer: str
    cost: float


@dataclass
class SessionResults:
    """The running totals of a practice session: rounds, winnings, and right and wrong answers.

    Attributes:
        card: The strategy card, the right bets and plays, that the player is graded against.
        rounds: The rounds that were finished.
        rounds_graded: The same, plus an unfinished round in which a choice was made.
        winnings: What the finished rounds won, in `card.unit`: bets, betting units or money.
        asked: The number of questions of each kind.
        wrong: The number of wrong answers of each kind.
        errors: The wrong bets, plays and insurance decisions, in order.
    """

    card: PracticeCard
    rounds: int = 0
    rounds_graded: int = 0
    winnings: float = 0.0
    asked: Counter[QuestionKind] = field(default_factory=Counter)
    wrong: Counter[QuestionKind] = field(default_factory=Counter)
    errors: list[Error] = field(default_factory=list)

    def add_answer(self, kind: QuestionKind, is_right: bool) -> None:
        """Record that the player answered one question of this kind, and whether it was right."""
        self.asked[kind] += 1
        self.wrong[kind] += not is_right
        if kind in _CHOICES:
            self.rounds_graded = self.rounds + 1

    def add_round(self, winnings: float) -> None:
        """Record one finished round, and add what the player won in it to the total."""
        self.rounds_graded = self.rounds = self.rounds + 1
        self.winnings += winnings

    def cost(self, kind: QuestionKind | None = None) -> float:
        """Return the expected loss from the player's errors so far, in the same unit as `winnings`.

        Args:
            kind: "bet", "play" or "insurance" to include only those errors. None includes all.
        """
        errors = (error for error in self.errors if kind in (None, error.question.kind))
        return sum((error.cost for error in errors), 0.0)

    @property
    def choices(self) -> int:
        """The number of bets, plays and insurance decisions that the player has made so far."""
        return sum(self.asked[kind] for kind in _CHOICES)

    @property
    def cost_per_hour(self) -> float | None:
        """The expected loss per hour from the player's errors, or None before the first choice.

        It is their mean cost per round so far, times the table's rounds per hour.
        """
        if not self.rounds_graded:
            return None
        return self.cost() / self.rounds_graded * self.card.rounds_per_hour

    def missed(self) -> MissedHands:
        """Return the questions that the player got wrong, once each, ready to save for a drill."""
        questions = tuple(dict.fromkeys(error.question for error in self.errors))
        card = self.card
        return MissedHands(rules=card.rules.as_json(), card=card.description, questions=questions)

    def as_json(self) -> dict[str, Any]:
        """Return the practice session's results as JSON data, as `holecard play --json` prints."""
        graded = {
            kind: {"asked": self.asked[kind], "wrong": self.wrong[kind]}
            | ({"cost": self.cost(kind)} if kind in _CHOICES else {})
            for kind in _HEADINGS
        }
        errors = [
            {"kind": question.kind, **question.model_dump(), "answer": answer, "cost": cost}
            for question, answer, cost in self.errors
        ]
        return {
            "rounds": self.rounds,
            "winnings": self.winnings,
            "choices": self.choices,
            "mistakes": len(self.errors),
            "cost": self.cost(),
            "cost_per_hour": self.cost_per_hour,
            "rounds_graded": self.rounds_graded,
            "rounds_per_hour": self.card.rounds_per_hour,
            "unit": self.card.unit,
            "graded": graded,
            "errors": errors,
        }

    def report(self) -> Report:
        """Summarise the session, with its costliest errors and their cost an hour."""
        totals = (
            f"Rounds: {self.rounds}. Winnings: {self.winnings:+,.10g}{self._unit_suffix}. "
            f"Right choices: {self.choices - len(self.errors)} of {self.choices}."
        )
        cost_heading = f"Cost, {self.card.unit}"
        by_kind = [
            [
                heading,
                f"{self.asked[kind] - self.wrong[kind]} of {self.asked[kind]}",
                format_cost(self.cost(kind)) if kind in _CHOICES else "",
            ]
            for kind, heading in _HEADINGS.items()
            if self.asked[kind]
        ]
        by_cost = sorted(self.errors, key=lambda error: -error.cost)
        costliest = [
            [question.text, question.right[0], answer, format_cost(cost)]
            for question, answer, cost in by_cost[:_ERRORS_LISTED]
        ]
        blocks: list[Block | None] = [
            Text(totals),
            Table(["", "Right", cost_heading], by_kind),
            Table(["Costliest errors", "Right", "You", cost_heading], costliest, text_columns=3),
            Note(_METHOD) if self.errors else None,
            self._verdict(),
        ]
        return Report("Practice", blocks)

    @property
    def _unit_suffix(self) -> str:
        return "" if self.card.unit == "money" else f" {self.card.unit}"

    def _verdict(self) -> Verdict:
        rounds, per_hour = plural(self.rounds_graded, "round"), self.cost_per_hour
        if per_hour is None:
            return Verdict("No round was played, so there is no cost an hour.")
        if not self.errors:
            return Verdict(f"No bet or play was wrong in {rounds}.", "good")
        return Verdict(
            f"{plural(len(self.errors), 'error')} cost {format_cost(self.cost())} in {rounds}: "
            f"{format_cost(per_hour)}{self._unit_suffix} an hour, at "
            f"{format_amount(self.card.rounds_per_hour)} rounds an hour.",
            "warning",
        )
