"""The rules of a game: the `Rules` model, the named presets, and rule files.

This module says which rules there are, and checks their values. What each rule does in play is in
`holecard.game.house`.
"""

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
from holecard._util.validation import Checked, Integer, Real, check
from holecard.report.blocks import Report, Section, Table, Text
from holecard.report.html import Reportable

MAX_DECKS, MAX_HANDS, MAX_SEATS = 16, 4, 7
MAX_SHOE_CARDS = 1000
DECKS = {"standard": (4,) * 9 + (16,), "spanish": (4,) * 9 + (12,)}  # Card counts, aces first.


def _parse_decks(value: Any) -> float:
    text = str(value).strip().lower().removesuffix(".0")
    if text in ("inf", "infinite", "infinity"):
        return math.inf
    if text not in map(str, range(1, MAX_DECKS + 1)):
        raise ValueError(f"should be a whole number from 1 to {MAX_DECKS}, or inf")
    return int(text)


def _parse_number(value: Any, forms: str) -> Any:
    """Convert text to a float, and leave any other value for Pydantic to check.

    If the text is not a number, raise `ValueError`. Its message quotes `forms`, a description of
    what the user may type.
    """
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"should be {forms}") from None


def _parse_odds(value: Any) -> Any:
    """Convert odds such as `3:2` or `6 to 5` to a number."""
    if isinstance(value, str) and (odds := re.fullmatch(r"(\d+) ?(?::|/|to) ?([1-9]\d*)", value)):
        return float(odds[1]) / float(odds[2])
    return _parse_number(value, "odds such as 3:2 or 6:5, or a number such as 1.5")


def read_percent(value: Any) -> Any:
    """Convert text such as `75%` or `0.75` to the fraction 0.75. Other values are unchanged."""
    forms = "a share such as 0.25, or a percentage such as 25%"
    if isinstance(value, str) and value.endswith("%"):
        return _parse_number(value[:-1], forms) / 100
    return _parse_number(value, forms)


def _parse_deck(value: Any) -> Any:
    if isinstance(value, str):
        value = DECKS.get(normalise_word(value)) or re.findall(r"[^\s,;\[\]]+", value)
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 10:
        raise ValueError(f"should be {', '.join(DECKS)}, or ten counts of cards, aces first")
    return tuple(value)


def _deck_name(deck: tuple[int, ...]) -> str | tuple[int, ...]:
    return next((name for name, counts in DECKS.items() if counts == deck), deck)


def _check_charlie(cards: int) -> int:
    if cards and not 4 <= cards <= 9:
        raise ValueError("should be a number of cards from 4 to 9, or 0 for no such rule")
    return cards


def _penetration_hint(number: float, decks: float) -> str:
    """Write the advice for a penetration above 1, which was probably meant as decks or percent.

    Args:
        number: The penetration that the user typed.
        decks: The number of decks in the shoe.
    """
    hint = "it should be a share from 0 to 1, such as 0.75."
    if number <= decks < math.inf:
        return (
            f"{hint} For {number:g} of the {decks} decks dealt, type {number:g}/{decks}. "
            f"For {number:g} cut off, type {decks - number:g}/{decks}."
        )
    if MAX_DECKS < number <= 100:
        return f"{hint} For {number:g} percent, type {number:g}% or {number / 100:g}."
    return f"{hint} For decks dealt, give the decks too, as in --decks 8 --penetration 6.5/8."


def normalise_word(value: Any) -> Any:
    """Put a user's choice of a word into lower case, with plain hyphens and no outer spaces."""
    return value.strip().lower().replace("–", "-") if isinstance(value, str) else value


