"""A simulation's result, for a program and for a person."""

import math
from typing import Any

from holecard.game.rules import Rules
from holecard.report.words import give_or_take, percent
from holecard.simulation.result import FEWEST_ROUNDS, Simulation

_FIGURES = ("ev", "se", "sd", "low", "high", "rounds", "seconds")


def played_results(name: str, rules: Rules, result: Simulation) -> dict[str, Any]:
    figures = {key: getattr(result, key) for key in _FIGURES}
    known = {key: None if math.isnan(value) else value for key, value in figures.items()}
    return {"strategy": name, "rules": rules.as_json()} | known


def played_words(result: Simulation) -> tuple[str, str]:
    """The verdict, and the details."""
    rounds = "1 round" if result.rounds == 1 else f"{result.rounds:,} rounds"
    if math.isnan(result.se):
        return (
            f"{percent(result.ev)} of the bet per round, over {rounds}.",
            f"That is too few to say how far off it may be. Play at least {FEWEST_ROUNDS}.",
        )
    mean = give_or_take(result.ev, result.se, 4)
    details = "The luck of each card is taken out of that mean."
    if not math.isnan(result.sd):
        details += f" A round's real winnings have a standard deviation of about {result.sd:.2f}."
    return (
        f"{mean} of the bet per round (95% interval), over {rounds}.",
        f"{details} Time: {result.seconds:.1f} s.",
    )
