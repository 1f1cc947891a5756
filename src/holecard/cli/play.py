"""The command `play`: the terminal's input and output for a practice session."""

import io
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from holecard._util.errors import InputError
from holecard._util.process import print_error
from holecard._util.validation import Seed, check
from holecard.cli.options import RULE_FLAGS, Json, Options, flags_of, with_flags
from holecard.cli.output import print_json
from holecard.counting.betting import Betting, format_amount
from holecard.counting.count import CountOptions
from holecard.game.count import SystemOptions
from holecard.practice.card import practice_card
from holecard.practice.results import MissedHands
from holecard.practice.session import KEYS, QUIZ_EVERY, Dialogue, Drill, Prompt, Session
from holecard.report.blocks import Text
from holecard.report.progress import progress_bar
from holecard.report.terminal import print_report, print_text
from holecard.storage.folder import new_path

_COUNT_OPTIONS = *SystemOptions.model_fields, "indices", "top", "others"
_BET_OPTIONS = "ramp", "spread", "min_bet", "max_bet", "chip", "rounds_per_hour"
_STYLES = {
    "heading": "bold",
    "shuffle": "bold yellow",
    "tray": "dim",
    "detail": "dim",
    "right": "green",
    "wrong": "red",
}
_SPELLINGS = {key: choice for choice, (key, _) in KEYS.items()}
_SPELLINGS |= {"yes": "insure", "i": "insure", "no": "decline"}
_NUMBER_HELP = {
    "bet": "Type an amount, Enter for the one in brackets, or 0 to sit this round out.",
    "running_count": "Type the count after the shuffle, plus the tags of all the cards since.",
    "true_count": "Type the running count divided by the decks left.",
}
_QUIT = "q", "quit", "exit"


@with_flags(
    counting=flags_of(CountOptions, "Counting", only=_COUNT_OPTIONS),
    betting=flags_of(Betting, "Bets and money", only=_BET_OPTIONS),
    rules=RULE_FLAGS,
)
def play(
    card: str | None = None,
    /,
    *,
    quiz_every: int | None = None,
    out: Path | None = None,
    drill: Path | None = None,
    seed: int | None = None,
    json: Json = False,
    counting: Options,
    betting: Options,
    rules: Options,
) -> None:
    """Practise blackjack in the terminal, and be told what each mistake costs.

    Your bets, actions and counts are checked against a strategy card. With no strategy card and no
    counting system, each action is checked against optimal play. Type ? for help.

    Args:
        card: The strategy that you are graded against: a chart, basic, or a folder made by count,
            indices or train, whose rules, system, indices and bets are then used.
        quiz_every: The mean number of rounds between quizzes of the count. Default: 5. 0 for none.
        out: The file that missed hands are added to. Default: a new one in runs/.
        drill: A file of missed hands to be asked again, in place of playing rounds.
        seed: The random seed. The same seed deals the same shoes.
    """
    rng = np.random.default_rng(check("seed", seed, Seed | None))
    options = counting | betting
    if drill:
        if card or options or rules or out or quiz_every is not None:
            raise InputError("A drill's file holds its game and card. Leave out the other options.")
        return _drill_from_file(MissedHands.read(drill), rng, json)
    check("quiz_every", quiz_every, Annotated[int, Field(ge=0, le=1000)] | None)
    with progress_bar("Preparing the card") as progress:
        own_card = practice_card(card, rules, options, progress)
        if quiz_every and not own_card.system:
            raise InputError("There is no count to quiz without a system. Give --system too.")
        session = Session(own_card, rng, QUIZ_EVERY if quiz_every is None else quiz_every)
    if out:
        session.results.missed().already_in(out)  # Refuse the file now, not after the session.
    _practise(session, rng, out, json)


def _practise(session: Session, rng: np.random.Generator, out: Path | None, json: bool) -> None:
    description, results = session.card.description, session.results
    with _terminal(json, description):
        try:
            _converse(session, description)
        finally:
            missed = results.missed()
            path = _save(missed, out) if missed.questions else None
            drill = Drill(missed, rng)
        if missed.questions and _wants_drill(len(missed.questions)):
            _converse(drill, description)
    if json:
        game = {"rules": missed.rules, "card": missed.card}
        return print_json(results.as_json() | {"drill": drill.as_json(), "out": path} | game)
    blocks = [*results.report(), Text(drill.summary() if drill.asked else "")]
    if path:
        command = f"holecard play --drill {shlex.quote(str(path))}"
        blocks.append(Text(f"To drill them another day: {command}"))
    print_text()
    print_report(blocks)


