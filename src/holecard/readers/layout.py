"""`Layout`: how a user's table, function or environment encodes blackjack states and actions."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Checked, Integer, Real
from holecard.game.actions import ACTIONS
from holecard.game.hands import ACE, card_name
from holecard.readers.labels import letters_in
from holecard.strategy.cells import LETTERS

HIGH_ACE = 11
CARD_COUNTS = tuple(f"n_{card_name(card)}" for card in range(1, 11))
LEGAL_FLAGS = tuple(f"may_{action}" for action in ACTIONS)
_USUAL_PARTS = ("total", "upcard", "soft", "hard", "pair", "cards", "from_split", "action", "other")
PARTS = (*_USUAL_PARTS, "has_hit", "natural", *LEGAL_FLAGS, *CARD_COUNTS)
_SYNONYMS = {"dealer": "upcard", "player": "total", "usable_ace": "soft", "can_split": "pair"}
_SYNONYMS |= {"can_double": "may_double", "can_surrender": "may_surrender"}


def _items(value: Any) -> list[Any]:
    """List the items of a comma-separated option such as `hit,stand`, or of a sequence."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    if isinstance(value, Sequence):
        return list(value)
    raise ValueError("should be a list of names")


def _check_state(value: Any) -> Any:
    if value is None or callable(value):
        return value
    parts = tuple(_SYNONYMS.get(str(name), str(name)) for name in _items(value))
    for part in parts:
        if part not in PARTS:
            raise ValueError(
                f"has the unknown part {short_repr(part)}. "
                f"Choose from: {', '.join(PARTS[:-10])}, n_A to n_10"
            )
        if part != "other" and parts.count(part) > 1:
            raise ValueError(f"names {part} twice")
    if "upcard" not in parts or not {"total", "n_A"} & set(parts):
        raise ValueError("should name a total and an upcard, as in total,upcard,soft")
    return parts


def _action_name(name: Any) -> str:
    """Spell out an action, or a chart's code: `Dh` becomes `double/hit`."""
    if name == "other":
        return "other"
    letters = letters_in(str(name))
    if not letters or "N" in letters:
        raise ValueError(
            f"has the unknown action {short_repr(name)}. Choose from: {', '.join(ACTIONS)}"
        )
    return "/".join(ACTIONS[LETTERS.index(letter)] for letter in letters)


def _check_actions(value: Any) -> Any:
    if isinstance(value, str) and "=" in value:
        pairs = (item.rpartition("=") for item in _items(value))
        value = {own.strip(): name for own, _, name in pairs}
    if isinstance(value, Mapping):
        return {own: _action_name(name) for own, name in value.items()}
    if value is None:
        return None
    names = tuple(map(_action_name, _items(value)))
    if any(names.count(action) > 1 for action in ACTIONS):
        raise ValueError("names an action twice")
    return names


def _check_ace(value: Any) -> Any:
    if value not in (None, ACE, HIGH_ACE, "1", "11"):
        raise ValueError("should be 1 or 11")
    return value


