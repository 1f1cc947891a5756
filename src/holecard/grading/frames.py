"""Q tables in pandas, which is known here only by what its objects can do."""

import ast
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from holecard.game.actions import ACTIONS
from holecard.grading.qtables import QTable, Reading, action_named, parts_of
from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief

_AROUND_AN_ACTION = re.compile(r"^(q|action|a(?=[\W_\d]))[\W_]*|[\W_]*(value|q)?\W*$", re.I)
_POLICY = {"action", "best_action", "policy"}
# The parts of Blackjack-v1's observation, by words in their names. The first to match holds.
_PARTS = {"ace|soft|usable": 2, "dealer|up": 1, "player|total|sum": 0}


def is_pandas(given: object) -> bool:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(given).__mro__}
    return bool(kinds & {("pandas", "DataFrame"), ("pandas", "Series")})


def _action_in(label: object) -> object:
    """As in "hit", "Q(hit)", "q_1" or "hit_value"."""
    return action_named(_AROUND_AN_ACTION.sub("", label) if isinstance(label, str) else label)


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

    def read(self, state: Hashable, mask: Array) -> Reading:
        if not self.readings:
            self.table = _table_in(self.frame, parts_of(state) or 1, len(mask))
        return super().read(state, mask)


def _table_in(frame: Any, parts: int, actions: int) -> dict[Any, Any]:
    def of_actions(labels: Any) -> list[Any]:
        return [label for label in labels if _action_in(label) in range(actions)]

    if frame.empty:
        return {}
    if len(of_actions(frame.index)) == len(frame) and frame.columns.nlevels == parts > 1:
        frame = frame.T  # As pd.DataFrame(q_values) has it.
    if frame.index.nlevels == parts + 1 and frame.shape[1] == 1 and frame.index.is_unique:
        frame = frame.iloc[:, 0].unstack(fill_value=0)  # A row for each state and action.
    held = of_actions(frame.columns) or [
        label for label in frame.columns if str(label).lower() in _POLICY
    ]
    others = [label for label in frame.columns if label not in held]
    if any(str(label).isdecimal() for label in others):  # Numbered, but not as actions are.
        raise _unknown(frame, parts, actions, [])
    keyed = frame
    if others and frame.index.nlevels == 1 and held:
        keyed = frame.set_index(others, append=frame.index.name is not None)
    elif others and len(held) < actions:  # One of them may be an action by another name.
        raise _unknown(frame, parts, actions, [])
    states = [*map(_state_in, _in_order(keyed).index)]
    if not held or any((parts_of(state) or 1) != parts for state in states):
        raise _unknown(frame, parts, actions, held)
    if len(set(states)) < len(states):
        raise InputError(
            "The DataFrame has more than one row for a state. To keep the last of each, give "
            f"df.groupby({[*keyed.index.names]}).last()."
        )
    rows = keyed[held].to_numpy().tolist()
    if not of_actions(held):
        return {state: row[0] for state, row in zip(states, rows, strict=True)}
    names = [*map(_action_in, held)]
    if len(set(names)) < len(names):
        raise InputError(f"The DataFrame has the columns {brief(held)}. Keep one for each action.")
    if len(names) == 1:
        raise _unknown(frame, parts, actions, held)
    return {
        state: dict(zip(names, row, strict=True)) for state, row in zip(states, rows, strict=True)
    }


def _unknown(frame: Any, parts: int, actions: int, held: list[Any]) -> InputError:
    """With the line for the likeliest layout: the state first, and then the actions in order."""
    line, columns = "df", frame.columns.tolist()
    if len(columns) > parts and (parts_of(_state_in(frame.index[0])) or 1) != parts:
        line, columns = f"df.set_index({columns[:parts]})", columns[parts:]
    if len(columns) == 2 and str(columns[0]).lower() == "action":
        line += f".pivot(columns={columns[0]!r}, values={columns[1]!r})"
    elif len(held) > 1 and set(held) <= set(columns):
        line += f"[{held}]"
    elif len(columns) == 1:
        line += f"[{columns[0]!r}]"
    elif len(columns) >= actions:
        line += f"[{columns[:actions]}].set_axis({[*ACTIONS[:actions]]}, axis=1)"
    else:
        return InputError(
            f"The DataFrame has the columns {brief(frame.columns.tolist())}. It needs the "
            f"{parts} parts of the state, and a column for each of {', '.join(ACTIONS[:actions])}."
        )
    return InputError(
        "The DataFrame does not say which columns are the state and which the actions. "
        f"If this is right, give it instead: {line}"
    )
