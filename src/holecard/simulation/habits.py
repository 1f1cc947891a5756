"""A card counter's options at the table: several spots, back-counting, leaving, and a side count.

A spot here is a seat's betting circle, so a player on two spots is dealt two hands. To back-count
is to watch a table without betting until its count is high. A side count tracks aces separately.
"""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from holecard._util.errors import InputError
from holecard._util.validation import Checked, Integer
from holecard.game.count import COUNTS, ZERO, System, check_side_count, fresh_count
from holecard.game.rules import MAX_SEATS, CaseInsensitive, Rules

DEFAULT_WALK = 6
NEVER = len(COUNTS)  # A position in COUNTS that no count reaches.


def _parse_none(value: Any) -> Any:
    """Convert the text `none` to None, and return any other value unchanged.

    This lets a command-line flag switch off a setting, such as `enter_at`, that a saved run had.
    """
    return None if isinstance(value, str) and value.strip().lower() == "none" else value


_Threshold = Annotated[
    Annotated[Integer, Field(ge=-64, le=63)] | None, BeforeValidator(_parse_none)
]
SideCount = Annotated[
    Annotated[Literal["aces"], CaseInsensitive] | None, BeforeValidator(_parse_none)
]


class PackedHabits(NamedTuple):
    """A card counter's seats and thresholds for joining and leaving, as integers for compiled code.

    The fields are those of `Habits`, with each threshold count stored as its position in `COUNTS`.
    """

    spots: int
    enter_at: int  # NEVER for a player who does not back-count.
    leave_below: int
    fresh_shoe_below: int
    walk: int


class Habits(Checked):
    """A card counter's table tactics: when to join or leave, how many seats, and any side count.

    Each threshold is compared, before the deal, with the count that sets the bets. With `enter_at`,
    the counter back-counts (watches without betting) each shoe until it reaches that count, and may
    enter again after leaving. Without it, the counter plays from a shoe's first round, and after
    leaving stays out until the shuffle.

    A side count is a separate count of aces, and changes only the bets. Playing decisions and
    insurance use the main count.
    """

    spots: Annotated[Integer, Field(ge=1, le=3)] = Field(
        default=1, description="Hands to play at once, each with the ramp's bet: 1 (default) to 3."
    )
    enter_at: _Threshold = Field(
        default=None, description="Back-count each shoe, and start playing at this count."
    )
    leave_below: _Threshold = Field(default=None, description="Stop playing below this count.")
    fresh_shoe_below: _Threshold = Field(
        default=None, description="Move to a fresh shoe below this count."
    )
    walk: Annotated[Integer, Field(ge=0, le=1000)] = Field(
        default=DEFAULT_WALK, description="Rounds lost in finding a fresh shoe. Default: 6."
    )
    side_count: SideCount = Field(
        default=None,
        description="aces, to adjust the bets by a side count of aces, or none (default).",
    )

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        enter_at, leave_below = self.enter_at, self.leave_below
        if enter_at is not None and leave_below is not None and leave_below > enter_at:
            raise InputError(
                f"A player who enters at {enter_at} and leaves below {leave_below} would leave at "
                "once. Give a --leave-below that is no higher than --enter-at."
            )
        return self

    def check(
        self, rules: Rules, system: System, others: int = 0, tracks_cards: bool = False
    ) -> None:
        """Raise `InputError` if the chosen seats, thresholds or side count cannot work as given.

        Examples are more players than seats, or a threshold at which no round would be played.

        Args:
            rules: The game.
            system: The counting system.
            others: The number of other players at the table.
            tracks_cards: Whether the player tracks every card instead of keeping a count.
        """
        if tracks_cards and self != NO_HABITS:
            changed = self.model_dump(exclude_defaults=True)
            options = ", ".join(f"--{name.replace('_', '-')}" for name in changed)
            raise InputError(
                "A player who tracks every card stays at one spot for the whole shoe, and needs "
                f"no side count. Leave out {options}. It can still take --sit-out-below."
            )
        if self.spots + others > MAX_SEATS:
            raise InputError(
                f"A table has {MAX_SEATS} seats, too few for {self.spots} spots and {others} other "
                f"players. Give fewer --spots, or --others {MAX_SEATS - self.spots} at most."
            )
        if self.walk != DEFAULT_WALK and self.fresh_shoe_below is None:
            raise InputError(
                "--walk is the rounds lost in finding a fresh shoe. "
                "Give --fresh-shoe-below too, or leave it out."
            )
        if self.side_count:
            check_side_count(system, rules)
        self._check_fresh_shoe(rules, system)

    def _check_fresh_shoe(self, rules: Rules, system: System) -> None:
        """Raise `InputError` if the counter would leave every shoe before playing its first round.

        That happens if the count below which the player leaves is higher than a fresh shoe's count.
        """
        leaving = {"--fresh-shoe-below": self.fresh_shoe_below}
        if self.enter_at is None:
            leaving["--leave-below"] = self.leave_below
        for option, count in leaving.items():
            if count is not None and count > (fresh := fresh_count(system, rules)):
                remedy = ", or --enter-at as well" * (option == "--leave-below")
                raise InputError(
                    f"A fresh shoe counts {fresh}, which is already below {count}, so no round "
                    f"would be played. Give a {option} of {fresh} or less{remedy}."
                )

    @property
    def packed(self) -> PackedHabits:
        """The counter's seats and counts for joining and leaving, as integers for compiled code."""

        def position(count: int | None, otherwise: int) -> int:
            return otherwise if count is None else count + ZERO

        return PackedHabits(
            self.spots,
            position(self.enter_at, NEVER),
            position(self.leave_below, 0),
            position(self.fresh_shoe_below, 0),
            self.walk,
        )


NO_HABITS = Habits()
