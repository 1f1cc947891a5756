"""The table of transition counts that `holecard.check` and `holecard.diagnose` both work from.

The table holds the user's own observations, actions and rewards, and knows nothing of blackjack.
An observation may be a list, an array or a dict, which cannot be a dict's key and may be changed in
place. So each is stored as a *key*: a hashable copy of its values.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from enum import Enum
from typing import Any

import numpy as np

Key = Hashable
Transition = tuple[Key, Any, float, Key, bool]  # (key, action, reward, next key, ended)

_SCALARS = (int, float, str, bytes, type(None), Enum)
_MAX_DEPTH = 6  # An observation that holds objects may refer to itself.


def named_fields(observation: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a dict, named tuple, dataclass or plain object by name, or else None."""
    if isinstance(observation, Mapping):
        return observation
    if hasattr(observation, "_asdict"):
        return dict(observation._asdict())
    if dataclasses.is_dataclass(observation):
        return {one.name: getattr(observation, one.name) for one in dataclasses.fields(observation)}
    return None if isinstance(observation, _SCALARS) else getattr(observation, "__dict__", None)


def key_of(observation: Any, depth: int = 0) -> Key:
    """Copy any observation's values into nested tuples, which can be a dict's key.

    A dict or an object becomes the tuple of its values, and a number or a string stays as it is.
    `depth` is how far inside the whole observation this part lies.
    """
    if isinstance(observation, _SCALARS):
        return observation
    if hasattr(observation, "tolist"):  # An array, a tensor or a NumPy number.
        return key_of(observation.tolist(), depth)
    if not isinstance(observation, tuple | list):
        fields = named_fields(observation)
        if fields is None or depth > _MAX_DEPTH:
            return repr(observation)
        observation = fields.values()
    return tuple([p if type(p) is int else key_of(p, depth + 1) for p in observation])


def size_of(key: Key) -> int:
    """Count the numbers and strings in an observation's key, which may be nested tuples."""
    return sum(map(size_of, key)) if type(key) is tuple else 1


def key_function(example: Any) -> Callable[[Any], Key]:
    """Return a fast equivalent of `key_of` for observations that are built like `example`.

    The function also takes any other observation, such as a None at the end of a round.
    """
    kind = type(example)
    parts = example.values() if isinstance(example, dict) else example
    is_flat = isinstance(example, tuple | list | dict) and all(
        isinstance(part, (*_SCALARS, np.generic)) for part in parts
    )

    def of_array(observation: Any) -> Key:
        if type(observation) is kind and observation.ndim == 1:
            return tuple(observation.tolist())
        return key_of(observation)

    def of_flat(observation: Any) -> Key:
        if type(observation) is kind:
            key = tuple(observation.values() if kind is dict else observation)
            try:
                hash(key)
            except TypeError:
                return key_of(observation)
            return key
        return key_of(observation)

    if kind is np.ndarray and example.dtype != object:
        return of_array
    return of_flat if is_flat and (kind is dict or not isinstance(example, dict)) else key_of


@dataclasses.dataclass
class TransitionCounts:
    """How often each first observation and each transition occurred in some rounds of play.

    To record a step, write `counts.steps[key, action, reward, next_key, ended] += 1`. It is faster
    still to collect such tuples in a list, and pass that to `counts.steps.update` now and then.

    Attributes:
        starts: How many rounds began with each key. `key_of` makes an observation's key. A `Watch`
            leaves this empty, since planning does not need it.
        steps: How many steps there were of each (key, action, reward, next key, whether the round
            ended). The action and the reward are the user's own. Many environments return nonsense
            as a round's last observation, so do not trust the next key of a step that ended.
    """

    starts: Counter[Key] = dataclasses.field(default_factory=Counter)
    steps: Counter[Transition] = dataclasses.field(default_factory=Counter)

    @property
    def rounds(self) -> int:
        """The number of rounds that `starts` has counted."""
        return self.starts.total()
