"""Options that several commands share. Values are checked by the functions that they go to."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from holecard.game.rules import Rules

ABOUT_RULES = (
    "A TOML file or a preset: default, vegas-strip, single-deck, european, spanish-21, "
    "tutorial, perez-uribe, gymnasium. The flags below override it."
)
ABOUT_SYSTEM = (
    "hi-lo (default), ko, hi-opt-1, hi-opt-2, omega-2, zen, halves, "
    "or your own ten tags for A,2,...,10."
)


def about(text: str, **more: Any) -> Parameter:
    return Parameter(help=text, **more)


def _switch(name: str, text: str) -> Parameter:
    return Parameter(help=text, negative=f"--no-{name}")


Json = Annotated[bool, about("Print one JSON object and nothing else.")]
Rounds = Annotated[Any, about("How many rounds, such as 50000, 1e6 or 10M.")]
Seed = Annotated[int, about("The same seed gives the same result.")]
Seeds = Annotated[int | None, about("How many seeds to run.")]
Workers = Annotated[int | None, about("Threads to use. By default, all cores.")]
Out = Annotated[Path | None, about("Folder to write. By default, a new one under runs/.")]
Force = Annotated[bool, about("Replace a different run in the --out folder.")]


@Parameter(name="*", group="Rules")
@dataclass
class RuleFlags:
    rules: Annotated[str | None, about(ABOUT_RULES)] = None
    decks: Annotated[str | None, about("1 to 16, or inf. Default: 6.")] = None
    hit_soft_17: Annotated[bool | None, _switch("hit-soft-17", "Default: no.")] = None
    double_on: Annotated[str | None, about("any (default), 9-11, 10-11 or none.")] = None
    double_after_split: Annotated[bool | None, _switch("double-after-split", "Default: yes.")] = (
        None
    )
    max_hands: Annotated[int | None, about("1 (no splits) to 4 (default).")] = None
    resplit_aces: Annotated[bool | None, _switch("resplit-aces", "Default: no.")] = None
    hit_split_aces: Annotated[bool | None, _switch("hit-split-aces", "Default: no.")] = None
    surrender: Annotated[str | None, about("none, late (default), early or early-ten.")] = None
    blackjack_pays: Annotated[str | None, about("Such as 3:2 (default), 6:5 or 1.5.")] = None
    peek: Annotated[bool | None, _switch("peek", "Check for a natural first. Default: yes.")] = None
    penetration: Annotated[
        str | None, about("Share dealt, or decks as in 4.5/6. Default: 0.75.")
    ] = None
    stand_on_21: Annotated[str | None, about("always (default), after-hit or never.")] = None
    natural: Annotated[str | None, about("casino (default), ordinary, sab or bonus.")] = None
    charlie: Annotated[int | None, about("So many cards win at once: 4 to 9, or 0 (default).")] = (
        None
    )
    double_after_hit: Annotated[bool | None, _switch("double-after-hit", "Default: no.")] = None
    double_rescue: Annotated[bool | None, _switch("double-rescue", "Default: no.")] = None
    dealer_stands_on: Annotated[int | None, about("14 to 19. Default: 17.")] = None
    dealer_22_pushes: Annotated[bool | None, _switch("dealer-22-pushes", "Default: no.")] = None
    player_21_wins: Annotated[bool | None, _switch("player-21-wins", "Default: no.")] = None
    bonuses: Annotated[str | None, about("none (default) or spanish.")] = None
    deck: Annotated[
        str | None, about("standard (default), spanish, or ten counts, aces first.")
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, own: Any = None) -> "Rules":
        """`own` are the rules that a run or a sweep file brings."""
        from holecard.game.rules import read_rules

        flags = self.given()
        return read_rules(flags.pop("rules", own)).replace(**flags)


@Parameter(name="*", group="Counting")
@dataclass
class CountFlags:
    system: Annotated[
        str | None, about(ABOUT_SYSTEM, allow_leading_hyphen=True, alias="--tags")
    ] = None
    rounding: Annotated[
        str | None, about("Of the true count: floor (default), truncate, round.")
    ] = None
    deck_estimate: Annotated[str | None, about("exact (default), half or whole.")] = None
    spread: Annotated[str | None, about("The largest bet, in minimum bets. Default: 12.")] = None


NO_RULE_FLAGS, NO_COUNT_FLAGS = RuleFlags(), CountFlags()
