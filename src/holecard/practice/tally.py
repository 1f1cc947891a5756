"""How a sitting went: what was asked, what was missed, and what that would cost an hour."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from holecard.counting.bets.money import figure
from holecard.practice.card import OwnCard
from holecard.practice.costs import FEWEST_CARDS
from holecard.practice.missed import Question
from holecard.report.words import Table

PLAY, INSURANCE, BET, RUNNING, TRUE = "play", "insurance", "bet", "running_count", "true_count"
_CHOICES = PLAY, INSURANCE, BET
_NAMES = {
    BET: "Bets",
    PLAY: "Plays",
    INSURANCE: "Insurance",
    RUNNING: "Running count",
    TRUE: "True count",
}
_LISTED = 5


class Error(NamedTuple):
    kind: str
    question: Question
    answer: str
    cost: float  # In expectation, at the bet that was made.
    shoe_known: bool  # If not, the cost is for a full shoe.


def _many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def amount(value: float) -> str:
    return f"{value + 0.0:,.{2 if abs(value) >= 1 else 3}f}"


@dataclass
class Tally:
    card: OwnCard
    rounds: int = 0  # Played to the end.
    graded_rounds: int = 0  # With the last one, if it was left after a choice.
    winnings: float = 0.0
    asked: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)
    errors: list[Error] = field(default_factory=list)  # Of choices. Quizzes have no cost.

    def note(self, kind: str, right: bool, error: Error | None = None) -> None:
        self.asked[kind] += 1
        self.wrong[kind] += not right
        if error:
            self.errors.append(error)
        if kind in _CHOICES:
            self.graded_rounds = self.rounds + 1

    def cost(self, *kinds: str) -> float:
        return sum((error.cost for error in self.errors if error.kind in kinds), 0.0)

    @property
    def choices(self) -> int:
        return sum(self.asked[kind] for kind in _CHOICES)

    @property
    def basis(self) -> int:
        return max(self.rounds, self.graded_rounds)

    @property
    def cost_per_hour(self) -> float | None:
        return self.cost(*_CHOICES) / self.basis * self.card.rounds_per_hour if self.basis else None

    def as_json(self) -> dict[str, Any]:
        graded = {
            kind: {"asked": self.asked[kind], "wrong": self.wrong[kind]}
            | ({"cost": self.cost(kind)} if kind in _CHOICES else {})
            for kind in _NAMES
        }
        errors = [
            {"kind": e.kind, **e.question.model_dump(), "answer": e.answer, "cost": e.cost}
            for e in self.errors
        ]
        return {
            "rounds": self.rounds,
            "winnings": self.winnings,
            "choices": self.choices,
            "mistakes": len(self.errors),
            "cost": self.cost(*_CHOICES),
            "cost_per_hour": self.cost_per_hour,
            "rounds_graded": self.basis,
            "rounds_per_hour": self.card.rounds_per_hour,
            "unit": self.card.unit,
            "graded": graded,
            "errors": errors,
        }

    def table(self) -> Table:
        rows = [
            [
                name,
                f"{self.asked[kind] - self.wrong[kind]} of {self.asked[kind]}",
                amount(self.cost(kind)) if kind in _CHOICES else "",
            ]
            for kind, name in _NAMES.items()
            if self.asked[kind]
        ]
        return Table(["", "Right", "Cost"], rows)

    def costliest(self) -> list[str]:
        worst = sorted(self.errors, key=lambda error: -error.cost)[:_LISTED]
        return [
            f"{e.question.text}: {e.question.right[0]}, not {e.answer}. Cost {amount(e.cost)}."
            for e in worst
        ]

    def _in_unit(self, number: str) -> str:
        return f"{number} in money" if self.card.unit == "money" else f"{number} {self.card.unit}"

    def totals(self) -> str:
        right = "Right choices" if self.card.strategy else "Best choices"
        return (
            f"Rounds: {self.rounds}. Winnings: {self._in_unit(f'{self.winnings:+,.10g}')}. "
            f"{right}: {self.choices - len(self.errors)} of {self.choices}."
        )

    def method(self) -> str:
        shoe = "the cards then unseen" if self.card.system else "your cards and a full shoe"
        words = f"An error's cost is what it lost in expectation, by the solver, for {shoe}."
        if self.card.system and (unknown := sum(not error.shoe_known for error in self.errors)):
            words += (
                f" A full shoe stood in for {_many(unknown, 'error')} "
                f"made with under {FEWEST_CARDS} cards left."
            )
        if any(error.cost < 0 for error in self.errors):
            words += " Below 0 the cards happened to favour it."
        if self.wrong[BET]:
            words += " The risk that a larger bet adds is not priced."
        return words

    def verdict(self) -> str:
        rounds = _many(self.basis, "round")
        if self.cost_per_hour is None:
            return "No round was played, so there is no cost an hour."
        if not self.errors:
            return f"No bet or play was wrong in {rounds}, so errors cost 0 an hour so far."
        effect = "cost" if self.cost_per_hour >= 0 else "happened to gain"
        return (
            f"{_many(len(self.errors), 'error')} {effect} {amount(abs(self.cost(*_CHOICES)))} in "
            f"{rounds}: {self._in_unit(amount(abs(self.cost_per_hour)))} an hour, at "
            f"{figure(self.card.rounds_per_hour)} rounds an hour. That is exact for the errors "
            "made, and no forecast: other rounds will bring others."
        )
