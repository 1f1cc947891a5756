"""The commands `solve`, for optimal play of a whole game, and `advise`, for a single hand."""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from holecard._util.errors import InputError
from holecard._util.files import export
from holecard.cli.options import RULE_FLAGS, Json, Options, flags_of, rules_from, with_flags
from holecard.cli.output import print_json, show
from holecard.exact.solution import Solution
from holecard.report.progress import progress_bar
from holecard.report.terminal import print_report
from holecard.solving.advise import AdviceOptions
from holecard.solving.advise import advise as advise_hand

_COUNT_OPTIONS = "true_count", "running_count", "decks_left", "system", "rounding", "initial_count"


@with_flags(rules=RULE_FLAGS)
def solve(
    *,
    shoe: str | None = None,
    chart: Path | None = None,
    hands: Path | None = None,
    values: Path | None = None,
    transitions: Path | None = None,
    force: bool = False,
    json: Json = False,
    rules: Options,
) -> None:
    """Compute optimal play and basic strategy, exactly.

    Args:
        shoe: The cards left: ten counts, aces first, such as 24,24,24,24,24,24,24,24,24,96.
        chart: Write basic strategy to this CSV file.
        hands: Write the value of each action on each two-card hand to this CSV file.
        values: Write V* and Q* for every decision to this CSV file.
        transitions: Write the transition table to this CSV file (infinite deck, no splits).
        force: Replace any existing file, and keep no copy of it.
    """
    # Imported here, so that `advise` starts without them.
    from holecard.exact.transitions import transitions_of
    from holecard.exact.values import hands_csv, values_of
    from holecard.solving.solve import solve as solve_game

    paths = [path.resolve() for path in (chart, hands, values, transitions) if path]
    if len(set(paths)) < len(paths):
        raise InputError("Give --chart, --hands, --values and --transitions different files.")
    with progress_bar("Solving"):
        solution = solve_game(rules_from(rules), shoe)
        writers = (
            (chart, solution.chart.to_csv),
            (hands, lambda: hands_csv(solution)),
            (values, lambda: values_of(solution).to_csv()),
            (transitions, lambda: transitions_of(solution.rules, solution.shoe).to_csv()),
        )
        export({path: write() for path, write in writers if path}, force, [rules.get("rules")])
    if not json:
        return print_report(solution.report())
    figures = {"optimal_ev": solution.optimal_ev, "basic_ev": solution.basic_ev}
    game = {"rules": solution.rules.as_json(), "shoe": solution.shoe}
    print_json(figures | {"seconds": _seconds_to_solve(solution)} | game)


def _seconds_to_solve(solution: Solution) -> float:
    """Solve the game of `solution` again, and return how many seconds that takes.

    The first solve is not the one timed, because it also has to load the compiled code.
    """
    start = time.perf_counter()
    _ = Solution(solution.rules, solution.shoe).basic_ev
    return time.perf_counter() - start


@with_flags(rules=RULE_FLAGS, count=flags_of(AdviceOptions, "At a count", only=_COUNT_OPTIONS))
def advise(
    *question: Annotated[str, Parameter(name="HAND UPCARD")],
    seen: str = "",
    after_split: bool = False,
    doubled: bool = False,
    json: Json = False,
    count: Options,
    rules: Options,
) -> None:
    """Show the best play for one hand, and the value of each action.

    Args:
        question: Your hand and the dealer's card, such as 8,8 10 or A7 9 or soft 18 vs 9. Or the
            word insurance.
        seen: Other cards that have left the shoe, such as 5,5,K.
        after_split: The hand came from a split. Its first card is the one that was split.
        doubled: The hand was doubled, and includes the card that it drew.
    """
    if not question:
        raise InputError("Give your hand and the dealer's card, such as: holecard advise 8,8 10")
    *hand, upcard = question
    with progress_bar("Solving"):
        advice = advise_hand(
            " ".join(hand) or upcard,
            upcard if hand else None,
            rules_from(rules),
            seen,
            after_split=after_split,
            doubled=doubled,
            **count,
        )
    show(advice, json)
