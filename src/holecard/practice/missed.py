"""The questions that were missed: kept in a file, and drilled until each is answered right."""

import json
from collections import deque
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from holecard._util.errors import InputError
from holecard._util.files import as_json, check_writable, read_text, write_all
from holecard._util.validation import Checked
from holecard.counting.bets.money import figure
from holecard.exact.advice import DECLINE, INSURE
from holecard.game.actions import ACTIONS
from holecard.practice.asking import ask_bet, choose
from holecard.report.terminal import print_text

_CHOICES = {*ACTIONS, INSURE, DECLINE}


class Question(Checked):
    text: str
    choices: tuple[str, ...] = ()  # With none, it asks for a bet.
    right: Annotated[tuple[str, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if self.choices and not set(self.right) <= set(self.choices) <= _CHOICES:
            raise ValueError("should have its right answer among its choices")
        return self


class Missed(Checked):
    """The file. Its answers are those of the `card` that it describes."""

    rules: dict[str, Any]
    card: tuple[str, ...]
    questions: tuple[Question, ...] = ()

    def adding(self, questions: list[Question]) -> "Missed":
        distinct = tuple(dict.fromkeys([*self.questions, *questions]))
        return self.model_copy(update={"questions": distinct})


def read_missed(path: Path) -> Missed:
    text = read_text(path)
    try:
        return Missed(**json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"{path} is not a file of missed hands. Name one that holecard play wrote."
        ) from None


def kept_in(path: Path, fresh: Missed) -> Missed:
    """What the file holds already, if more can be added to it."""
    check_writable(path.parent)
    held = read_missed(path) if path.exists() else fresh
    if (held.rules, held.card) != (fresh.rules, fresh.card):
        raise InputError(f"{path} holds hands missed with another game or card. Name another file.")
    return held


def write_missed(path: Path, missed: Missed) -> None:
    held = kept_in(path, missed).adding([*missed.questions])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_all({path: as_json(held.model_dump(mode="json"))})


class Drill:
    def __init__(self, missed: Missed, rng: np.random.Generator) -> None:
        order = rng.permutation(len(missed.questions))
        self.waiting = deque(missed.questions[place] for place in order)
        self.asked = self.wrong = 0

    def run(self) -> None:
        """A question that is missed again goes to the back."""
        while self.waiting:
            question = self.waiting[0]
            print_text(f"\nDrill, {len(self.waiting)} to go", "bold")
            print_text(f"{question.text}.")
            answer = choose(question.choices) if question.choices else figure(ask_bet())
            self.asked += 1
            if answer in question.right:
                self.waiting.popleft()
                print_text("Right.", "green")
            else:
                self.wrong += 1
                self.waiting.rotate(-1)
                print_text(f"No: {question.right[0]}. It will come again.", "red")

    def as_json(self) -> dict[str, int]:
        return {"asked": self.asked, "wrong": self.wrong, "left": len(self.waiting)}

    def words(self) -> str:
        right = self.asked - self.wrong
        return f"Drill: {right} of {self.asked} answers right, {len(self.waiting)} left to learn."
