"""Q tables in pandas, which is known here only by what its objects can do."""

import ast
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS
from holecard.readers.qtables import QTable, action_named, parts_of
from holecard.readers.shapes import line_for

_AROUND_AN_ACTION = re.compile(r"^(q|action|a(?=[\W_\d]))[\W_]*|[\W_]*(value|q)?\W*$", re.I)
_LETTERS = {"s": "stand", "h": "hit"}
_ROW_NUMBERS = "index", "Unnamed: 0"
_POLICY = {"action", "best_action", "policy"}
# The parts of Blackjack-v1's observation, by words in their names. The first to match holds.
_PARTS = {"ace|soft|usable": 2, "dealer|up": 1, "player|total|sum": 0}


def is_pandas(given: object) -> bool:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(given).__mro__}
    return bool(kinds & {("pandas", "DataFrame"), ("pandas", "Series")})


def _action_in(label: object) -> object:
    """As in "hit", "Q(hit)", "q_1" or "hit_value"."""
    if not isinstance(label, str):
        return action_named(label)
    word = _AROUND_AN_ACTION.sub("", label).lower()
    return action_named(_LETTERS.get(word, word))


def _state_in(label: Any) -> Any:
    """A tuple that has been through a CSV file comes back as text."""
    try:
        return ast.literal_eval(label) if isinstance(label, str) else label
    except (ValueError, SyntaxError):
        return label


def _place_of(name: object) -> int:
    places = (at for words, at in _PARTS.items() if re.search(words, str(name), re.I))
    return next(places, -1)


def _in_order(frame: Any) -> Any:
    """With the levels of its index in the observation's order, if their names tell it."""
    places = [*map(_place_of, frame.index.names)]
    if sorted(places) == [0, 1, 2]:
        return frame.reorder_levels(np.argsort(places).tolist())
    return frame


class Frame(QTable):
    """Its layout is read at the first question, which shows the state's parts and the actions."""

    def __init__(self, frame: Any) -> None:
        super().__init__({})
        self.frame = frame.to_frame("action") if frame.ndim == 1 else frame

    def lay_out(self, state: Hashable, actions: int) -> None:
        self.table = _table_in(self.frame, parts_of(state) or 1, actions)
        super().lay_out(state, actions)


def _of_actions(labels: Any, actions: int) -> list[Any]:
    return [label for label in labels if _action_in(label) in range(actions)]


def _has_states(frame: Any, parts: int) -> bool:
    """Whether its index is of states."""
    return (parts_of(_state_in(frame.index[0])) or 1) == parts


def _by_state(frame: Any, parts: int, actions: int) -> Any:
    """With a row for each state, as far as its labels tell how."""
    if len(_of_actions(frame.index, actions)) == len(frame) and frame.columns.nlevels == parts > 1:
        return frame.T  # As pd.DataFrame(q_values) has it.
    if frame.index.nlevels == parts + 1 and frame.shape[1] == 1 and frame.index.is_unique:
        return frame.iloc[:, 0].unstack(fill_value=0)  # A row for each state and action.
    if parts > 1 and _has_states(frame, parts):
        return frame
    flat = frame.reset_index() if all(frame.index.names) else frame
    held = _held_in(flat, actions)
    others = [label for label in flat.columns if label not in held]
    named = [label for label in others if _place_of(label) >= 0]
    if len(_of_actions(held, actions)) == actions and len(named) == parts == 3:
        return flat.set_index(named)
    if held and others and not any(str(label).isdecimal() for label in others):
        keyed = flat.set_index(others)
        return keyed if _has_states(keyed, parts) else frame
    return frame


def _held_in(frame: Any, actions: int) -> list[Any]:
    """The columns of action values, or else the one of actions."""
    policies = [label for label in frame.columns if str(label).lower() in _POLICY]
    return _of_actions(frame.columns, actions) or policies[:1]


def _table_in(given: Any, parts: int, actions: int) -> dict[Any, Any]:
    if given.empty:
        return {}
    frame = _by_state(given, parts, actions)
    held = _held_in(frame, actions)
    names = [*map(_action_in, _of_actions(held, actions))]
    # A column that is left over may be an action by another name.
    whole = len(held) == frame.shape[1] or len(names) == actions
    if not (held and whole and _has_states(frame, parts)) or len(names) == 1:
        raise _unknown(given, parts, actions)
    if len(set(names)) < len(names):
        raise InputError(
            f"The DataFrame has the columns {short_repr(held)}. Keep one for each action."
        )
    states = [*map(_state_in, _in_order(frame).index)]
    if len(set(states)) < len(states):
        raise InputError(
            "The DataFrame has more than one row for a state. To keep the last of each, give: "
            f"df.groupby({_levels_of(frame)}).last()"
        )
    rows = frame[held].to_numpy().tolist()
    entries = [dict(zip(names, row, strict=True)) if names else row[0] for row in rows]
    return dict(zip(states, entries, strict=True))


def _levels_of(frame: Any) -> str:
    names = [*frame.index.names]
    return str(names) if all(names) else f"level={[*range(len(names))]}"


def _likeliest_line(frame: Any, parts: int, actions: int) -> str | None:
    """The state first, and then the actions in their order."""
    line = "df"
    columns = [label for label in frame.columns if label not in _ROW_NUMBERS]
    if not _has_states(frame, parts):
        if len(columns) <= parts:
            return line_for(frame.to_numpy().squeeze().shape, "df.to_numpy().squeeze()")
        state, columns = columns[:parts], columns[parts:]
        line, frame = f"df.set_index({state})", frame.set_index(state)
    if len(columns) == 2 and str(columns[0]).lower() == "action":
        return f"{line}.pivot(columns={columns[0]!r}, values={columns[1]!r})"
    if not frame.index.is_unique:
        return None
    named = [label for label in _of_actions(columns, actions) if isinstance(label, str)]
    if len(named) == actions:
        return f"{line}[{named}]"
    if len(columns) == 1:
        return f"{line}[{columns[0]!r}]"
    if len(columns) == actions:
        order = [_action_in(label) if label in named else at for at, label in enumerate(columns)]
        if order == [*range(actions)]:
            return f"{line}[{columns}].set_axis({[*ACTIONS[:actions]]}, axis=1)"
    return None


def _unknown(frame: Any, parts: int, actions: int) -> InputError:
    if line := _likeliest_line(frame, parts, actions):
        return InputError(
            "The DataFrame does not say which columns are the state and which the actions. "
            f"If this is right, give it instead: {line}"
        )
    return InputError(
        f"The DataFrame has the columns {short_repr(frame.columns.tolist())}. It needs a row for each "
        f"state, with its {parts} parts, and a column for each of {', '.join(ACTIONS[:actions])}."
    )
