"""The rules of a table, and the named games."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    SkipValidation,
    model_validator,
)

from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_toml
from holecard._util.shown import shown
from holecard._util.validation import Checked, Integer, Real, check

MAX_DECKS, MAX_HANDS, MAX_SEATS = 16, 4, 7
MAX_SHOE_CARDS = 1000  # The most cards in a shoe.
DECKS = {"standard": (4,) * 9 + (16,), "spanish": (4,) * 9 + (12,)}  # Aces first.


def _decks(value: Any) -> float:
    text = str(value).strip().lower().removesuffix(".0")
    if text in ("inf", "infinite", "infinity"):
        return math.inf
    if text not in map(str, range(1, MAX_DECKS + 1)):
        raise ValueError(f"should be a whole number from 1 to {MAX_DECKS}, or inf")
    return int(text)


def read_odds(value: Any) -> Any:
    if isinstance(value, str) and (odds := re.fullmatch(r"(\d+) ?(?::|/|to) ?([1-9]\d*)", value)):
        return float(odds[1]) / float(odds[2])
    return value


def read_percent(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


def _deck(value: Any) -> Any:
    if isinstance(value, str):
        value = DECKS.get(normalise_word(value)) or re.findall(r"[^\s,;\[\]]+", value)
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 10:
        raise ValueError(f"should be {', '.join(DECKS)}, or ten counts of cards, aces first")
    return tuple(value)


def _deck_name(deck: tuple[int, ...]) -> str | tuple[int, ...]:
    return next((name for name, counts in DECKS.items() if counts == deck), deck)


def read_charlie(cards: int) -> int:
    if cards and not 4 <= cards <= 9:
        raise ValueError("should be a number of cards from 4 to 9, or 0 for no such rule")
    return cards


def normalise_word(value: Any) -> Any:
    return value.strip().lower().replace("–", "-") if isinstance(value, str) else value


CaseInsensitive = BeforeValidator(normalise_word)
Decks = Annotated[
    int | float,
    BeforeValidator(_decks),
    PlainSerializer(lambda decks: "inf" if math.isinf(decks) else decks, when_used="json"),
]
Deck = Annotated[
    tuple[Annotated[Integer, Field(ge=0, le=MAX_SHOE_CARDS)], ...],
    BeforeValidator(_deck),
    PlainSerializer(_deck_name, when_used="json"),
]
OtherPlayers = Annotated[Integer, Field(ge=0, lt=MAX_SEATS)]
Seats = Annotated[Integer, Field(ge=1, le=MAX_SEATS)]


@shown
class Rules(Checked):
    """One game of blackjack. docs/rules.md explains each field."""

    decks: Decks = 6
    hit_soft_17: bool = False
    double_on: Annotated[Literal["any", "9-11", "10-11", "none"], CaseInsensitive] = "any"
    double_after_split: bool = True
    max_hands: Annotated[Integer, Field(ge=1, le=MAX_HANDS)] = 4
    resplit_aces: bool = False
    hit_split_aces: bool = False
    surrender: Annotated[Literal["none", "late", "early", "early-ten"], CaseInsensitive] = "late"
    blackjack_pays: Annotated[Real, Field(ge=1, le=10), BeforeValidator(read_odds)] = 1.5
    peek: bool = True
    penetration: Annotated[Real, Field(ge=0, le=1), BeforeValidator(read_percent)] = 0.75
    stand_on_21: Annotated[Literal["always", "after-hit", "never"], CaseInsensitive] = "always"
    natural: Annotated[Literal["casino", "ordinary", "sab", "bonus"], CaseInsensitive] = "casino"
    charlie: Annotated[Integer, AfterValidator(read_charlie)] = 0
    double_after_hit: bool = False
    double_rescue: bool = False
    dealer_stands_on: Annotated[Integer, Field(ge=14, le=19)] = 17
    dealer_22_pushes: bool = False
    player_21_wins: bool = False
    bonuses: Annotated[Literal["none", "spanish"], CaseInsensitive] = "none"
    deck: Deck = DECKS["standard"]

    if TYPE_CHECKING:  # What may be given is wider than what is kept.

        def __init__(
            self,
            *,
            decks: float | str = ...,
            hit_soft_17: bool = ...,
            double_on: str = ...,
            double_after_split: bool = ...,
            max_hands: int = ...,
            resplit_aces: bool = ...,
            hit_split_aces: bool = ...,
            surrender: str = ...,
            blackjack_pays: float | str = ...,
            peek: bool = ...,
            penetration: float | str = ...,
            stand_on_21: str = ...,
            natural: str = ...,
            charlie: int = ...,
            double_after_hit: bool = ...,
            double_rescue: bool = ...,
            dealer_stands_on: int = ...,
            dealer_22_pushes: bool = ...,
            player_21_wins: bool = ...,
            bonuses: str = ...,
            deck: str | Sequence[int] | NDArray[np.integer[Any]] = ...,
        ) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _decks_dealt(cls, fields: dict[str, Any]) -> dict[str, Any]:
        dealt = re.fullmatch(
            r"(\d+[.,]?\d*|\.\d+) ?/ ?(\d+)", str(fields.get("penetration")).strip()
        )
        if not dealt:
            return fields
        decks = check("decks", fields.get("decks", cls.model_fields["decks"].default), Decks)
        if float(dealt[2]) != decks:
            raise InputError(
                f"The penetration {dealt[0]} is of {dealt[2]} decks, and decks is {decks}. "
                "Change one of the two, or give a share such as 0.75."
            )
        return fields | {"penetration": float(dealt[1].replace(",", ".")) / decks}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        splits = "splits, and max_hands is 1", self.max_hands > 1
        doubles = "doubling, and double_on is none", self.double_on != "none"
        needs = {
            "resplit_aces": splits,
            "hit_split_aces": splits,
            "double_after_hit": doubles,
            "double_rescue": doubles,
            "hit_soft_17": ("dealer_stands_on to be 17", self.dealer_stands_on == 17),
            "bonuses": ("player_21_wins", self.player_21_wins),
        }
        for name, (need, met) in needs.items():
            if getattr(self, name) not in (False, "none") and not met:
                raise InputError(f"{name} needs {need}. Change one of the two.")
        if self.shoe.sum() > MAX_SHOE_CARDS:
            raise InputError(
                f"A shoe holds up to {MAX_SHOE_CARDS:,} cards, and this one has "
                f"{self.shoe.sum():,}. Use fewer decks or a smaller deck."
            )
        check_shoe_size(self, self.shoe)
        return self

    @property
    def infinite(self) -> bool:
        return math.isinf(self.decks)

    @property
    def packs(self) -> int:
        """Decks in the shoe. An infinite deck is one that gets every card back at once."""
        return 1 if self.infinite else int(self.decks)

    @property
    def shoe(self) -> NDArray[np.int64]:
        """How many of each card a full shoe holds, aces first."""
        return self.packs * np.array(self.deck)

    @property
    def deck_size(self) -> int:
        return sum(self.deck)

    @property
    def cut(self) -> int:
        """The shoe is shuffled before a round once this many cards are gone."""
        return 0 if self.infinite else round(self.penetration * self.deck_size * self.packs)

    def replace(self, **changes: Any) -> "Rules":
        return Rules(**(dict(self) | changes))

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def __repr__(self) -> str:
        """Only what differs from the default game."""
        fields = type(self).model_fields
        changed = {name: value for name, value in self if value != fields[name].default}
        if self.infinite:
            changed["decks"] = "inf"
        return f"Rules({', '.join(f'{name}={value!r}' for name, value in changed.items())})"

    def __str__(self) -> str:
        """Every rule that bears on the game, in words."""
        decks = "1 deck" if self.decks == 1 else f"{self.decks} decks"
        shoe = "infinite deck" if self.infinite else decks
        if self.deck == DECKS["spanish"]:
            shoe = shoe.replace("deck", "Spanish deck")
        elif self.deck != DECKS["standard"]:
            shoe += f" of {'/'.join(map(str, self.deck))} cards from ace to ten"
        return ", ".join([shoe, *self.phrases(), *self._cut()])

    def phrases(self) -> Iterator[str]:
        """The rules of one round, whatever the shoe."""
        yield f"dealer {'hits' if self.hit_soft_17 else 'stands on'} soft {self.dealer_stands_on}"
        if self.dealer_22_pushes:
            yield "a dealer's 22 pushes"
        yield "dealer peeks" if self.peek else "no peek"
        yield from self._doubles()
        yield from self._splits()
        ten = "early surrender against 2 to 10 and none against an ace"
        surrenders = {"none": "no surrender", "early-ten": ten}
        yield surrenders.get(self.surrender, f"{self.surrender} surrender")
        yield {
            "casino": f"a natural pays {self.blackjack_pays:.15g}",
            "ordinary": "a natural is an ordinary 21",
            "sab": "a natural wins even money",
            "bonus": f"a winning natural pays {self.blackjack_pays:.15g}",
        }[self.natural]
        if self.charlie:
            yield f"{self.charlie} cards win"
        if self.player_21_wins:
            yield "any 21 wins" + (", with Spanish bonuses" if self.bonuses == "spanish" else "")
        elif self.stand_on_21 != "always":
            yield "21 may be hit" if self.stand_on_21 == "never" else "a two-card 21 may be hit"

    def _doubles(self) -> Iterator[str]:
        cards = "any number of cards" if self.double_after_hit else "any two cards"
        if self.double_on in ("any", "none"):
            yield f"double on {cards}" if self.double_on == "any" else "no doubling"
        else:
            yield f"double on hard {self.double_on}" + f" of {cards}" * self.double_after_hit
        if self.double_rescue:
            yield "double rescue"

    def _splits(self) -> Iterator[str]:
        if self.max_hands == 1:
            yield "no splits"
            return
        yield f"split to {self.max_hands} hands"
        if self.double_on != "none":
            yield "double after a split" if self.double_after_split else "no double after a split"
        if self.max_hands > 2:
            yield "resplit aces" if self.resplit_aces else "aces split once"
        yield "hit split aces" if self.hit_split_aces else "one card to a split ace"

    def _cut(self) -> Iterator[str]:
        if self.cut:
            yield f"{100 * self.penetration:g}% dealt"
        elif not self.infinite:
            yield "shuffled every round"


def check_shoe_size(rules: Rules, shoe: Sequence[int] | NDArray[np.int64]) -> None:
    """A shoe can only run dry if its cards fit in hands of 20 plus one card, and the dealer's."""
    hands = max(1, min(rules.max_hands, max(shoe)))
    cards = np.repeat(np.arange(1, 11), shoe)
    most = 20 * hands + rules.dealer_stands_on - 1
    if not len(cards) or (not rules.infinite and cards[:-hands].sum() <= most):
        remedy = "Add cards or decks" + (", or lower max_hands." if hands > 1 else ".")
        raise InputError(
            f"A shoe of these {len(cards)} cards is too small to finish a round. {remedy}"
        )