class Layout(Checked):
    """How a user's table, function or environment encodes states and actions, if not as Gymnasium.

    Every field is optional, and what is not declared is inferred.

    Attributes:
        state: The parts (fields) of a key or observation in order, from `total`, `upcard`, `soft`,
            `hard` (the opposite of `soft`), `pair`, `cards` (how many), `from_split`, `may_double`
            and the other actions' flags, and `n_A` to `n_10` (how many of each card the hand has).
            `action` is a table's action, and `other` is a part to ignore. It may also be a
            function from a key to a dict of parts.
        actions: The actions by index, or a dict from the user's own actions to their names.
        ace: The number that stands for the dealer's ace, 1 or 11.
        first_total: The total at index 0 of an array's axis. Lower totals are hit.
        first_upcard: The upcard at index 0 of an array's axis.
        unit: The reward of winning one bet.

    Raises:
        InputError: If a part or an action is unknown, or named twice.

    Example:
        >>> import holecard
        >>> layout = holecard.Layout(state=("upcard", "total", "soft"), ace=11)
        >>> layout.parts((11, 16, False))
        {'upcard': 1, 'total': 16, 'soft': 0}
    """

    state: Annotated[
        str | Sequence[str] | Callable[[Any], Mapping[str, Any]] | None,
        BeforeValidator(_check_state),
        PlainSerializer(lambda state: "function" if callable(state) else state, when_used="json"),
    ] = Field(
        default=None, description="The parts of a table's key in order, such as upcard,total,soft."
    )
    actions: Annotated[
        str | Sequence[str] | Mapping[Any, str] | None, BeforeValidator(_check_actions)
    ] = Field(
        default=None,
        description="The actions by index, such as hit,stand, or by name, such as K=hit,M=stand.",
    )
    ace: Annotated[Integer | None, BeforeValidator(_check_ace)] = Field(
        default=None, description="The number for the dealer's ace: 1 or 11."
    )
    first_total: Integer | None = Field(
        default=None,
        ge=0,
        le=21,
        description="The total at an array's index 0. Lower totals are hit.",
    )
    first_upcard: Integer | None = Field(
        default=None, ge=0, le=2, description="The upcard at an array's index 0."
    )
    unit: Real | None = Field(default=None, gt=0, description="The reward of winning one bet.")

    def parts(self, observation: Any) -> dict[str, int]:
        """Decode one of the user's observations into named fields, such as `total` and `upcard`.

        Args:
            observation: A key or an observation in this layout. The values of a dict or of a
                dataclass are taken in order.

        Returns:
            The fields by name, in holecard's conventions: the dealer's ace is 1, a `hard` flag
            becomes `soft`, and fields called `other` are left out.

        Raises:
            InputError: If the observation does not have the fields that `state` lists.

        Example:
            >>> import holecard
            >>> holecard.Layout(state="total,upcard,hard").parts((16, 10, True))
            {'total': 16, 'upcard': 10, 'soft': 0}
        """
        try:
            if callable(self.state):
                named = dict(self.state(observation))
            else:
                fields = observation if isinstance(observation, Mapping) else None
                fields = vars(observation) if is_dataclass(observation) else fields
                values = observation if fields is None else fields.values()
                named = dict(zip(self.part_names, values, strict=True))
            _check_state([*named])
            parts = {name: int(value) for name, value in named.items() if name != "other"}
        except Exception as error:
            raise InputError(
                f"The layout's state does not fit {short_repr(observation)}: {error!r}."
            ) from error
        if "hard" in parts:
            parts["soft"] = int(not parts.pop("hard"))
        if parts["upcard"] == HIGH_ACE:
            parts["upcard"] = ACE
        return parts

    def observation(self, parts: Mapping[str, int]) -> tuple[int, ...]:
        """Encode a state as the observation tuple that the user's own code expects.

        This is the inverse of the method `parts`.

        Args:
            parts: The state's fields by name, such as `{"total": 16, "upcard": 10, "soft": 0}`.

        Returns:
            The fields in the order of `self.state`, with 0 for any that it calls `other`.

        Raises:
            InputError: If `self.state` is a function, or names a field that `parts` lacks.

        Example:
            >>> import holecard
            >>> layout = holecard.Layout(state="upcard,total", ace=11)
            >>> layout.observation({"total": 16, "upcard": 1, "soft": 0})
            (11, 16)
        """
        known = {"other": 0, "pair": parts.get("may_split", 0), "hard": 1 - parts["soft"], **parts}
        if parts["upcard"] == ACE:
            known["upcard"] = self.ace or ACE
        for name in self.part_names:
            if name not in known:
                raise InputError(f"The layout has the part {name}, which this game does not show.")
        return tuple(known[name] for name in self.part_names)

    @property
    def action_names(self) -> dict[Any, str]:
        """The name of each of the user's actions, such as `{0: "hit", 1: "stand"}`."""
        if isinstance(self.actions, Mapping):
            return dict(self.actions)
        return dict(enumerate(self.actions or ACTIONS))

    @property
    def flags(self) -> str:
        """The command-line flags that declare this layout, such as `--actions hit,stand`."""
        words = []
        for name, value in self.as_json().items():
            if isinstance(value, dict):
                value = [f"{own}={action}" for own, action in value.items()]
            if value is not None:
                text = ",".join(value) if isinstance(value, list) else str(value)
                words += ["--" + name.replace("_", "-"), text]
        return shlex.join(words)

    def as_json(self) -> dict[str, Any]:
        """Return the fields as JSON values. A `state` that is a function becomes "function".

        Example:
            >>> import holecard
            >>> holecard.Layout(actions="hit,stand").as_json()["actions"]
            ['hit', 'stand']
        """
        return self.model_dump(mode="json")

    def __repr__(self) -> str:
        declared = (f"{name}={value!r}" for name, value in self if value is not None)
        return f"Layout({', '.join(declared)})"

    @property
    def part_names(self) -> tuple[str, ...]:
        """The names of a key's fields in order: `state`, or by default total, upcard and soft."""
        if callable(self.state):
            raise InputError(
                "A layout whose state is a function cannot build observations. "
                "List the parts instead, as in state=('upcard', 'total', 'soft')."
            )
        return tuple(self.state or ("total", "upcard", "soft"))
