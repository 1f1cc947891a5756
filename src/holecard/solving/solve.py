"""`solve` and `transitions`: optimal play of a whole game, and the game as an MDP."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from holecard._util.compiled import Array
from holecard._util.validation import Integer, check
from holecard.exact.solution import Solution, solution_of
from holecard.exact.transitions import Transitions, transitions_of
from holecard.game.rules import Rules, RulesLike, read_rules

if TYPE_CHECKING:
    from holecard.agents.environments import RulesOrEnv
    from holecard.readers.layout import Layout


def _ten_counts(shoe: Any) -> Any:
    counts = shoe.replace(",", " ").split() if isinstance(shoe, str) else shoe
    if not hasattr(counts, "__len__") or len(counts) != 10:
        raise ValueError("should be ten counts of cards: aces, twos and so on to tens")
    return counts


_CardCount = Annotated[Integer, Field(ge=0, le=100_000)]
_Shoe = Annotated[tuple[_CardCount, ...], BeforeValidator(_ten_counts)]


def solve(
    rules: "RulesOrEnv" = None,
    shoe: Sequence[int] | Array | str | None = None,
    *,
    layout: "Layout | None" = None,
) -> Solution:
    """Compute optimal play and basic strategy, with their exact values.

    Args:
        rules: A `Rules`, a preset's name, a dict, a rules file or an environment. A home-made
            environment is first checked as by `holecard.check`, and the rules found are solved.
        shoe: How many aces, twos and so on to tens are left. With an infinite deck, the counts
            set the cards' probabilities. Default: a full shoe.
        layout: How a home-made environment encodes its states and actions. Default: inferred.

    Returns:
        A `Solution`, with `optimal_ev`, `basic_ev`, `optimal`, `basic` and `chart`.

    Raises:
        InputError: If the rules are invalid, the environment is faulty, or the shoe is too small to
            finish every round.

    Example:
        >>> import holecard
        >>> round(holecard.solve("gymnasium").optimal_ev, 6)
        -0.043113
    """
    counts = check("shoe", shoe, _Shoe | None)
    if isinstance(rules, Rules | str | Path | Mapping | None) and layout is None:
        return solution_of(read_rules(rules), counts)
    # Imported here, so that solving rules starts without them.
    from holecard.agents.environments import game_of, notes_on, rules_or_env
    from holecard.agents.scoring import read_layout

    game = rules_or_env(rules, layout=read_layout(layout))
    solution = solution_of(game_of(game), counts)
    if notes := notes_on(game):
        solution = copy.copy(solution)  # The original is cached, and serves other callers too.
        solution.notes = notes
    return solution


def transitions(rules: RulesLike = "gymnasium") -> Transitions:
    """Tabulate a game as a Markov decision process, for dynamic programming.

    Args:
        rules: The game. It must have an infinite deck and no splits.

    Returns:
        A `Transitions`, with the start distribution `start` and the transition table `P`.

    Raises:
        InputError: If the game has a finite shoe or splits.

    Example:
        >>> import holecard
        >>> mdp = holecard.transitions("gymnasium")
        >>> state, hit = next(iter(mdp.start)), 1
        >>> round(sum(probability for probability, *_ in mdp.P[state][hit]), 9)
        1.0
    """
    return transitions_of(read_rules(rules))
