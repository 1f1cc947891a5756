"""Questions on the terminal. A bad answer is asked again, and the end of input is a stop."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

from holecard._util.errors import InputError
from holecard._util.validation import check
from holecard.counting.bets.money import Amount, figure
from holecard.exact.advice import DECLINE, INSURE
from holecard.report.terminal import print_text

Answer = TypeVar("Answer")

YES, NO = "yes", "no"
_SPELLINGS = {  # The first is the one that is offered.
    "stand": ("s",),
    "hit": ("h",),
    "double": ("d",),
    "surrender": ("r",),
    "split": ("p",),
    INSURE: ("y", "yes", "i"),
    DECLINE: ("n", "no"),
    YES: ("y",),
    NO: ("n",),
}


class Quit(Exception):
    """The player has had enough, and is still at the keyboard."""


def _ask(prompt: str, read: Callable[[str], Answer]) -> Answer:
    if sys.stdout.isatty():
        prompt = textwrap.fill(prompt, max(shutil.get_terminal_size().columns - 4, 10))
    while True:
        print(prompt, end=" ", flush=True)
        if not (line := sys.stdin and sys.stdin.readline()):  # It is None if it was closed.
            raise EOFError
        answer = line.strip().lower().replace("−", "-")
        if not (sys.stdin.isatty() and sys.stdout.isatty()):  # No terminal has echoed it there.
            print_text(answer[:80])
        if answer in ("q", "quit", "exit"):
            raise Quit
        try:
            return read(answer)
        except InputError as error:
            print_text(str(error))


def choose(choices: Sequence[str], also: Sequence[str] = ()) -> str:
    """One of the `choices`, or of those that are `also` taken though not offered."""

    def read(answer: str) -> str:
        for choice in (*choices, *also):
            if answer in (choice, *_SPELLINGS[choice]):
                return choice
        raise InputError("That is not one of the choices here.")

    offer = ", ".join(f"{_SPELLINGS[choice][0]} {choice}" for choice in choices)
    return _ask(f"{offer}, q quit?", read)


def ask_count(prompt: str) -> float:
    def read(answer: str) -> float:
        if not re.fullmatch(r"[-+]? ?(\d{1,6}\.?\d*|\.\d+)", answer):
            raise InputError("Give a number such as 3, -2 or 1.5, or q to quit.")
        return float(answer.replace(" ", "")) + 0.0

    return _ask(prompt, read)


def ask_bet(usual: float | None = None, limits: tuple[float, float] | None = None) -> float:
    """An empty answer is the `usual` bet, and 0 sits the round out."""

    def read(answer: str) -> float:
        if not answer and usual is not None:
            return usual
        if re.fullmatch(r"\W?0+(\.0*)?", answer):
            return 0.0
        try:
            bet: float = check("bet", answer, Amount)
        except InputError:
            raise InputError("Give an amount, 0 to sit out, or q to quit.") from None
        least, most = limits or (bet, bet)
        if not least <= bet <= most:
            limit = f"least {figure(least)}" if bet < least else f"most {figure(most)}"
            raise InputError(f"The table takes at {limit}.")
        return bet

    return _ask("Bet?" if usual is None else f"Bet [{figure(usual)}]?", read)