def _drill_from_file(missed: MissedHands, rng: np.random.Generator, json: bool) -> None:
    drill = Drill(missed, rng)
    with _terminal(json, missed.card):
        _converse(drill, missed.card)
    if json:
        print_json({"drill": drill.as_json(), "rules": missed.rules, "card": missed.card})
    else:
        print_text(f"\n{drill.summary()}", "bold")


def _save(missed: MissedHands, out: Path | None) -> Path | None:
    path = out or new_path("play").with_suffix(".json")
    try:
        missed.add_to(path)
    except (InputError, OSError) as error:  # The session's results must still be printed.
        print_error(f"The missed hands were not saved. {error}")
        return None
    return path


@contextmanager
def _terminal(json: bool, description: Sequence[str]) -> Iterator[None]:
    """Set up the terminal for a practice session or a drill, which runs inside the `with` block.

    It prints an introduction first. Ctrl-C or the end of input ends the block without an error.

    Args:
        json: Whether standard output is reserved for JSON. The game then prints to standard error.
        description: The introduction: lines that describe the rules and the strategy to follow.
    """
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with redirect_stdout(sys.stderr) if json else nullcontext():
        print_text("\n".join([*description, "Type ? for help, and q to quit."]), "dim")
        try:
            yield
        except (EOFError, KeyboardInterrupt):
            print_text()


def _converse(dialogue: Dialogue, description: Sequence[str]) -> None:
    """Run a practice session or a drill in the terminal, until it ends or the player quits.

    Args:
        dialogue: The session or the drill, whose prompts are printed and answered from the
            keyboard.
        description: Lines about the rules and the strategy, shown when the player asks for help.
    """
    while True:
        for kind, text, _ in dialogue.take_messages():
            print_text("\n" * (kind in ("heading", "shuffle")) + text, _STYLES.get(kind, ""))
        prompt = dialogue.prompt
        if prompt is None or (answer := _read_line(_prompt_text(prompt))) in _QUIT:
            return
        if answer in ("?", "help"):
            _print_help(prompt, description)
            continue
        try:
            dialogue.answer(_SPELLINGS.get(answer, answer))
        except InputError as error:
            if dialogue.prompt is None:  # The game failed, and not the answer.
                raise
            print_text(f"{error} Type ? for help.")


def _wants_drill(questions: int) -> bool:
    print_text(f"\nDrill the {questions} that you missed?")
    while (answer := _read_line("y yes, n no?")) not in ("y", "yes", "n", "no", *_QUIT):
        print_text("Type y to be asked them again now, or n to finish.")
    return answer in ("y", "yes")


def _prompt_text(prompt: Prompt) -> str:
    if prompt.choices:
        return ", ".join(f"{KEYS[choice][0]} {choice}" for choice in prompt.choices) + ", q quit?"
    if prompt.usual_bet is not None:
        return f"Bet [{format_amount(prompt.usual_bet)}]?"
    return f"{prompt.kind.replace('_', ' ').capitalize()}?"


def _print_help(prompt: Prompt, description: Sequence[str]) -> None:
    print_text("\n".join(description), "dim")
    for choice in prompt.choices:
        key, meaning = KEYS[choice]
        print_text(f"  {key}  {choice}: {meaning}")
    if not prompt.choices:
        print_text(f"  {_NUMBER_HELP[prompt.kind]}")
    print_text("  q  quit, and see your results")


def _read_line(prompt: str) -> str:
    if sys.stdout.isatty():
        prompt = textwrap.fill(prompt, max(shutil.get_terminal_size().columns - 4, 10))
    print(prompt, end=" ", flush=True)
    if not (line := sys.stdin and sys.stdin.readline()):  # A closed standard input is None.
        raise EOFError
    answer = line.strip().lower()
    if not (sys.stdin.isatty() and sys.stdout.isatty()):  # No terminal has echoed the answer.
        print_text(answer[:80])
    return answer
