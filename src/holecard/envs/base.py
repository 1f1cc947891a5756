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
    """Return the error to raise when `step` is called before `reset`, or after an episode."""
    return gym.error.ResetNeeded(
        "The episode is over, or has not begun. Call reset() before step()."
    )


def illegal_action(action: int, mask: Array) -> InputError:
    """Return the error for an illegal action, which an environment with `strict=True` raises.

    The message lists the legal actions, which are the nonzero entries of `mask`.
    """
    name = f"To {ACTIONS[action]}" if action < len(ACTIONS) else f"Action {action}"
    legal = short_repr(np.flatnonzero(mask).tolist())
    return InputError(f"{name} is not legal here. The action mask allows {legal}.")


class RecordableInfo(OrderedDict[str, Any]):
    """An info dict that the `DataCollector` of Minari, the offline-RL library, can record.

    The last info of a round has extra keys, whose lists vary in length. The collector fails on
    plain dicts of that kind. From a subclass of `OrderedDict` it records the keys that the reset's
    info has, and skips the others. An `OrderedDict` nearly doubles a step's time, so it is used
    only in programs that have imported Minari.
    """

    __slots__ = ()
    __repr__ = dict.__repr__


class JsonSpec:
    """A mixin for Gymnasium environments that makes `env.spec.to_json()` work.

    When `spec` is set, the arguments that it records, such as a `Rules`, are converted to JSON.
    """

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
        """The environment's random number generator, which seeds its shuffles.

        Assigning a new generator reshuffles the undealt cards at once, and makes the next `reset`
        start a fresh shoe.
        """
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore the attributes of a copied or unpickled environment. Subclasses extend this."""
        for name, value in state.items():
            setattr(self, name, value)

    def _present(self, info: dict[str, Any]) -> dict[str, Any]:
        """Print the table in the "human" render mode, and return `info` in a form Minari takes."""
        if self.render_mode == "human":
            self.render()
        return RecordableInfo(info) if self._recordable else info

    def show_decision(self, situation: int, upcard: int) -> None:
        """Put a chosen decision on the table, so that an agent can be asked what it would do there.

        Observation wrappers and action masks then see that decision. It cannot be played, so call
        `reset` before the next `step`.

        Args:
            situation: The number that identifies the player's cards, whether they came from a split
                or were doubled, and the legal actions.
            upcard: The dealer's face-up card, with 1 for an ace.
        """
        self.handle.show_decision(situation, upcard)
        self._turn, self._needs_shoe = None, True

    def render(self) -> Any:
        """Return the table as text or as an RGB array, or print it, as `render_mode` says."""
        return render(self.render_mode, getattr(self, "handle", None), self._turn)
