"""Exact answers."""

from collections.abc import Sequence
from typing import Annotated, Any

from gymnasium import Env
from gymnasium.vector import VectorEnv
from pydantic import BeforeValidator, Field

from holecard.exact.advice import Advice, advise_hand
from holecard.exact.solution import Solution, solution_of
from holecard.exact.transitions import Transitions, transitions_of
from holecard.game.cards import CardLike, CardsLike, read_card, read_cards
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.support.checks import Whole, check
from holecard.support.compiled import Array

Place = RulesLike | Env[Any, Any]


def _counts(shoe: Any) -> Any:
    counts = shoe.replace(",", " ").split() if isinstance(shoe, str) else shoe
    if not hasattr(counts, "__len__") or len(counts) != 10:
        raise ValueError("should be ten counts of cards: aces, twos and so on to tens")
    return counts


Shoe = Annotated[tuple[Annotated[Whole, Field(ge=0, le=100_000)], ...], BeforeValidator(_counts)]


def _rules_in(place: Place) -> Rules:
    if not isinstance(place, Env | VectorEnv):
        return read_rules(place)
    from holecard.grading.values import game_of  # Late, so that the commands start quickly.

    return game_of(place)


def solve(rules: Place = None, shoe: Sequence[int] | Array | str | None = None) -> Solution:
    """Optimal play and basic strategy: `optimal_ev`, `basic_ev`, `optimal`, `basic` and `chart`.

    `rules` may be an environment.
    `shoe` is how many aces, twos... tens are left. With an infinite deck it gives their shares.
    """
    return solution_of(_rules_in(rules), check("shoe", shoe, Shoe | None))


def advise(
    hand: CardsLike,
    upcard: CardLike,
    rules: RulesLike = None,
    seen: CardsLike = (),
    *,
    doubled: bool = False,
) -> Advice:
    """The best `action` for a hand and all the `values`, with the cards `seen` out of the shoe.

    A `doubled` hand includes the card that it drew. To surrender it is the double rescue.
    """
    cards = read_cards(hand), read_card(upcard), read_cards(seen)
    return advise_hand(*cards, read_rules(rules), check("doubled", doubled, bool))


def transitions(rules: RulesLike = "gymnasium") -> Transitions:
    """The game as a Markov decision process, `start` and `P`. Infinite deck and no splits only."""
    return transitions_of(read_rules(rules))
