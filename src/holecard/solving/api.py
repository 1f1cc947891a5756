"""Exact answers."""

from collections.abc import Sequence
from typing import Annotated, Any

from gymnasium import Env
from gymnasium.vector import VectorEnv
from pydantic import BeforeValidator, Field

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.validation import Integer, Real, check
from holecard.exact.advice import Advice
from holecard.exact.solution import Solution, solution_of
from holecard.exact.transitions import Transitions, transitions_of
from holecard.game.count import SystemLike, read_system
from holecard.game.hands import ACE, CardLike, CardsLike, read_card, read_cards
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.solving.advising import advise_hand, advise_insurance
from holecard.solving.read_hand import is_insurance, read_hand
from holecard.solving.unseen import what_is_left

Place = RulesLike | Env[Any, Any]


def _counts(shoe: Any) -> Any:
    counts = shoe.replace(",", " ").split() if isinstance(shoe, str) else shoe
    if not hasattr(counts, "__len__") or len(counts) != 10:
        raise ValueError("should be ten counts of cards: aces, twos and so on to tens")
    return counts


Shoe = Annotated[tuple[Annotated[Integer, Field(ge=0, le=100_000)], ...], BeforeValidator(_counts)]


def _rules_in(place: Place) -> Rules:
    if not isinstance(place, Env | VectorEnv):
        return read_rules(place)
    from holecard.agents.values import game_of  # Late, so that the commands start quickly.

    return game_of(place)


def solve(rules: Place = None, shoe: Sequence[int] | Array | str | None = None) -> Solution:
    """Optimal play and basic strategy: `optimal_ev`, `basic_ev`, `optimal`, `basic` and `chart`.

    `rules` may be an environment.
    `shoe` is how many aces, twos... tens are left. With an infinite deck it gives their shares.
    """
    return solution_of(_rules_in(rules), check("shoe", shoe, Shoe | None))


def advise(
    hand: CardsLike | int,
    upcard: CardLike | None = None,
    rules: RulesLike = None,
    seen: CardsLike = (),
    *,
    doubled: bool = False,
    after_split: bool = False,
    true_count: float | None = None,
    running_count: float | None = None,
    system: SystemLike | None = None,
    decks_left: float | None = None,
) -> Advice:
    """The best `action` for a hand, all the `values`, and `insurance` against an ace.

    `hand` is cards ("10,6", "A7"), a total (16, "soft 18") or "insurance". `after_split` its
    first card is the one that was split. A `doubled` hand includes the card that it drew, and to
    surrender it is the double rescue.

    The cards `seen` are out of the shoe. With a count in their place, the shoe is the mean one at
    that count of the `system` (hi-lo) with `decks_left` (half of them). An unbalanced system's
    count is always its running count.
    """
    left = what_is_left(
        read_rules(rules),
        read_cards(seen),
        None if system is None else read_system(system),
        check("true_count", true_count, Real | None),
        check("running_count", running_count, Real | None),
        check("decks_left", decks_left, Annotated[Real, Field(ge=0.1)] | None),
    )
    doubled, after_split = check("doubled", doubled, bool), check("after_split", after_split, bool)
    if is_insurance(hand):
        if doubled or after_split or (upcard is not None and read_card(upcard) != ACE):
            raise InputError("Insurance is only offered against an ace, before the hand is played.")
        return advise_insurance(left)
    held = read_hand(hand)
    if upcard is None:
        raise InputError("The dealer's UPCARD is missing. Give it after the hand, like 8,8 10.")
    return advise_hand(held, read_card(upcard), left, after_split, doubled)


def transitions(rules: RulesLike = "gymnasium") -> Transitions:
    """The game as a Markov decision process, `start` and `P`. Infinite deck and no splits only."""
    return transitions_of(read_rules(rules))
