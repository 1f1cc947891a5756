"""States, actions and values, as programs print them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.readers.qtables import ACTION_BY_NAME

Key = tuple[int, ...]

FEWEST_PARTS = 3  # Of a state: the total, the upcard and the ace.
NO_STATES = (
    "holds numbers, but does not say which state each row is for, and their order cannot be known. "
    "Add columns for the state, such as total, upcard and usable_ace, or keep an axis for each."
)

_ACTION_WORDS = ACTION_BY_NAME | {"s": STAND, "h": HIT}
_ACTION_NAMES = _ACTION_WORDS | {str(action): action for action in range(len(ACTIONS))}
_OF_AN_ACTION = re.compile(
    rf"(?:q|values?|action|a|probability|prob|p)*?({'|'.join(_ACTION_NAMES)})(?:q|values?|prob)*"
)
_NUMBER_WORDS = {"false": 0, "true": 1, "no": 0, "yes": 1, "a": 1, "ace": 1}
_TYPES = re.compile(r"\b(?:np|numpy)\.(?:\w+\()?|\b(?:array|tensor)\(|dtype=[\w.]+")
_BETWEEN = re.compile(r"""[\s,;|_()\[\]'"]+|(?<=\d)-(?=\d)""")


class SavedTable(NamedTuple):
    """A Q table or a policy from a file. `columns` name the parts of a key, if the file does."""

    entries: dict[Key, Any] | Array
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # What was chosen or left out in reading it.


def _pieces(cell: object) -> list[str]:
    return [*filter(None, _BETWEEN.split(_TYPES.sub(" ", str(cell)[:1000].lower())))]


def numbers_of(cell: object) -> list[float] | None:
    """The numbers in "[0.1 0.2]" or "(np.int64(12), 5, False)". None if it holds anything else."""
    words = _NUMBER_WORDS | _ACTION_WORDS
    try:
        return [float(words.get(piece, piece)) for piece in _pieces(cell)]
    except ValueError:
        return None


def key_in(cell: object) -> Key:
    """Empty unless the cell holds whole numbers alone."""
    numbers = numbers_of(cell) or []
    whole = all(number.is_integer() and number >= 0 for number in numbers)
    return tuple(map(int, numbers)) if whole else ()


def bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading[:40].lower())


def action_headed(heading: str) -> int | None:
    """The action whose values stand under a heading such as hit, Q_hit or action 1."""
    found = _OF_AN_ACTION.fullmatch(bare(heading))
    return _ACTION_NAMES[found[1]] if found else None


def _action_values(cell: dict[str, Any]) -> dict[Any, Any]:
    given = {name: value for name, value in cell.items() if value is not None}
    values = {action_headed(name): value for name, value in given.items()}
    if None in values or len(values) < len(given):
        raise InputError(f"{short_repr([*given])} are not actions. Call them stand, hit and so on.")
    return values


def is_action(entry: object) -> bool:
    return isinstance(entry, int | float) and entry in range(len(ACTIONS))


def entry_in(cell: object) -> Any:
    """An action or a value, or a value for each action."""
    if isinstance(cell, dict):
        return _action_values(cell)
    if isinstance(cell, list):
        return cell
    signed = re.sub(r"^\(([\d.]+)\)$", r"-\1", str(cell))  # As spreadsheets may show a loss.
    if not (numbers := numbers_of(signed)):
        raise InputError(f"{short_repr(cell)} is not an action or a value. Correct it.")
    return numbers if len(numbers) > 1 else numbers[0]


def gathered(pairs: Iterable[tuple[Key, Any]]) -> dict[Key, Any]:
    entries: dict[Key, Any] = {}
    for key, entry in pairs:
        if entries.setdefault(key, entry) != entry:
            raise InputError(f"the state {short_repr(key)} has two different entries. Keep one.")
    return entries


def by_action(entries: dict[Key, Any]) -> dict[Key, Any]:
    """From keys that end in an action."""
    states: dict[Key, Any] = {}
    for key, value in entries.items():
        states.setdefault(key[:-1], {})[key[-1]] = value
    return states


def by_state(entries: dict[Key, Any]) -> dict[Key, Any]:
    """Single values, where not all are actions, are those of a state and an action."""
    single = all(isinstance(entry, float) for entry in entries.values())
    return by_action(entries) if single and not all(map(is_action, entries.values())) else entries
