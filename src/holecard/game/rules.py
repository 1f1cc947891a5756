"""The rules of a table, and the named games."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, SkipValidation, model_validator

from holecard.support.checks import Checked, Real, Whole
from holecard.support.errors import InputError, brief
from holecard.support.reading import read_toml

MAX_DECKS, MAX_HANDS, MAX_SEATS = 16, 4, 7


def _decks(value: Any) -> float:
    text = str(value).strip().lower().removesuffix(".0")
    if text in ("inf", "infinite", "infinity"):
        return math.inf
    if text not in map(str, range(1, MAX_DECKS + 1)):
        raise ValueError(f"should be a whole number from 1 to {MAX_DECKS}, or inf")
    return int(text)


def _odds(value: Any) -> Any:
    if isinstance(value, str) and (odds := re.fullmatch(r"(\d+) ?(?::|/|to) ?([1-9]\d*)", value)):
        return float(odds[1]) / float(odds[2])
    return value


def _percent(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


def _word(value: Any) -> Any:
    return value.strip().lower().replace("–", "-") if isinstance(value, str) else value


Word = BeforeValidator(_word)
Decks = Annotated[
    int | float,
    BeforeValidator(_decks),
    PlainSerializer(lambda decks: "inf" if math.isinf(decks) else decks, when_used="json"),
]
Others = Annotated[Whole, Field(ge=0, lt=MAX_SEATS)]
Seats = Annotated[Whole, Field(ge=1, le=MAX_SEATS)]


class Rules(Checked):
    """One game of blackjack. docs/rules.md explains each field."""

    decks: Decks = 6
    hit_soft_17: bool = False
    double_on: Annotated[Literal["any", "9-11", "10-11", "none"], Word] = "any"
    double_after_split: bool = True
    max_hands: Annotated[Whole, Field(ge=1, le=MAX_HANDS)] = 4
    resplit_aces: bool = False
    hit_split_aces: bool = False
    surrender: Annotated[Literal["none", "late", "early"], Word] = "late"
    blackjack_pays: Annotated[Real, Field(ge=1, le=10), BeforeValidator(_odds)] = 1.5
    peek: bool = True
    penetration: Annotated[Real, Field(ge=0, le=1), BeforeValidator(_percent)] = 0.75
    stand_on_21: Annotated[Literal["always", "after-hit", "never"], Word] = "always"
    natural: Annotated[Literal["casino", "ordinary", "sab", "bonus"], Word] = "casino"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("resplit_aces", "hit_split_aces"):
            if getattr(self, name) and self.max_hands == 1:
                raise InputError(f"{name} needs splits, and max_hands is 1. Change one of the two.")
        return self

    @property
    def infinite(self) -> bool:
        return math.isinf(self.decks)

    @property
    def packs(self) -> int:
        """Decks in the shoe. An infinite deck is one that gets every card back at once."""
        return 1 if self.infinite else int(self.decks)

    @property
    def cut(self) -> int:
        """The shoe is shuffled before a round once this many cards are gone."""
        return 0 if self.infinite else round(self.penetration * 52 * self.packs)

    def replace(self, **changes: Any) -> "Rules":
        return Rules(**(dict(self) | changes))

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def __str__(self) -> str:
        """Every rule that bears on the game, in words."""
        decks = "1 deck" if self.decks == 1 else f"{self.decks} decks"
        shoe = "infinite deck" if self.infinite else decks
        return ", ".join([shoe, *self.phrases(), *self._cut()])

    def phrases(self) -> Iterator[str]:
        """The rules of one round, whatever the shoe."""
        yield f"dealer {'hits' if self.hit_soft_17 else 'stands on'} soft 17"
        yield "dealer peeks" if self.peek else "no peek"
        doubles = {"any": "double on any two cards", "none": "no doubling"}
        yield doubles.get(self.double_on, f"double on hard {self.double_on}")
        yield from self._splits()
        yield f"{self.surrender.replace('none', 'no')} surrender"
        yield {
            "casino": f"a natural pays {self.blackjack_pays:.15g}",
            "ordinary": "a natural is an ordinary 21",
            "sab": "a natural wins even money",
            "bonus": f"a winning natural pays {self.blackjack_pays:.15g}",
        }[self.natural]
        if self.stand_on_21 != "always":
            yield "21 may be hit" if self.stand_on_21 == "never" else "a two-card 21 may be hit"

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


_HIT_OR_STAND = {"decks": "inf", "double_on": "none", "max_hands": 1, "surrender": "none"}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "vegas-strip": {"decks": 4, "surrender": "none"},
    "single-deck": {"decks": 1, "hit_soft_17": True, "surrender": "none", "penetration": 0.6},
    "european": {"double_on": "9-11", "surrender": "none", "peek": False},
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


RulesLike = SkipValidation[Rules | str | Path | dict[str, Any] | None]  # For `read_rules`.


def read_rules(rules: RulesLike) -> Rules:
    """Rules from a preset's name, a TOML file or a dict of fields."""
    if rules is None or isinstance(rules, Rules):
        return rules or Rules()
    if isinstance(rules, dict):
        fields = {str(name): value for name, value in rules.items()}
        preset = fields.pop("preset", "default")
        if not isinstance(preset, str) or _word(preset) not in PRESETS:
            raise InputError(f"There is no preset {brief(preset)}. Use {', '.join(PRESETS)}.")
        return Rules(**(PRESETS[_word(preset)] | fields))
    if isinstance(rules, str) and _word(rules) in PRESETS:
        return Rules(**PRESETS[_word(rules)])
    if not (isinstance(rules, str | Path) and Path(rules).is_file()):
        raise InputError(
            f"The rules {brief(rules)} are neither a TOML file nor a preset ({', '.join(PRESETS)})."
        )
    fields = read_toml(Path(rules))
    try:
        return read_rules(fields["rules"] if list(fields) == ["rules"] else fields)
    except InputError as error:
        raise InputError(f"{rules}: {error}") from None
