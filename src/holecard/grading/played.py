"""A simulation's result, for a program and for a person."""

import math
from typing import Any

from holecard.game.rules import Rules
from holecard.pages.words import give_or_take, percent
from holecard.simulation.result import FEWEST_ROUNDS, Simulation

_FIGURES = ("ev", "se", "sd", "low", "high", "rounds", "seconds")


def played_results(name: str, rules: Rules, result: Simulation) -> dict[str, Any]:
    figures = {key: getattr(result, key) for key in _FIGURES}
    known = {key: None if math.isnan(value) else value for key, value in figures.items()}
    return {"strategy": name, "rules": rules.as_json()} | known


def played_words(result: Simulation) -> tuple[str, str]:
    """The verdict, and the details."""
    rounds = "1 round" if result.rounds == 1 else f"{result.rounds:,} rounds"
    if result.rounds < FEWEST_ROUNDS:
        return (
            f"{percent(result.ev)} of the bet per round, over {rounds}.",
            f"That is too few to say how far off it may be. Play at least {FEWEST_ROUNDS}.",
        )
    mean = give_or_take(result.ev, result.se, 4)
    return (
        f"{mean} of the bet per round (95% interval), over {rounds}.",
        f"A round's standard deviation is about {result.sd:.2f}. Time: {result.seconds:.1f} s.",
    )
