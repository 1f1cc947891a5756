"""What the single-seat Gymnasium environments share: the table, its seeding and its rendering."""

import sys
from collections import OrderedDict
from dataclasses import replace
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from pydantic_core import to_jsonable_python

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.envs.handle import TableHandle
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.actions import ACTIONS
from holecard.game.rules import Rules

Observation = TypeVar("Observation")
UNKNOWN_SEED = -1  # Gymnasium's `np_random_seed` once the user has set the generator.


def reset_needed() -> Exception:
    """Return the error for a step outside an episode."""
    return gym.error.ResetNeeded(
        "The episode is over, or has not begun. Call reset() before step()."
    )


def illegal_action(action: int, mask: Array) -> InputError:
    """Return the error that a strict environment raises."""
    name = f"To {ACTIONS[action]}" if action < len(ACTIONS) else f"Action {action}"
    legal = short_repr(np.flatnonzero(mask).tolist())
    return InputError(f"{name} is not legal here. The action mask allows {legal}.")


class RecordableInfo(OrderedDict[str, Any]):
    """An info dict that Minari's `DataCollector` can record.

    The last info of a round has extra keys, whose lists vary in length. The collector fails on
    plain dicts of that kind. From a subclass of `OrderedDict` it records the keys that the reset's
    info has, and skips the others. An `OrderedDict` makes a step a tenth slower, so it is used only
    in programs that have imported Minari.
    """

    __slots__ = ()
    __repr__ = dict.__repr__


class JsonSpec:
    """A mixin that keeps the options in `spec` as JSON values, so that `spec.to_json()` works."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """The specification that `gym.make` made this environment from."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=to_jsonable_python(spec.kwargs, fallback=_plain))


def _plain(option: object) -> object:
    return option.tolist() if isinstance(option, np.ndarray | np.generic) else str(option)


class SingleSeatEnv(JsonSpec, gym.Env[Observation, Any]):
    """The base of the environments in which one player sits at one table.

    Attributes:
        rules: The rules of the game.
        handle: The table. It exists from the first reset on.
    """

    metadata = METADATA
    handle: TableHandle

    def __init__(self, rules: Rules, render_mode: RenderMode) -> None:
        self.rules, self.render_mode = rules, render_mode
        self._turn: int | None = None  # The hand that is to act, or None between rounds.
        self._needs_shoe = True
        self._recordable = False  # Whether to return infos in the form that Minari can store.

    @property
    def np_random(self) -> np.random.Generator:
        """The generator. A new one deals the rest of the episode, and then a fresh shoe."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, UNKNOWN_SEED
        self._needs_shoe = True
        if hasattr(self, "handle"):
            self.handle.reseed(generator)

    def _new_shoe(self, seed: int | None) -> None:
        gym.Env.reset(self, seed=seed)
        self.handle, self._needs_shoe = TableHandle.fresh(self.rules, self.np_random), False
        self._recordable = "minari" in sys.modules

    def show_decision(self, situation: int, upcard: int) -> None:
        """Set up a decision for wrappers and masks to observe. Reset before the next step."""
        self.handle.show_decision(situation, upcard)
        self._turn, self._needs_shoe = None, True

    def render(self) -> Any:
        """Return the table as text or as an RGB array, or print it, as `render_mode` says."""
        return render(self.render_mode, getattr(self, "handle", None), self._turn)
