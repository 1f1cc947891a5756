"""play."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from holecard.cli.options import NO_COUNT_FLAGS, NO_RULE_FLAGS, CountFlags, Json, RuleFlags

QUIZ_EVERY = 5


def play(
    card: str | None = None,
    /,
    *,
    indices: str | None = None,
    top: int | None = None,
    ramp: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    min_bet: str | None = None,
    max_bet: str | None = None,
    chip: str | None = None,
    others: int | None = None,
    rounds_per_hour: str | None = None,
    quiz_every: int | None = None,
    out: Path | None = None,
    drill: Path | None = None,
    seed: int | None = None,
    json: Json = False,
    counting: CountFlags = NO_COUNT_FLAGS,
    flags: RuleFlags = NO_RULE_FLAGS,
) -> None:
    """Practise in the terminal: each bet, play and count is graded, and the errors are priced.

    With no card and no system, each choice is judged by the solver.

    Args:
        card: What you are graded by: a chart, basic, or a folder made by count, indices or train,
            which brings its rules, system, indices and bets.
        indices: A file of index plays, best, well-known or none.
        top: Keep only so many of the indices, the first ones.
        ramp: Your bets as count:bet, such as 1:2,2:4,3:8, or a file. By default the best is found.
        min_bet: The table's minimum. With it, bets are money.
        max_bet: The table's maximum.
        chip: The step of a ramp in money that is found for you.
        others: Other players at the table, up to 6.
        rounds_per_hour: For the cost an hour. By default, the usual pace of such a table.
        quiz_every: Rounds between two quizzes of the count, on average. Default: 5. 0 for none.
        out: The file that missed hands are added to. By default, a new one under runs/.
        drill: Drill the hands in such a file, and play no rounds.
        seed: The same seed deals the same shoes.
    """
    import numpy as np

    from holecard._util.errors import InputError
    from holecard._util.validation import Seed, check, without_none
    from holecard.cli import printing
    from holecard.practice.read_card import card_of
    from holecard.practice.visit import drill_again, sit_down

    rng = np.random.default_rng(check("seed", seed, Seed | None))
    bets = {"ramp": ramp, "min_bet": min_bet, "max_bet": max_bet, "chip": chip}
    seating = {"others": others, "rounds_per_hour": rounds_per_hour}
    options = without_none(asdict(counting) | {"indices": indices, "top": top} | bets | seating)
    if drill:
        if card or options or flags.given() or out or quiz_every is not None:
            raise InputError("A drill's file holds its game and card. Leave out the other options.")
        return drill_again(drill, rng, json)
    if quiz_every is not None and not 0 <= quiz_every <= 1000:
        raise InputError(f"quiz_every cannot be {quiz_every}: it should be from 0 to 1000.")
    with printing.working("Preparing the card") as progress:
        own = card_of(card, flags, options, progress)
    if quiz_every and not own.system:
        raise InputError("There is no count to quiz without a system. Give --system too.")
    sit_down(own, rng, QUIZ_EVERY if quiz_every is None else quiz_every, out, json)