_HIT_OR_STAND = {"decks": "inf", "double_on": "none", "max_hands": 1, "surrender": "none"}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "vegas-strip": {"decks": 4, "surrender": "none"},
    "single-deck": {"decks": 1, "hit_soft_17": True, "surrender": "none", "penetration": 0.6},
    "european": {"double_on": "9-11", "surrender": "none", "peek": False},
    "spanish-21": {
        "deck": "spanish",
        "double_after_hit": True,
        "double_rescue": True,
        "player_21_wins": True,
        "bonuses": "spanish",
        "resplit_aces": True,
        "hit_split_aces": True,
    },
    "tutorial": {
        "max_hands": 1,
        "surrender": "early",
        "peek": False,
        "penetration": 298 / 312,  # Shuffled when fewer than 15 cards remain.
        "stand_on_21": "after-hit",
        "natural": "ordinary",
    },
    "perez-uribe": _HIT_OR_STAND | {"peek": False, "natural": "ordinary"},
    "gymnasium": _HIT_OR_STAND | {"peek": False, "stand_on_21": "never", "natural": "sab"},
}


TABLE_TERMS = "min_bet", "max_bet", "chip", "others", "rounds_per_hour"  # Only for a counter.
RulesLike = SkipValidation[Rules | str | Path | dict[str, Any] | None]  # For `read_rules`.