CaseInsensitive = BeforeValidator(normalise_word)
Decks = Annotated[
    int | float,
    BeforeValidator(_parse_decks),
    PlainSerializer(lambda decks: "inf" if math.isinf(decks) else decks, when_used="json"),
]
Deck = Annotated[
    tuple[Annotated[Integer, Field(ge=0, le=MAX_SHOE_CARDS)], ...],
    BeforeValidator(_parse_deck),
    PlainSerializer(_deck_name, when_used="json"),
]
OtherPlayers = Annotated[Integer, Field(ge=0, lt=MAX_SEATS)]
Seats = Annotated[Integer, Field(ge=1, le=MAX_SEATS)]


class Rules(Checked, Reportable):
    """The rules of one game of blackjack. The default is a common six-deck casino game.

    A `Rules` is immutable and hashable. docs/rules.md has the details of each rule.

    Attributes:
        decks: The number of decks in the shoe, from 1 to 16, or `"inf"`.
        hit_soft_17: Whether the dealer hits soft 17.
        double_on: The hard totals that may be doubled: `9-11`, `10-11`, `none`, or `any` hand.
        double_after_split: Whether a split hand may be doubled.
        max_hands: The most hands that splitting can make, from 1 (no splits) to 4.
        resplit_aces: Whether split aces may be split again.
        hit_split_aces: Whether a split ace may take more than one card.
        surrender: `none`, `late`, `early`, or `early-ten` (early, but never against an ace).
        blackjack_pays: What a natural (a two-card 21) pays, as a number or odds such as `"6:5"`.
        peek: Whether the dealer checks for a natural before the players act.
        penetration: The share of the shoe dealt before a shuffle. It may be given as `"4.5/6"`.
        stand_on_21: When a 21 stands automatically: `always`, `after-hit` or `never`.
        natural: How a two-card 21 is settled: `casino`, `ordinary`, `sab` or `bonus`.
        charlie: The number of cards with which a hand wins at once, or 0 for no such rule.
        double_after_hit: Whether a hand of more than two cards may be doubled.
        double_rescue: Whether a doubled hand may be surrendered, for the first bet.
        dealer_stands_on: The total on which the dealer stands, from 14 to 19.
        dealer_22_pushes: Whether a dealer's 22 is a push.
        player_21_wins: Whether a player's 21 wins at once.
        bonuses: `none`, or `spanish` for the bonuses of Spanish 21.
        deck: The number of each card in one deck, aces first. It may be given as `"spanish"`.

    Raises:
        InputError: A value is out of range, or two rules contradict each other.

    Example:
        >>> import holecard
        >>> holecard.Rules(decks=2, blackjack_pays="6:5")
        Rules(decks=2, blackjack_pays=1.2)
    """

    decks: Decks = Field(default=6, description="Decks in the shoe: 1 to 16, or inf. Default: 6.")
    hit_soft_17: bool = Field(
        default=False, description="The dealer hits soft 17 (H17). Default: no."
    )
    double_on: Annotated[Literal["any", "9-11", "10-11", "none"], CaseInsensitive] = Field(
        default="any", description="Totals that may be doubled: any (default), 9-11, 10-11 or none."
    )
    double_after_split: bool = Field(
        default=True, description="A split hand may be doubled (DAS). Default: yes."
    )
    max_hands: Annotated[Integer, Field(ge=1, le=MAX_HANDS)] = Field(
        default=4, description="The most hands after splitting: 1 (no splits) to 4 (default)."
    )
    resplit_aces: bool = Field(
        default=False, description="Split aces may be split again. Default: no."
    )
    hit_split_aces: bool = Field(
        default=False, description="A split ace may take more than one card. Default: no."
    )
    surrender: Annotated[Literal["none", "late", "early", "early-ten"], CaseInsensitive] = Field(
        default="late",
        description="The kind of surrender: none, late (default), early or early-ten.",
    )
    blackjack_pays: Annotated[Real, Field(ge=1, le=10), BeforeValidator(_parse_odds)] = Field(
        default=1.5, description="What a natural pays, such as 3:2 (default), 6:5 or 1.5."
    )
    peek: bool = Field(
        default=True,
        description="The dealer checks for a natural before the players act. Default: yes.",
    )
    penetration: Annotated[Real, Field(ge=0, le=1), BeforeValidator(read_percent)] = Field(
        default=0.75,
        description="The share of the shoe dealt before a shuffle, or decks dealt as in 4.5/6. "
        "Default: 0.75.",
    )
    stand_on_21: Annotated[Literal["always", "after-hit", "never"], CaseInsensitive] = Field(
        default="always",
        description="When 21 stands automatically: always (default), after-hit or never.",
    )
    natural: Annotated[Literal["casino", "ordinary", "sab", "bonus"], CaseInsensitive] = Field(
        default="casino",
        description="How a two-card 21 is settled: casino (default), ordinary, or Gymnasium's sab "
        "or bonus.",
    )
    charlie: Annotated[Integer, AfterValidator(_check_charlie)] = Field(
        default=0,
        description="A hand of this many cards wins at once: 4 to 9, or 0 for never (default).",
    )
    double_after_hit: bool = Field(
        default=False, description="A hand of any number of cards may be doubled. Default: no."
    )
    double_rescue: bool = Field(
        default=False,
        description="A doubled hand may be surrendered for the first bet. Default: no.",
    )
    dealer_stands_on: Annotated[Integer, Field(ge=14, le=19)] = Field(
        default=17, description="The total on which the dealer stands: 14 to 19. Default: 17."
    )
    dealer_22_pushes: bool = Field(
        default=False, description="A dealer's 22 is a push. Default: no."
    )
    player_21_wins: bool = Field(
        default=False, description="A player's 21 always wins. Default: no."
    )
    bonuses: Annotated[Literal["none", "spanish"], CaseInsensitive] = Field(
        default="none",
        description="Bonuses for a 21: none (default), or spanish for those of Spanish 21.",
    )
    deck: Deck = Field(
        default=DECKS["standard"],
        description="One deck's cards: standard (default), spanish, or ten counts, aces first.",
    )

    if TYPE_CHECKING:  # The constructor accepts more types than the fields hold.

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
    def _read_penetration(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Convert a penetration given as decks dealt, such as `4.5/6`, to a fraction of the shoe.

        `fields` holds the constructor's raw arguments. A bare number above 1 is ambiguous, so it
        raises an `InputError` that says what to type instead.
        """
        if not isinstance(fields, dict):  # Pydantic refuses it next.
            return fields
        text = str(fields.get("penetration")).strip()
        found = re.fullmatch(r"(\d+[.,]?\d*|\.\d+)(?: ?/ ?(\d+)| ?(decks?))?", text)
        if not found:
            return fields
        dealt = float(found[1].replace(",", "."))
        decks = check("decks", fields.get("decks", cls.model_fields["decks"].default), Decks)
        if not found[2] and not found[3] and dealt <= 1:
            return fields
        if not found[2] or dealt > float(found[2]):
            raise InputError(f"penetration cannot be {text}: {_penetration_hint(dealt, decks)}")
        if float(found[2]) != decks:
            raise InputError(
                f"The penetration {text} is of {found[2]} decks, and decks is {decks}. "
                "Change one of the two, or give a share such as 0.75."
            )
        return fields | {"penetration": dealt / decks}

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        """Reject rules that contradict each other, and a shoe that is too large or too small."""
        splits = "splits, and max_hands is 1", self.max_hands > 1
        doubles = "doubling, and double_on is none", self.double_on != "none"
        needs = {  # For each rule: what it needs, in words, and whether this game has that.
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
        """Whether cards are drawn with replacement, as from an infinite deck."""
        return math.isinf(self.decks)

    @property
    def packs(self) -> int:
        """The number of decks as an integer. An infinite deck counts as 1."""
        return 1 if self.infinite else int(self.decks)

    @property
    def shoe(self) -> NDArray[np.int64]:
        """The number of each card in a full shoe, aces first."""
        return self.packs * np.array(self.deck)

    @property
    def deck_size(self) -> int:
        """The number of cards in one deck."""
        return sum(self.deck)

    @property
    def cut(self) -> int:
        """The cut card's position: after this many cards, the shoe is shuffled between rounds."""
        return 0 if self.infinite else round(self.penetration * self.deck_size * self.packs)

    def replace(self, **changes: Any) -> "Rules":
        """Return a copy with some rules changed.

        Args:
            **changes: New values, in any form that the constructor takes.

        Returns:
            The new rules.

        Raises:
            InputError: The new rules are not valid.

        Example:
            >>> import holecard
            >>> holecard.Rules(decks=2).replace(surrender="none")
            Rules(decks=2, surrender='none')
        """
        return Rules(**(dict(self) | changes))

    def as_json(self) -> dict[str, Any]:
        """Convert the rules to plain values, as commands print them with `--json`.

        Returns:
            A dict of every field, from which `Rules(**fields)` makes equal rules.

        Example:
            >>> import holecard
            >>> holecard.Rules(decks="inf").as_json()["decks"]
            'inf'
        """
        return self.model_dump(mode="json")

    def report(self) -> Report:
        """Describe the rules for the terminal, a page or a notebook.

        Returns:
            A report of the rules in words, and a table of every field.

        Example:
            >>> import holecard
            >>> holecard.Rules().report().title
            'Rules'
        """
        fields = type(self).model_fields
        rows = [
            [name, str(value), fields[name].description or ""]
            for name, value in self.as_json().items()
        ]
        table = Table(["Rule", "Value", "Meaning"], rows, text_columns=3)
        return Report("Rules", [Text(f"Rules: {self}."), Section("Every rule", [table])])

    def __repr__(self) -> str:
        """Show only the rules that differ from the default game."""
        fields = type(self).model_fields
        changed = {name: value for name, value in self if value != fields[name].default}
        if self.infinite:
            changed["decks"] = "inf"
        return f"Rules({', '.join(f'{name}={value!r}' for name, value in changed.items())})"

    def __str__(self) -> str:
        return self.describe()

    def describe(self, cut_card: bool = True) -> str:
        """Describe every rule that affects this game, in words. `str(rules)` does the same.

        Args:
            cut_card: Whether to say how much of the shoe is dealt before a shuffle. Pass False when
                describing an exact value, which assumes a full shoe for every round.

        Returns:
            Phrases separated by commas.

        Example:
            >>> import holecard
            >>> holecard.Rules().describe().endswith("75% dealt")
            True
        """
        decks = "1 deck" if self.decks == 1 else f"{self.decks} decks"
        shoe = "infinite deck" if self.infinite else decks
        if self.deck == DECKS["spanish"]:
            shoe = shoe.replace("deck", "Spanish deck")
        elif self.deck != DECKS["standard"]:
            shoe += f" of {'/'.join(map(str, self.deck))} cards from ace to ten"
        shuffling = self._shuffling_phrases() if cut_card else ()
        return ", ".join([shoe, *self.phrases(), *shuffling])

    def phrases(self) -> Iterator[str]:
        """Describe the rules of play in words, leaving out the shoe and its penetration.

        Yields:
            A phrase for each rule that affects this game.

        Example:
            >>> import holecard
            >>> next(holecard.Rules(hit_soft_17=True).phrases())
            'dealer hits soft 17'
        """
        yield f"dealer {'hits' if self.hit_soft_17 else 'stands on'} soft {self.dealer_stands_on}"
        if self.dealer_22_pushes:
            yield "a dealer's 22 pushes"
        yield "dealer peeks" if self.peek else "no peek"
        yield from self._doubling_phrases()
        yield from self._splitting_phrases()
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

    def _doubling_phrases(self) -> Iterator[str]:
        cards = "any number of cards" if self.double_after_hit else "any two cards"
        if self.double_on in ("any", "none"):
            yield f"double on {cards}" if self.double_on == "any" else "no doubling"
        else:
            yield f"double on hard {self.double_on}" + f" of {cards}" * self.double_after_hit
        if self.double_rescue:
            yield "double rescue"

    def _splitting_phrases(self) -> Iterator[str]:
        if self.max_hands == 1:
            yield "no splits"
            return
        yield f"split to {self.max_hands} hands"
        if self.double_on != "none":
            yield "double after a split" if self.double_after_split else "no double after a split"
        if self.max_hands > 2:
            yield "resplit aces" if self.resplit_aces else "aces split once"
        yield "hit split aces" if self.hit_split_aces else "one card to a split ace"

    def _shuffling_phrases(self) -> Iterator[str]:
        if self.cut:
            yield f"{100 * self.penetration:g}% dealt"
        elif not self.infinite:
            yield "shuffled every round"


def check_shoe_size(rules: Rules, shoe: Sequence[int] | NDArray[np.int64]) -> None:
    """Raise `InputError` if one player's round could use up this shoe.

    Each of the player's hands draws at a hard total of 20 or less, and the dealer draws below
    `dealer_stands_on`. So the shoe can run out only if its cards, apart from one last card for each
    hand, add up to no more than those totals. The worst case has the highest cards come last.
    """
    hands = max(1, min(rules.max_hands, max(shoe)))
    cards = np.repeat(np.arange(1, 11), shoe)
    most = 20 * hands + rules.dealer_stands_on - 1
    if not len(cards) or (not rules.infinite and cards[:-hands].sum() <= most):
        remedy = "Add cards or decks" + (", or lower max_hands." if hands > 1 else ".")
        raise InputError(
            f"A shoe of these {len(cards)} cards is too small to finish a round. {remedy}"
        )


# The game of the textbooks: an infinite deck, and only hitting and standing.
_SIMPLE_GAME = {"decks": "inf", "double_on": "none", "max_hands": 1, "surrender": "none"}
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
        "penetration": 298 / 312,  # It shuffles when fewer than 15 cards remain.
        "stand_on_21": "after-hit",
        "natural": "ordinary",
    },
    "perez-uribe": _SIMPLE_GAME | {"peek": False, "natural": "ordinary"},
    "gymnasium": _SIMPLE_GAME | {"peek": False, "stand_on_21": "never", "natural": "sab"},
}


