"""The report blocks on a learning curve and on learned values, for `score` and `train` alike."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from holecard.exact.score import Score
from holecard.exact.values import Estimates
from holecard.report.blocks import Block, Note, Plot, Section, Text


def plot_block(name: str, description: str, *arguments: Any) -> Plot:
    """Return a report block for one of a score's plots, which is drawn only when it is shown.

    Args:
        name: The key of the drawing function in `agents.plots.FIGURES`, such as "regret".
        description: The alternative text for screen readers.
        *arguments: The arguments for the drawing function.
    """

    def draw() -> Any:
        from holecard.agents.plots import FIGURES  # Matplotlib is slow to import.

        return FIGURES[name](*arguments)

    return Plot(name, draw, description)


def learning_blocks(score: Score, curve: Sequence[tuple[int, float]]) -> list[Block]:
    """Return report blocks that plot and explain a learning `curve` of (rounds, regret) points.

    `score` is that of the final strategy.
    """
    text = (
        "Each dot is the exact regret of the agent's greedy policy at that time. Lower is better. "
        "Both axes are logarithmic, and a regret of zero is drawn at 0.00001."
    )
    return [
        Text(text),
        plot_block("regret", "Exact regret against rounds played", score, curve),
    ]


def value_sections(
    score: Score, estimates: Estimates | None, plots: bool = True
) -> Iterator[Section]:
    """Yield the report's sections that compare a scored agent's values with the optimal V* and Q*.

    The section on state values is a plot, and is left out unless `plots` is true. The section on
    the error against Q* appears only if the agent has action values, `estimates`.
    """
    if plots:
        left = (
            "the agent's own estimate: its highest value for a legal action"
            if estimates
            else "the exact value of the agent's play, since it has no action values of its own"
        )
        text = (
            f"Height is the value of a hand, in bets. On the left is {left}. On the right is V*, "
            "the value under optimal play. A usable ace is one that counts as 11."
        )
        plot = plot_block("values", "Value by total and upcard", score, estimates)
        yield Section("Its values beside the exact ones", [Text(text), plot])
    if estimates:
        yield Section("Its error against Q*", partial(_error_blocks, score, estimates, plots))


def _error_blocks(score: Score, estimates: Estimates, plots: bool) -> Iterator[Block]:
    error = estimates.error(score.rules)
    yield Text(f"The root mean square error of its action values is {error:.4f} bets.")
    if plots:
        yield plot_block("errors", "Its action values against the exact ones", score, estimates)
    yield Note(
        "A state counts as often as optimal play visits it, and its legal actions count equally. "
        "A value that the agent lacks counts as 0. Only the order of the actions decides its play, "
        "so it can play well with poor values. A method that discounts, or that learns the values "
        "of its own exploration as SARSA does, is not aiming at Q*."
    )