def read_rules(rules: RulesLike) -> Rules:
    """Rules from a preset's name, a TOML file or a dict of fields."""
    if rules is None or isinstance(rules, Rules):
        return rules or Rules()
    if isinstance(rules, dict):
        fields = {str(name): value for name, value in rules.items() if name not in TABLE_TERMS}
        preset = fields.pop("preset", "default")
        if not isinstance(preset, str) or normalise_word(preset) not in PRESETS:
            raise InputError(f"There is no preset {short_repr(preset)}. Use {', '.join(PRESETS)}.")
        return Rules(**(PRESETS[normalise_word(preset)] | fields))
    if isinstance(rules, str) and normalise_word(rules) in PRESETS:
        return Rules(**PRESETS[normalise_word(rules)])
    if not (isinstance(rules, str | Path) and Path(rules).is_file()):
        raise InputError(
            f"The rules {short_repr(rules)} are neither a TOML file nor a preset ({', '.join(PRESETS)})."
        )
    fields = _fields_in(Path(rules))
    try:
        return read_rules(fields)
    except InputError as error:
        raise InputError(f"{rules}: {error}") from None


def _fields_in(path: Path) -> Any:
    fields = read_toml(path)
    return fields["rules"] if list(fields) == ["rules"] else fields


def table_terms(rules: RulesLike) -> dict[str, Any]:
    """What a file or a dict of rules also says about the table at which they are played."""
    read_rules(rules)
    is_file = isinstance(rules, Path) or (
        isinstance(rules, str) and normalise_word(rules) not in PRESETS
    )
    fields = _fields_in(Path(str(rules))) if is_file else rules
    return {
        name: fields[name] for name in TABLE_TERMS if isinstance(fields, dict) and name in fields
    }
