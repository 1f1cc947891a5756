"""From sitting down to the reckoning, however the player leaves."""

import io
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import numpy as np

from holecard._util.errors import InputError
from holecard._util.process import print_error
from holecard.cli.printing import print_json, print_table
from holecard.practice.asking import NO, YES, Quit, choose
from holecard.practice.card import OwnCard
from holecard.practice.missed import Drill, Missed, kept_in, read_missed, write_missed
from holecard.practice.sitting import Sitting
from holecard.practice.tally import Tally
from holecard.report.progress import progress_bar
from holecard.report.terminal import print_text
from holecard.storage.folder import new_path


@contextmanager
def _talking(json: bool) -> Iterator[None]:
    """With JSON on standard output, the game is played on standard error."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with redirect_stdout(sys.stderr) if json else nullcontext():
        yield


def _stays_after(work: Callable[[], object]) -> bool:
    """Do it until it ends or is stopped. False after Ctrl-C or the end of input."""
    try:
        work()
    except Quit:
        return True
    except (EOFError, KeyboardInterrupt):
        print_text()
        return False
    return True


def _saved(missed: Missed, out: Path | None) -> Path | None:
    path = out or new_path("play").with_suffix(".json")
    try:
        write_missed(path, missed)
    except (InputError, OSError) as error:  # The reckoning is still to come.
        print_error(f"The missed hands were not saved. {error}")
        return None
    return path


def _offer(drill: Drill) -> None:
    print_text(f"\nDrill the {len(drill.waiting)} that you missed?")
    if choose([YES, NO]) == YES:
        drill.run()


def _reckon(tally: Tally, drill: Drill, path: Path | None) -> None:
    print_text(f"\n{tally.totals()}", "bold")
    if (table := tally.table()).rows:
        print_table(table)
    for line in tally.costliest():
        print_text(line)
    if drill.asked:
        print_text(drill.words())
    if path:
        print_text(f"To drill them another day: holecard play --drill {shlex.quote(str(path))}")
    if tally.errors:
        print_text(tally.method(), "dim")
    print_text(tally.verdict(), "bold")


def sit_down(
    card: OwnCard, rng: np.random.Generator, quiz_every: int, out: Path | None, json: bool
) -> None:
    missed = Missed(rules=card.rules.as_json(), card=tuple(card.lines))
    if out:
        kept_in(out, missed)
    with progress_bar("Shuffling"):
        sitting = Sitting(card, rng, quiz_every)
    with _talking(json):
        for line in missed.card:
            print_text(line, "dim")
        stays = _stays_after(sitting.run)
        missed = missed.adding([error.question for error in sitting.tally.errors])
        path = _saved(missed, out) if missed.questions else None
        drill = Drill(missed, rng)
        if stays and missed.questions:
            _stays_after(lambda: _offer(drill))
    if not json:
        return _reckon(sitting.tally, drill, path)
    understood = {"rules": missed.rules, "card": missed.card}
    drilled = {"drill": drill.as_json(), "out": path and str(path)}
    print_json(sitting.tally.as_json() | drilled | understood)


def drill_again(path: Path, rng: np.random.Generator, json: bool) -> None:
    missed = read_missed(path)
    drill = Drill(missed, rng)
    with _talking(json):
        for line in missed.card:
            print_text(line, "dim")
        _stays_after(drill.run)
    if json:
        print_json({"drill": drill.as_json(), "rules": missed.rules, "card": missed.card})
    else:
        print_text(f"\n{drill.words()}", "bold")
