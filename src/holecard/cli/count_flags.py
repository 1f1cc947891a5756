"""The flags of `count`. Numbers arrive as text, since the parser takes `none` for one left out."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from holecard.cli.options import ABOUT_RULES, ABOUT_SYSTEM, CountFlags, RuleFlags, about

_SEVERAL = " Give several to rank them."


@Parameter(name="*", group="Bets and money")
@dataclass
class MoneyFlags:
    min_bet: Annotated[
        str | None, about("The table's minimum. With it, all amounts are money.")
    ] = None
    max_bet: Annotated[str | None, about("The table's maximum, or your own if lower.")] = None
    chip: Annotated[str | None, about("Bets are whole chips. Default: 25, 5 or 1, to fit.")] = None
    bankroll: Annotated[str | None, about("Such as 20000 or 20k. Default: 1000 minimum bets.")] = (
        None
    )
    risk: Annotated[str | None, about("Size the bets for this risk of ruin, such as 5%.")] = None
    ramp: Annotated[
        str | None,
        about(
            "Your own bets as count:bet, such as 1:2,2:4,3:8, or a file. With none, the default, "
            "the best is found.",
            allow_leading_hyphen=True,
        ),
    ] = None
    sit_out_below: Annotated[str | None, about("Bet nothing below this count.")] = None
    rounds_per_hour: Annotated[
        str | None, about("Default: 210 alone, falling to 52.5 at a full table.")
    ] = None
    hours: Annotated[str | None, about("The length of a trip, for its risk. Default: 20.")] = None


@Parameter(name="*", group="At the table")
@dataclass
class HabitFlags:
    others: Annotated[str | None, about("Other players at the table, up to 6.")] = None
    spots: Annotated[str | None, about("Hands at once, 1 to 3, each with the ramp's bet.")] = None
    enter_at: Annotated[str | None, about("Watch each shoe until it reaches this count.")] = None
    leave_below: Annotated[str | None, about("Stop playing below this count.")] = None
    fresh_shoe_below: Annotated[str | None, about("Go to a fresh shoe below this count.")] = None
    walk: Annotated[str | None, about("Rounds lost in finding a fresh shoe. Default: 6.")] = None
    side_count: Annotated[str | None, about("aces, to bet by a side count of them, or none.")] = (
        None
    )


@Parameter(name="*", group="Counting")
@dataclass
class SystemsFlags(CountFlags):
    system: Annotated[
        list[str] | None, about(ABOUT_SYSTEM + _SEVERAL, allow_leading_hyphen=True, alias="--tags")
    ] = None  # type: ignore[assignment]


@Parameter(name="*", group="Rules")
@dataclass
class GamesFlags(RuleFlags):
    rules: Annotated[list[str] | None, about(ABOUT_RULES + _SEVERAL)] = None  # type: ignore[assignment]


NO_MONEY_FLAGS, NO_HABIT_FLAGS = MoneyFlags(), HabitFlags()
NO_SYSTEMS_FLAGS, NO_GAMES_FLAGS = SystemsFlags(), GamesFlags()
