"""How a counter sits at the table: on how many spots, when, and by which count for the bets."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from holecard._util.errors import InputError
from holecard._util.validation import Checked, Integer
from holecard.game.count import COUNTS, ZERO, System, check_side_count, fresh_count
from holecard.game.rules import MAX_SEATS, CaseInsensitive, Rules

DEFAULT_WALK = 6
NEVER = len(COUNTS)  # A place that no count reaches.


def _none(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() == "none" else value


_Threshold = Annotated[Annotated[Integer, Field(ge=-64, le=63)] | None, BeforeValidator(_none)]
SideCount = Annotated[Annotated[Literal["aces"], CaseInsensitive] | None, BeforeValidator(_none)]


class PackedHabits(NamedTuple):
    """The form in which kernels take habits. Thresholds are places in COUNTS."""

    spots: int
    enter_at: int  # NEVER for one who plays from the top, and once out stays out.
    leave_below: int
    fresh_shoe_below: int
    walk: int


class Habits(Checked):
    """Thresholds go by the count for the bets, before the deal. The word none takes one away.

    With `enter_at` the counter watches each shoe until then, and may enter again after leaving.
    Without it, the counter plays from the top and once out stays out until the shuffle.
    """

    spots: Annotated[Integer, Field(ge=1, le=3)] = 1  # Each has the same bet.
    enter_at: _Threshold = None
    leave_below: _Threshold = None
    fresh_shoe_below: _Threshold = None
    walk: Annotated[Integer, Field(ge=0, le=1000)] = DEFAULT_WALK  # Rounds lost for a fresh shoe.
    side_count: SideCount = None  # For the bets. Indices and insurance go by the plain count.

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        enter_at, leave_below = self.enter_at, self.leave_below
        if enter_at is not None and leave_below is not None and leave_below > enter_at:
            raise InputError(
                f"Entering at {enter_at} and leaving below {leave_below} is leaving on sitting "
                "down. Give a --leave-below that is no higher than --enter-at."
            )
        return self

    def check(
        self, rules: Rules, system: System, others: int = 0, tracks_cards: bool = False
    ) -> None:
        """Refuse habits that this player cannot have at this table."""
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
        self._check_a_fresh_shoe(rules, system)

    def _check_a_fresh_shoe(self, rules: Rules, system: System) -> None:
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
    def routine(self) -> PackedHabits:
        def place(count: int | None, otherwise: int) -> int:
            return otherwise if count is None else count + ZERO

        return PackedHabits(
            self.spots,
            place(self.enter_at, NEVER),
            place(self.leave_below, 0),
            place(self.fresh_shoe_below, 0),
            self.walk,
        )


NO_HABITS = Habits()