# A rule file may also describe the table. Only the counting features read these keys.
TABLE_TERMS = "min_bet", "max_bet", "chip", "others", "rounds_per_hour"
RulesLike = SkipValidation[Rules | str | Path | dict[str, Any] | None]  # What `read_rules` takes.


def read_rules(rules: RulesLike) -> Rules:
    """Convert any way of naming a game to `Rules`.

    Args:
        rules: A `Rules`, a preset's name, the path of a TOML file, a dict of fields, or None for
            the default game. A file or dict may name a `preset` to start from.

    Raises:
        InputError: There is no such preset or file, or the rules are not valid.
    """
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
            f"The rules {short_repr(rules)} are neither a TOML file nor a preset "
            f"({', '.join(PRESETS)})."
        )
    fields = _fields_in(Path(rules))
    try:
        return read_rules(fields)
    except InputError as error:
        raise InputError(f"{rules}: {error}") from None


def _fields_in(path: Path) -> Any:
    """Read a rule file, whose fields may be at the top level or in a `[rules]` table."""
    fields = read_toml(path)
    return fields["rules"] if list(fields) == ["rules"] else fields


def table_terms(rules: RulesLike) -> dict[str, Any]:
    """Return the settings in a rule file or dict that describe the table and not the game.

    Those are any of `min_bet`, `max_bet`, `chip`, `others` and `rounds_per_hour`, which only the
    card-counting features use. A preset or a `Rules` gives an empty dict.
    """
    read_rules(rules)
    if isinstance(rules, str | Path) and normalise_word(rules) not in PRESETS:
        rules = _fields_in(Path(rules))
    return {name: rules[name] for name in TABLE_TERMS if isinstance(rules, dict) and name in rules}
